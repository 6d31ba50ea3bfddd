import type { Origin } from '../../model/app.js';
import type { AppState, HistoryEntry } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import type { Identity } from '../../model/resource.js';

/** A workload that must restart because data that it uses has changed. */
export interface Restart extends Identity {
  version: string;
  plural: string;
  /** Goes into the pod template. The same token twice restarts once. */
  token: string;
  because: string;
}

/** All that the cluster remembers of an app, but for its members. */
export interface AppRecord {
  app: string;
  integration: string;
  origin: Origin;
  /** Whose rights its objects are touched with, also once it has left the config. */
  serviceAccount?: string;
  admin?: boolean;
  /** That of the kubeconfig at its first sync. */
  contextNamespace?: string;
  /** Rises whenever the members or their objects may have changed. */
  serial: number;
  /** The last holder of the lock that stored its result. */
  writer?: string;
  /** The commit of the last sync that changed something or failed. */
  revision: string;
  state: AppState;
  errors: Problem[];
  /** The last input that was delivered whole. */
  inputKey?: string;
  /** The policy under which the fingerprints were taken. */
  rulesKey?: string;
  /** With the same input and fingerprints there is nothing to do, and these are the warnings. */
  settled?: { warnings: Problem[] };
  /** Whether a sync ever ran to its end. */
  installed?: boolean;
  /** A sync began and did not end, so its hooks are still owed. */
  hooksOwed?: 'install' | 'upgrade';
  /** The commits at which that sync has been tried, and the input that they all give the app. */
  hooksTried?: { inputKey: string; revisions: string[] };
  restartsOwed?: Restart[];
  /** Newest first. */
  history: HistoryEntry[];
}
