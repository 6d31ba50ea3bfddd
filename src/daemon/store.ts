import type { AppDefinition, AppRef } from '../model/app.js';
import type { AppOutcome, Change, PinnedRevision, Progress } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import type { Shard } from './shard.js';

/** A change that the cluster made necessary. `applied` says whether it was repaired. */
export interface Drift extends Change {
  time: string;
}

/** A sync that is under way. */
export interface Activity extends Pick<Progress, 'phase' | 'detail' | 'mentions' | 'done' | 'total'> {
  /** When this phase began. */
  since: string;
  wanted?: PinnedRevision;
  /** It has written to the app's objects, or waits for their health. */
  unsettled: boolean;
}

/** What the daemon has stored of an app. `statusOf` makes of it what is true now. */
export interface AppRecord {
  /** The latest outcome. Its `changes` are pending, except those marked `applied`. */
  outcome: AppOutcome;
  /** When it was last synced or read. Subscribers are not told when only these three times change. */
  checkedAt: string;
  /** When its health was read again after that. */
  healthCheckedAt?: string;
  /** When the wanted revision was fetched. */
  fetchedAt?: string;
  /** From a pass of this process. A standby only reads the cluster's inventories, so it has no diffs. */
  led: boolean;
  /** The key in `[sources]`; absent for an orphan. */
  source?: string;
  /** The ref that it follows in place of the source's own. */
  ref?: string;
  /** The last pass that changed the cluster, since this process started. */
  lastApplied?: { time: string; revision: string; changes: Change[] };
  /** Newest first. */
  drift: Drift[];
  activity?: Activity;
}

export interface DaemonProblem extends Problem {
  /** The cluster, source or file that it is about. It identifies the problem while its message changes. */
  subject?: string;
  /** When it began. The store fills this in. */
  since?: string;
}

export interface DaemonInfo {
  instance: string;
  dryRun: boolean;
  shard: Shard;
  /** Each cluster, and whether this process runs its passes. `read` is false until its inventories have been read. */
  clusters: { name: string; leading: boolean; read?: boolean }[];
  /** The clusters of `--cluster`. */
  only?: string[];
  teams?: Record<string, string[]>;
  /** What belongs to no one app: a source that cannot be fetched, a config that did not load. */
  errors: DaemonProblem[];
}

export type StoreEvent =
  /** `drift` is all that this change newly found, which may be more than the record keeps. */
  | { type: 'app'; record: AppRecord; previous?: AppRecord; drift: Drift[] }
  /** Only the record's activity has changed. */
  | { type: 'activity'; app: AppRef }
  | { type: 'removed'; app: AppRef }
  | { type: 'info'; info: DaemonInfo };

/** The daemon's state, as the API, the page, metrics and notifications read it. Values are never changed in place. */
export interface AppStore {
  info(): DaemonInfo;
  /** By name, then cluster. */
  list(): AppRecord[];
  get(app: AppRef): AppRecord | undefined;
  /** In no order, which is much quicker for a fleet. */
  all(): AppRecord[];
  size(): number;
  /** Why the cluster cannot be read, if it cannot. */
  problemOn(cluster: string): DaemonProblem | undefined;
  /** As git last listed them, those of other shards included. */
  definitions(): AppDefinition[];
  definition(app: AppRef): AppDefinition | undefined;
  /** Apps that this process is about to sync for the first time. */
  awaitingFirstSync(): { cluster: string; source: string }[];
  /** The listener is called only when something differs. Returns a function that unsubscribes. */
  subscribe(listener: (event: StoreEvent) => void): () => void;
}
