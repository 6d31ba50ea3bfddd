// Which revision a rollback goes to when it is not told.
import type { App, AppSource } from '../../model/app.js';
import type { HistoryEntry, Hold, PinnedRevision } from '../../model/outcome.js';
import type { Pin } from '../../model/pin.js';
import type { AppRecord } from '../../reconcile/index.js';
import { shortCommit } from '../../report/words.js';
import { isSameRevision } from '../../sync/record.js';
import type { ActionContext } from '../context.js';
import { appAt, walkHistory } from '../repository/commits.js';
import type { LiveState } from './live.js';

export interface Target {
  commit: string;
  /** The other inputs as they were then, if they are known. */
  pins?: Pin[];
  /** Why this one, as a sentence. Absent when it was asked for. */
  why?: string;
}

const NONE_HEALTHY = 'No earlier revision was seen healthy.';

/** The syncs that succeeded before `present` first did. Both lists are newest first. */
function syncedBefore(history: HistoryEntry[], present: PinnedRevision): HistoryEntry[] {
  const first = history.findLastIndex(({ revision, pins = [] }) => isSameRevision({ revision, pins }, present));
  return history.slice(first + 1).filter(({ ok, revision }) => ok && revision);
}

function healthyRevisions({ revisions, healthyBefore = [] }: AppRecord): PinnedRevision[] {
  return revisions.healthy ? [revisions.healthy, ...healthyBefore] : [];
}

/** The best first: what was seen healthy, then what only synced. It may include what is live. */
function candidatesOf({ record, revision: live, pin }: LiveState): Target[] {
  const healthy = healthyRevisions(record);
  // Each further pin goes back one more version, and never forward to the one that the first pin left.
  const earlier = pin ? healthy.filter(({ revision }) => !leftByPin(record.history, live, revision)) : healthy;
  const synced = [live, ...syncedBefore(record.history, live)];
  return [
    ...earlier.map(({ revision, pins, time }) => ({
      commit: revision,
      pins,
      why: `${shortCommit(revision)} is the last earlier revision that was seen healthy (${time?.replace(/\.\d+/, '')}).`,
    })),
    ...synced.map(({ revision, pins }) => ({
      commit: revision,
      pins,
      why: `${NONE_HEALTHY} ${shortCommit(revision)} is the last that synced.`,
    })),
  ];
}

/** Whether a commit first went out after the pinned one first did. */
function leftByPin(history: HistoryEntry[], pinned: PinnedRevision, commit: string): boolean {
  const firstOut = (wanted: string): number => history.findLastIndex(({ revision }) => revision === wanted);
  return firstOut(commit) >= 0 && firstOut(commit) < firstOut(pinned.revision);
}

/** The target when nothing can be rendered. The history tells whether a later sync has changed any object. */
export function recordedTarget(live: LiveState): Target | undefined {
  const { record, revision: delivered } = live;
  const isUnderWay = record.state === 'out-of-sync' && record.revision !== delivered.revision;
  const isAhead = record.history.some(
    ({ time, revision, counts }) =>
      time > (delivered.time ?? '') && revision !== delivered.revision && Object.keys(counts).some((a) => a !== 'hook'),
  );
  return candidatesOf(live).find(
    ({ commit, pins = [] }) => isUnderWay || isAhead || !isSameRevision({ revision: commit, pins }, delivered),
  );
}

/** A hold's part of a target. All holds share one ConfigMap, so it keeps only the pins that can be fetched again. */
export function pinnedAt({ commit, pins = [] }: Target): Pick<Hold, 'revision' | 'pins'> {
  const fetched = pins.filter(
    ({ kind, version }) => ['git', 'chart', 'oci', 'file'].includes(kind) && version !== commit,
  );
  return { revision: commit, pins: fetched.length > 0 ? fetched : undefined };
}

/** The pins with which a commit was last healthy, or else last synced. */
export function recordedPins(record: AppRecord | undefined, commit: string): Pin[] | undefined {
  const known = record ? [...healthyRevisions(record), ...record.history.filter(({ ok }) => ok)] : [];
  return known.find(({ revision }) => revision === commit)?.pins;
}

/** The best revision whose rendering `differs` from what is live. Without a record to go by, git's history from `head` decides. */
export async function findTarget(
  context: ActionContext,
  source: AppSource,
  live: LiveState | undefined,
  head: string,
  differs: (app: App) => boolean,
): Promise<(Target & { app: App }) | undefined> {
  const broken = new Set<string>();
  const found = (target: Target, app: App): Target & { app: App } => {
    const skipped = broken.size > 0 ? ` Passed over, since they do not render now: ${[...broken].join(', ')}.` : '';
    return { ...target, app, why: `${target.why}${skipped}` };
  };
  const tried = new Set<string>();
  for (const target of live ? candidatesOf(live) : []) {
    const key = JSON.stringify([target.commit, target.pins]);
    if (tried.has(key)) continue;
    tried.add(key);
    const app = await appAt(context, source, target.commit, target.pins);
    if (app && differs(app)) return found(target, app);
    if (!app) broken.add(shortCommit(target.commit));
  }
  // A force-push may have taken the live commit away.
  const from = live && !broken.has(shortCommit(live.revision.revision)) ? live.revision.revision : head;
  for await (const { info, app } of walkHistory(context, source, from)) {
    const why = `No earlier revision is known to have run. ${shortCommit(info.commit)} is the one before in git.`;
    if (app && differs(app)) return found({ commit: info.commit, why }, app);
  }
  return undefined;
}
