import type { AppRef } from './app.js';
import type { Pin } from './pin.js';
import type { Problem } from './problem.js';
import type { Rehearsal } from './rehearsal.js';
import type { Identity } from './resource.js';

export type Action = 'create' | 'update' | 'adopt' | 'replace' | 'delete' | 'restart' | 'hook';

/** Who judged a change. */
export type Verified = 'server' | 'stand-in' | 'schema' | 'rehearsal' | 'none';

export type AppState = 'synced' | 'out-of-sync' | 'failed' | 'blocked' | 'awaiting-approval' | 'suspended' | 'orphaned';

export type Health = 'healthy' | 'progressing' | 'paused' | 'failed' | 'unknown';

/** One change as users see it. It never holds a secret. */
export interface Change {
  action: Action;
  apiVersion: string;
  kind: string;
  /** Absent at cluster scope. */
  namespace?: string;
  name: string;
  source?: string;
  verified: Verified;
  /** Unified hunks with no file header: lines start with `@@`, `+`, `-` or a space. May be empty. */
  diff: string;
  /** Why an object that we own changes: git moved, or the cluster did. */
  cause?: 'git' | 'drift';
  /** The field managers behind the drift. */
  driftedBy?: string[];
  /** Helper steps and caveats, a sentence each. */
  notes?: string[];
  /** The app that had the object before. The first note says so. */
  takenFrom?: AppRef;
  /** Why it failed, or would. The app's `errors` lists it too. */
  error?: Problem;
  /** Only in a real run: whether it reached the cluster. */
  applied?: boolean;
}

/** A `suspend`, or with `revision` a `rollback --hold`. */
export interface Hold {
  /** Absent: every app. */
  app?: string;
  /** Absent: the whole app. */
  object?: Identity;
  /** The app keeps syncing, but at this commit. */
  revision?: string;
  by: string;
  reason?: string;
  /** Empty for a suspension that git declares. */
  since: string;
  until?: string;
  /** With `revision`: its other inputs, such as a chart's version, as they were then. */
  pins?: Pin[];
  /** With `revision`: the sync to it runs no hook. */
  skipHooks?: boolean;
  /** Of a pin that the daemon placed by itself: a key of the inputs that failed. The pin lapses when they change. */
  failedInputs?: string;
  /** Of one that was placed by a plan's token. It tells apart two requests that were made in the same millisecond. */
  id?: string;
}

/** The app that a release was promoted from, and the commit that it ran. */
export interface ReleaseOrigin {
  app: string;
  cluster: string;
  revision: string;
}

/** Something that a person, or the daemon on its own, did to an app. */
export interface ActionEntry {
  id: string;
  /** The command, such as `set-image`, `rollback` or `approve`. */
  action: string;
  /** `Name <email>`. */
  by: string;
  time: string;
  summary: string;
  /** The commit that it made, chose or approved. */
  revision?: string;
  /** The app's input key at that commit. */
  inputKey?: string;
  from?: ReleaseOrigin;
  skipHooks?: boolean;
  /** Of an approval: the digest of the plan. */
  plan?: string;
  /** `pushing`: nobody has seen its commit in git yet. `open`: a sync has yet to deliver it. */
  status: 'pushing' | 'open' | 'closed';
}

/** An app's inputs, each fixed at a version. */
export interface PinnedRevision {
  /** The commit of the app's main source. */
  revision: string;
  /** Empty where they are not known, as in a record of format 1. */
  pins: Pin[];
  /** When it was first recorded in this role. Absent for a wanted revision that no sync has recorded. */
  time?: string;
}

/** A commit that changes nothing for an app is not recorded, so a synced app may want a later commit than it delivered. */
export interface Revisions {
  /** What git asks for. Where git is not read, as in `status`: what the last recorded sync tried to deliver. */
  wanted?: PinnedRevision;
  /** The last one whose objects all reached the cluster. */
  delivered?: PinnedRevision;
  /** The last delivered one that a real run saw healthy. */
  healthy?: PinnedRevision;
}

/** One sync that changed something or failed. */
export interface HistoryEntry {
  time: string;
  revision: string;
  pins?: Pin[];
  /** The command, such as `sync` or `daemon`. */
  by: string;
  /** Who asked for what it delivered, as with `set-image`, `rollback` or `approve`. */
  actor?: string;
  ok: boolean;
  counts: Partial<Record<Action, number>>;
  /** The first few changes, such as `update Deployment shop/web`. */
  changes: string[];
  error?: string;
  /** The other apps that `error` names or quotes. */
  mentions?: AppRef[];
}

export interface AppOutcome {
  name: string;
  cluster: string;
  integration: string;
  /** The app that renders this one's definition. Absent where git is not read. */
  parent?: { name: string; cluster: string };
  /** Empty when no commit could be read. */
  revision: string;
  /** The inputs behind `revision`. */
  pins?: Pin[];
  revisions?: Revisions;
  ok: boolean;
  state: AppState;
  health: Health;
  /** The object that is not healthy, and why. `reason` repeats it unless the state has a reason of its own. */
  healthReason?: string;
  /** Why it is blocked, suspended or not healthy. */
  reason?: string;
  /** When a sync last changed something or failed. */
  lastSync?: string;
  holds?: Hold[];
  /** The digest of the plan that waits. Once it is approved, and until it is delivered, also by whom and when. */
  approval?: { plan: string; by?: string; time?: string };
  /** While it is blocked by an earlier stage's soak: when that ends. */
  soakUntil?: string;
  unchanged: number;
  errors: Problem[];
  warnings: Problem[];
  changes: Change[];
}

/** The document of `--output json`. */
export interface Outcome {
  version: 1;
  dryRun: boolean;
  ok: boolean;
  /** Only from `diff --rehearse`. */
  rehearsal?: Rehearsal;
  errors: Problem[];
  apps: AppOutcome[];
}

/** What long work says about itself while it runs. */
export interface Progress {
  app: string;
  cluster: string;
  phase: 'rendering' | 'planning' | 'applying' | 'waiting' | 'pruning' | 'done';
  done?: number;
  total?: number;
  detail?: string;
  /** The other apps that `detail` names or quotes. */
  mentions?: AppRef[];
  /** The inputs that the sync is for, from the stages that know them. */
  wanted?: PinnedRevision;
  /** Set when it waits for the health of the app's own objects, and not for a lock or another app. */
  health?: Health;
}
