// What is true of an app now. The API, the metrics and the page all read it here, so they cannot disagree.
import type { AppRef } from '../model/app.js';
import type { AppOutcome, Outcome, Progress } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { series } from '../report/words.js';
import { isSameRevision } from '../sync/record.js';
import type { Viewer } from './http/viewer.js';
import type { Activity, AppRecord, AppStore, DaemonInfo, DaemonProblem } from './store.js';

/** Ends a walk through stages that wait for each other. */
const MOST_STAGES = 100;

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
  const { phase, detail, done, total, health } = progress;
  return {
    ...{ phase, detail: detail || undefined, done, total },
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

/** Whether the viewer sees each app that this one may wait for, the stages before the last included. */
function seesAwaited(app: AppRef, store: AppStore, viewer: Viewer, depth = 0): boolean {
  const awaited = store.definition(app)?.after.filter(({ needs }) => needs !== 'order') ?? [];
  const stage = awaited.find(({ needs }) => needs === 'stage');
  const seesEarlier = !stage || (depth < MOST_STAGES && seesAwaited(stage, store, viewer, depth + 1));
  return seesEarlier && awaited.every((other) => viewer.canSee(other));
}

/** The status for one viewer. Why an app waits quotes the name and the errors of the app that it waits for. */
export function statusFor(record: AppRecord, store: AppStore, viewer: Viewer): AppStatus {
  const status = statusOf(record, store);
  const { activity, errors } = status;
  const isAtGate = activity?.phase === 'waiting' && !record.activity?.unsettled;
  const waits = isAtGate || errors.some(({ code }) => code === 'blocked');
  if (viewer.seesAll || !waits || seesAwaited(status, store, viewer)) return status;
  const message = 'Waiting for another app';
  return {
    ...status,
    reason: message,
    errors: errors.map((error) => (error.code === 'blocked' ? { code: error.code, message } : error)),
    activity: isAtGate ? { ...activity, detail: message } : activity,
  };
}

/** Whether this process syncs the app, which it does from the first plan or wait of its first pass on. */
export function isLed({ led, activity }: AppRecord): boolean {
  return led || activity?.wanted !== undefined;
}

/** The records that a viewer may see, in no order. */
export function visibleRecords(store: AppStore, viewer: Viewer): AppRecord[] {
  return store.all().filter(({ outcome }) => viewer.canSee(outcome));
}

/** Without the clusters on which the viewer sees no app, and the errors that may be about others' apps. */
export function visibleInfo(store: AppStore, viewer: Viewer): DaemonInfo {
  const info = store.info();
  if (viewer.seesAll) return info;
  const records = visibleRecords(store, viewer);
  const clusters = new Set(records.map(({ outcome }) => outcome.cluster));
  const subjects = new Set([
    ...[...clusters].map((name) => `cluster ${name}`),
    ...[...new Set(records.map(({ source }) => source))].map((name) => `source ${name}`),
  ]);
  const isOwn = ({ subject = '' }: DaemonProblem): boolean => subjects.has(subject);
  const others = { code: 'hidden', message: 'the daemon reports errors that only those who see every app may read' };
  // They may keep this viewer's apps from being listed too.
  const hasOthers = info.errors.some(({ subject = '' }) => !/^(cluster|source) /.test(subject));
  return {
    ...info,
    only: info.only?.filter((name) => clusters.has(name)),
    clusters: info.clusters.filter(({ name }) => clusters.has(name)),
    errors: [...info.errors.filter(isOwn), ...(hasOthers ? [others] : [])],
  };
}

const MOST_NAMED = 5;

function named(names: string[]): string {
  const more = names.length - MOST_NAMED;
  return series(more > 1 ? [...names.slice(0, MOST_NAMED), `${more} more clusters`] : names);
}

/** What this process cannot say of the fleet. */
export function lacksOf(store: AppStore, viewer: Viewer): Problem[] {
  const { shard, only = [], clusters } = visibleInfo(store, viewer);
  const led = new Set(clusters.filter(({ leading }) => leading).map(({ name }) => name));
  const isStarting = store
    .all()
    .some((record) => !isLed(record) && led.has(record.outcome.cluster) && viewer.canSee(record.outcome));
  const unread = clusters.filter(({ read }) => read === false).map(({ name }) => name);
  const standby = clusters.filter(({ leading, read }) => !leading && read !== false).map(({ name }) => name);
  const lacks = {
    shard: shard.count > 1 && `This is shard ${shard.id} of ${shard.count}. The apps of the other shards are missing.`,
    clusters: only.length > 0 && `This daemon was started for ${named(only)}. The apps of other clusters are missing.`,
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
  return { version: 1, dryRun: info.dryRun, ok, errors, lacks: lacksOf(store, viewer), apps };
}
