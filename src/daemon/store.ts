import type { AppRef } from '../model/app.js';
import type { AppOutcome, Change, Health, HistoryEntry, Outcome, Progress } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';

/** A change that the cluster made necessary. `applied` says whether it was repaired. */
export interface Drift extends Change {
  time: string;
}

export interface AppRecord {
  /** The latest outcome. Its `changes` are pending, except those marked `applied`. */
  outcome: AppOutcome;
  /** When it was last synced or read. Subscribers are not told when only this changes. */
  checkedAt: string;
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
  /** Set while a pass applies, waits or prunes. */
  phase?: Progress['phase'];
}

export interface AppMember {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  source?: string;
  /** Absent for a kind that is healthy by existing. */
  health?: Health;
  reason?: string;
}

export interface DaemonProblem extends Problem {
  /** The cluster, source or file that it is about. It identifies the problem while its message changes. */
  subject?: string;
}

export interface DaemonInfo {
  instance: string;
  dryRun: boolean;
  shard: { id: number; count: number };
  /** Each cluster, and whether this process runs its passes. */
  clusters: { name: string; leading: boolean }[];
  /** What belongs to no one app: a source that cannot be fetched, a config that did not load. */
  errors: DaemonProblem[];
}

export type StoreEvent =
  /** `drift` is all that this change newly found, which may be more than the record keeps. */
  | { type: 'app'; record: AppRecord; previous?: AppRecord; drift: Drift[] }
  | { type: 'removed'; app: AppRef }
  | { type: 'info'; info: DaemonInfo };

/** The daemon's state, as the API, the page, metrics and notifications read it. Values are never changed in place. */
export interface AppStore {
  info(): DaemonInfo;
  /** By name, then cluster. */
  list(): AppRecord[];
  get(app: AppRef): AppRecord | undefined;
  /** The document of `/api/v1/apps`. */
  outcome(): Outcome;
  /** Apps that this process is about to sync for the first time. */
  awaitingFirstSync(): { cluster: string; source: string }[];
  /** These two read the cluster, and reject when it cannot be read. */
  members(app: AppRef): Promise<AppMember[]>;
  history(app: AppRef): Promise<HistoryEntry[]>;
  /** The listener is called only when something differs. Returns a function that unsubscribes. */
  subscribe(listener: (event: StoreEvent) => void): () => void;
}
