import type { OidcRenewals } from '../cluster/connect.js';
import type { Client } from '../cluster/types.js';
import type { Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import type { AppDefinition, RequestedAction } from '../model/app.js';
import type { AppOutcome, Hold, Progress } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import type { HoldMemory, JobResults, MetadataLister, Plan } from '../reconcile/index.js';
import type { Tree } from '../sources/tree.js';
import type { AppTurns } from './turns.js';

/** What cannot be read again from git or a cluster. A daemon keeps one for all the sessions that its reloads open. */
export interface SessionMemory {
  oidcRenewals: OidcRenewals;
  jobResults: JobResults;
  /** By the cluster's name, so that they outlast a change of its address, state namespace or instance too. */
  holds: Map<string, HoldMemory>;
}

export interface SessionOptions {
  settings: Settings;
  log: Logger;
  /** For the User-Agent and the history. */
  command: string;
  /** The most requests in flight to one cluster. */
  concurrency?: number;
  /** Default: a new one, which ends with the session. */
  memory?: SessionMemory;
  /** Lets a watch cache stand in for the metadata lists. Called once for each cluster and identity. */
  metadataLister?(cluster: string, client: Client): MetadataLister;
}

export interface CatalogOptions {
  /** In place of every source's own ref. */
  ref?: string;
  worktree?: boolean;
  /** List the apps without asking a cluster. */
  offline?: boolean;
  /** A commit to use in place of one source and ref. */
  pin?(source: string, ref: string | undefined): string | undefined;
  /** Files that are not committed, to use in place of one source and ref. */
  draft?(source: string, ref: string | undefined): Tree | undefined;
  /** Which sources to fetch first; default: each one as it is needed. */
  fetch?(source: string): boolean;
  /** List the apps with no key and no secret store. */
  sealed?: boolean;
  /** From a daemon's last listing: the apps that another app defines. They stay listed while that one is broken. */
  earlier?: AppDefinition[];
  signal?: AbortSignal;
}

export interface PassOptions {
  dryRun: boolean;
  /** App names; an unknown one is a UsageError. Empty or absent: all. */
  apps?: string[];
  clusters?: string[];
  /** Narrows further. Apps left out still count as dependencies and as owners. */
  select?(app: AppDefinition): boolean;
  /** Report orphans, and prune retired apps. Default: when no `apps` are named. `select` is asked about them too. */
  orphans?: boolean;
  deep?: boolean;
  /** The caller shows no diffs of creates, so they need not be made. */
  terse?: boolean;
  wait?: boolean;
  /** Check health even where nothing waits for it. */
  health?: boolean;
  /**
   * Nobody is watching, as in the daemon. The policies for that then hold, such as `retries`, and an app whose wanted
   * revision cannot go out has its drift repaired at the delivered one.
   */
  unattended?: boolean;
  /** Its apps and requests go before those of the session's other passes, as a drift repair must. */
  priority?: boolean;
  /** What the pass carries out. */
  action?: RequestedAction;
  takeOver?: string[];
  allowEmpty?: boolean;
  allowMassDelete?: boolean;
  /** Plan as if a cluster's holds were these. Dry run only. */
  holds?(holds: Hold[], cluster: string): Hold[];
  /** Nothing new starts and waits end; what is in flight finishes and is recorded. */
  signal?: AbortSignal;
  /** The same for one app. Its error then has the code `interrupted`. */
  signalFor?(app: AppDefinition): AbortSignal;
  /** Asked before any write, with the `fetchedKey` of the app's last sync. False fails the app with the code `moved`. */
  mayFollow?(app: AppDefinition, revision: string): boolean;
  /** How long the ownership check waits for an app that is slow to render. Default: for ever. */
  contestPatienceMs?: number;
  /** Throws when this process may no longer write. */
  fence?(): void;
  /** Sees each plan before anything is written. A problem that it gives fails the app. */
  review?(plan: Plan): Problem[] | Promise<Problem[]>;
  onProgress?(progress: Progress): void;
  /** As each app ends. */
  onApp?(outcome: AppOutcome): void;
}

/** The options of a pass as they apply to one app. Each stage's signature names the ones that it reads. */
export interface AppOptions
  extends Pick<
      PassOptions,
      'dryRun' | 'deep' | 'terse' | 'health' | 'holds' | 'mayFollow' | 'fence' | 'review' | 'unattended' | 'action'
    >,
    Monitor {
  /** For the lock and the history. */
  command: string;
  turns: AppTurns;
}

/** How a stage is stopped, and how it reports progress. */
export interface Monitor {
  signal?: AbortSignal;
  onProgress(progress: Omit<Progress, 'app' | 'cluster'>): void;
}
