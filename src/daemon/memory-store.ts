import { isDeepStrictEqual } from 'node:util';
import type { Logger } from '../log/logger.js';
import { type AppRef, appKey } from '../model/app.js';
import { remember } from '../model/memo.js';
import type { AppOutcome, Change } from '../model/outcome.js';
import { messageOf } from '../model/problem.js';
import { describe } from '../model/resource.js';
import type { AppRecord, AppStore, DaemonInfo, DaemonProblem, Drift, StoreEvent } from './store.js';

const DRIFTS_KEPT = 20;
/** Characters of diff kept for one pass of one app. A first sync would otherwise pin every manifest in memory. */
const DIFF_BUDGET = 64 * 1024;
const NOT_KEPT = ['The daemon did not keep this diff.'];

export interface WritableStore extends AppStore {
  /** Those that have a record. */
  clusters(): string[];
  /** The records of one cluster, in no order. */
  on(cluster: string): AppRecord[];
  record(outcome: AppOutcome, from: Pick<AppRecord, 'led' | 'source' | 'ref' | 'fetchedAt'>): void;
  amend(app: AppRef, change: (record: AppRecord) => AppRecord): void;
  remove(app: AppRef): void;
  setInfo(info: Partial<DaemonInfo>): void;
}

function withinBudget(changes: Change[]): Change[] {
  let left = DIFF_BUDGET;
  return changes.map((change) => {
    if (change.diff.length > left) {
      const { diff, notes, ...rest } = change;
      return { diff: '', notes: notes?.concat(NOT_KEPT) ?? NOT_KEPT, ...rest };
    }
    left -= change.diff.length;
    return change;
  });
}

/** Drift that stays unrepaired is found by every pass, and is reported only once. */
function newDrift(changes: Change[], previous: AppRecord | undefined, time: string): Drift[] {
  const pending = previous?.outcome.changes.filter((change) => change.cause === 'drift' && !change.applied) ?? [];
  const known = new Map(pending.map((change) => [describe(change), change]));
  return changes
    .filter((change) => change.cause === 'drift' && !isDeepStrictEqual(known.get(describe(change)), change))
    .map((change) => ({ time, ...change }));
}

/** A sync that could not read the cluster knows nothing new of what was delivered. */
function revisionsAfter({ ok, revisions }: AppOutcome, previous: AppRecord | undefined): AppOutcome['revisions'] {
  const { delivered, healthy } = previous?.outcome.revisions ?? {};
  return ok || revisions?.delivered || !delivered ? revisions : { ...revisions, delivered, healthy };
}

function bySubject(errors: DaemonProblem[]): Map<string, DaemonProblem> {
  return new Map(errors.map((error) => [error.subject ?? error.message, error]));
}

/** What the reports follow. */
function essenceOf({ checkedAt, healthCheckedAt, fetchedAt, activity, ...rest }: AppRecord): object {
  return rest;
}

function inOrder({ outcome: a }: AppRecord, { outcome: b }: AppRecord): number {
  if (a.name !== b.name) return a.name < b.name ? -1 : 1;
  return a.cluster < b.cluster ? -1 : 1;
}

export function createStore(
  first: DaemonInfo,
  details: Partial<Pick<AppStore, 'awaitingFirstSync' | 'definitions' | 'definition'>>,
  log: Logger,
): WritableStore {
  let info = first;
  let problems = bySubject(first.errors);
  const records = new Map<string, AppRecord>();
  const byCluster = new Map<string, Map<string, AppRecord>>();
  const listeners = new Set<(event: StoreEvent) => void>();
  const list = (): AppRecord[] => [...records.values()].sort(inOrder);

  function emit(event: StoreEvent): void {
    for (const listener of listeners) {
      try {
        listener(event);
      } catch (error) {
        log.error({ error: messageOf(error) }, 'could not report a change');
      }
    }
  }

  function put(record: AppRecord, drift: Drift[] = []): void {
    const previous = records.get(appKey(record.outcome));
    records.set(appKey(record.outcome), record);
    remember(byCluster, record.outcome.cluster, () => new Map()).set(record.outcome.name, record);
    if (!previous || !isDeepStrictEqual(essenceOf(previous), essenceOf(record))) {
      emit({ type: 'app', record, previous, drift });
    } else if (!isDeepStrictEqual(previous.activity, record.activity)) emit({ type: 'activity', app: record.outcome });
  }

  return {
    awaitingFirstSync: () => [],
    definitions: () => [],
    definition: () => undefined,
    ...details,
    list,
    clusters: () => [...byCluster.keys()],
    on: (cluster) => [...(byCluster.get(cluster)?.values() ?? [])],
    info: () => info,
    get: ({ name, cluster }) => byCluster.get(cluster)?.get(name),
    all: () => [...records.values()],
    size: () => records.size,
    problemOn: (cluster) => (problems.size > 0 ? problems.get(`cluster ${cluster}`) : undefined),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    record(outcome, { led, source, ref, fetchedAt }) {
      const time = new Date().toISOString();
      const previous = records.get(appKey(outcome));
      const changes = withinBudget(outcome.changes);
      const applied = changes.filter((change) => change.applied);
      const drift = newDrift(changes, previous, time);
      const record = {
        outcome: { ...outcome, changes, revisions: revisionsAfter(outcome, previous) },
        checkedAt: time,
        fetchedAt,
        led,
        source,
        ref,
        lastApplied: applied.length ? { time, revision: outcome.revision, changes: applied } : previous?.lastApplied,
        drift: [...drift, ...(previous?.drift ?? [])].slice(0, DRIFTS_KEPT),
      };
      put(record, drift);
    },
    amend(app, change) {
      const record = records.get(appKey(app));
      if (record) put(change(record));
    },
    remove({ name, cluster }) {
      byCluster.get(cluster)?.delete(name);
      if (byCluster.get(cluster)?.size === 0) byCluster.delete(cluster);
      if (records.delete(appKey({ name, cluster }))) emit({ type: 'removed', app: { name, cluster } });
    },
    setInfo(change) {
      const now = new Date().toISOString();
      const errors = change.errors?.map((error) => ({
        ...error,
        since: problems.get(error.subject ?? error.message)?.since ?? now,
      }));
      const next = { ...info, ...change, errors: errors ?? info.errors };
      if (isDeepStrictEqual(info, next)) return;
      [info, problems] = [next, bySubject(next.errors)];
      emit({ type: 'info', info });
    },
  };
}
