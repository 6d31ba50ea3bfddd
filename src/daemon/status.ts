// What is true of an app now. The API, the metrics and the page all read it here, so they cannot disagree.

import type { AppRef } from '../model/app.js';
import type { AppOutcome, Outcome, Progress } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { series } from '../report/words.js';
import { isSameRevision } from '../sync/record.js';
import { outcomeFor, seesEach } from './disclosure.js';
import type { Viewer } from './http/viewer.js';
import { shardFor } from './shard.js';
import type { Activity, AppRecord, AppStore, DaemonInfo, DaemonProblem } from './store.js';

export interface AppStatus extends AppOutcome {
  /** The sync that is under way. */
  activity?: Pick<Activity, 'phase' | 'since' | 'detail' | 'done' | 'total'>;
  /** When each fact was last found true. `wanted` is absent where it does not come from a fetch of this process. */
  seenAt: { state: string; health: string; wanted?: string };
  /** Set while the cluster cannot be read. The state is then the last that was known. */
  staleSince?: string;
}

/** The activity after one more report of progress. */
export function activityAfter(before: Activity | undefined, progress: Progress, now: string): Activity {
  const { phase, detail, mentions, done, total, health } = progress;
  return {
    ...{ phase, detail: detail || undefined, mentions, done, total },
    since: before?.phase === phase ? before.since : now,
    wanted: progress.wanted ?? before?.wanted,
    unsettled: before?.unsettled || health !== undefined || phase === 'applying' || phase === 'pruning',
  };
}

/** Once a sync has written, or waits for its objects, the outcome of the sync before no longer describes the app. */
function underWay(outcome: AppOutcome, { wanted, unsettled, phase, detail }: Activity): AppOutcome {
  const isNew = wanted !== undefined && !isSameRevision(wanted, outcome.revisions?.wanted);
  const wanting = isNew ? { ...outcome, revisions: { ...outcome.revisions, wanted } } : outcome;
  const isWaiting = phase === 'waiting';
  if (!unsettled && !(isNew && isWaiting)) return wanting;
  const reason = (isWaiting && detail) || 'a sync is under way';
  const health = unsettled && ({ health: 'progressing', healthReason: reason } as const);
  // A failure stands until its retry has ended well.
  if (!isNew && ['failed', 'synced'].includes(outcome.state))
    return { ...outcome, ...health, reason: outcome.ok ? reason : outcome.reason };
  return {
    ...wanting,
    ...(isNew && { revision: wanted.revision, pins: wanted.pins, changes: [] }),
    ...{ state: 'out-of-sync', ok: true, errors: [], soakUntil: undefined, approval: undefined, reason },
    ...health,
  };
}

export function statusOf(record: AppRecord, store: Pick<AppStore, 'problemOn'>): AppStatus {
  const { activity, checkedAt, healthCheckedAt = checkedAt, fetchedAt } = record;
  const outcome = activity ? underWay(record.outcome, activity) : record.outcome;
  const problem = store.problemOn(outcome.cluster);
  const { phase, since = '', detail, done, total } = activity ?? {};
  return {
    ...outcome,
    ...(problem && { health: 'unknown', healthReason: problem.message, staleSince: problem.since }),
    activity: phase && { phase, since, detail, done, total },
    seenAt: {
      state: checkedAt,
      health: activity?.unsettled && !problem ? new Date().toISOString() : healthCheckedAt,
      wanted: fetchedAt,
    },
  };
}

/** The status for one viewer, who learns nothing of the apps that they may not see. */
export function statusFor(record: AppRecord, store: AppStore, viewer: Viewer): AppStatus {
  const { activity } = record;
  const isHidden = activity && !seesEach(viewer, activity.mentions);
  const told = isHidden ? { ...record, activity: { ...activity, detail: 'Waiting for another app' } } : record;
  return outcomeFor(viewer, statusOf(told, store), store);
}

/** Whether this process syncs the app, which it does from the first plan or wait of its first pass on. */
export function isLed({ led, activity }: AppRecord): boolean {
  return led || activity?.wanted !== undefined;
}

/** The records that a viewer may see, in no order. */
export function visibleRecords(store: AppStore, viewer: Viewer): AppRecord[] {
  return viewer.seesAll ? store.all() : store.all().filter(({ outcome }) => viewer.canSee(outcome));
}

/** Without the clusters on which the viewer sees no app, and the errors that may be about others' apps. */
export function visibleInfo(store: AppStore, viewer: Viewer): DaemonInfo {
  const info = store.info();
  if (viewer.seesAll) return info;
  const [clusters, sources] = [new Set<string>(), new Set<string | undefined>()];
  const note = (app: AppRef, source?: string): void => {
    if (!viewer.canSee(app)) return;
    clusters.add(app.cluster);
    sources.add(source);
  };
  for (const { outcome, source } of store.all()) note(outcome, source);
  // An app has no record until its cluster has been read.
  for (const app of store.definitions()) note(app, app.source);
  const subjects = new Set([
    ...[...clusters].map((name) => `cluster ${name}`),
    ...[...sources].map((name) => `source ${name}`),
  ]);
  const isOwn = ({ subject = '' }: DaemonProblem): boolean => subjects.has(subject);
  const others = { code: 'hidden', message: 'the daemon reports errors that only those who see every app may read' };
  // They may keep this viewer's apps from being listed too.
  const hasOthers = info.errors.some(({ subject = '' }) => !/^(cluster|source) /.test(subject));
  return {
    ...info,
    clusters: info.clusters.filter(({ name }) => clusters.has(name)),
    errors: [...info.errors.filter(isOwn), ...(hasOthers ? [others] : [])],
  };
}

const MOST_NAMED = 5;

function named(names: string[]): string {
  const more = names.length - MOST_NAMED;
  return series(more > 1 ? [...names.slice(0, MOST_NAMED), `${more} more clusters`] : names);
}

export const LACKS = ['shard', 'clusters', 'unread', 'starting', 'standby'] as const;

/** What this process cannot say of the fleet. `info` is the viewer's. */
export function lacksOf(store: AppStore, viewer: Viewer, { shard, only = [], clusters }: DaemonInfo): Problem[] {
  const led = new Set(clusters.filter(({ leading }) => leading).map(({ name }) => name));
  const isStarting = store
    .all()
    .some((record) => !isLed(record) && led.has(record.outcome.cluster) && viewer.canSee(record.outcome));
  const unread = clusters.filter(({ read }) => read === false).map(({ name }) => name);
  const standby = clusters.filter(({ leading, read }) => !leading && read !== false).map(({ name }) => name);
  const lacks: Record<(typeof LACKS)[number], string | false> = {
    shard:
      shard.count > 1 &&
      `This is shard ${shard.id} of ${shard.count}. Its lists, counts and errors leave out the apps of the other shards.`,
    clusters:
      only.length > 0 &&
      `This daemon was started for ${viewer.seesAll ? named(only) : 'some clusters'}. The apps of other clusters are missing.`,
    unread: unread.length > 0 && `The apps on ${named(unread)} have not been read yet.`,
    starting:
      isStarting &&
      'Some apps have had no pass since this daemon began to lead, and show what the cluster has recorded.',
    standby:
      standby.length > 0 &&
      `This replica does not lead ${named(standby)}, and shows what is recorded there. It lacks diffs, drift, the phase of a sync, and commits and apps that no sync has recorded.`,
  };
  return Object.entries(lacks).flatMap(([code, message]) => (message ? { code, message } : []));
}

/** Why there is no record of an app that git lists. */
export function whyUnrecorded(store: AppStore, app: AppRef): string {
  const { shard, only = [] } = store.info();
  if (only.length > 0 && !only.includes(app.cluster)) return 'This daemon was not started for its cluster.';
  const home = shardFor(app, shard);
  return home === shard.id ? 'It has had no pass yet.' : `Shard ${home} has it, and this is shard ${shard.id}.`;
}

/** The document of `/api/v1/apps`. `ok` is about all that the viewer sees, whichever apps are listed. */
export function fleetStatus(
  store: AppStore,
  viewer: Viewer,
): Omit<Outcome, 'apps'> & { apps: AppStatus[]; lacks: Problem[] } {
  const info = visibleInfo(store, viewer);
  const apps = store
    .list()
    .filter(({ outcome }) => viewer.canSee(outcome))
    .map((record) => statusFor(record, store, viewer));
  const errors = info.errors.map(({ subject, ...problem }) => problem);
  const ok = errors.length === 0 && apps.every((app) => app.ok);
  return { version: 1, dryRun: info.dryRun, ok, errors, lacks: lacksOf(store, viewer, info), apps };
}
