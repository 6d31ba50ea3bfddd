import type { App, AppSource, RequestedAction } from '../../model/app.js';
import type { Outcome, Progress, ReleaseOrigin } from '../../model/outcome.js';
import type { Declaration } from '../../model/places.js';
import type { Problem } from '../../model/problem.js';
import type { Identity } from '../../model/resource.js';
import type { ChangedFile, FileChange } from '../../sources/git/types.js';
import type { Tree } from '../../sources/tree.js';
import type { ActionContext } from '../context.js';
import type { AppObject } from '../repository/objects.js';
import type { Scope } from '../scope.js';

export interface EditRequest extends Scope {
  dryRun: boolean;
  /** Push to this branch, and do not sync. */
  pushBranch?: string;
  wait?: boolean;
  /** The `plan` of an earlier dry run. Anything else is refused. */
  plan?: string;
  allowMassDelete?: boolean;
  /** Set by the action, for its sync and the app's history. */
  action?: RequestedAction;
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

/**
 * `refused`: the plan has errors, so nothing was changed. `incomplete`: the commit or the hold is made, but the
 * sync, the wait or the reading back failed. `done` and `already-there` are said only after reading the cluster back.
 */
export type EditResult = 'planned' | 'refused' | 'pushed' | 'already-in-git' | 'incomplete' | 'done' | 'already-there';

export interface EditReport {
  result: EditResult;
  subject: string;
  /** Absent for a hold. */
  branch?: string;
  /** Once it is pushed. */
  commit?: string;
  to?: RollbackTarget;
  /** Why it chose what it did, such as the revision that a rollback goes to. */
  why?: string;
  /** Of a promotion: where the release comes from. */
  from?: ReleaseOrigin;
  files: FileDiff[];
  /** What was not named, and changes too because it uses the same value. */
  otherUses?: (Pick<OtherUse, 'object' | 'field'> & { cluster: string })[];
  /** A digest of the file changes and of the sync's plan. */
  plan?: string;
  restarts: string[];
  warnings: Problem[];
  /** The plan, or the sync. Absent with `pushBranch`. */
  outcome?: Outcome;
}

export interface FileDiff extends ChangedFile {
  /** Unified hunks. Empty where they could show a secret. */
  diff: string;
}

/** A field that was not named, and follows the value that was. */
export interface OtherUse {
  object: string;
  field: string;
  /** It is an image, and not the one that was asked for. */
  otherImage?: boolean;
}

/** The commit that a rollback goes back to. */
export interface RollbackTarget {
  commit: string;
  /** Its number in `history APP KIND/NAME`, if it was chosen by number. */
  revision?: number;
}

/** The commit that an edit builds on, and the branch that it is pushed to. */
export interface EditBase extends ActionContext {
  tree: Tree;
  branch: string;
  /** With `--push-branch`, where there may be no way to the cluster. */
  gitOnly: boolean;
  /** The app on each chosen cluster. */
  sources: AppSource[];
}

/** What must be true on one cluster after an edit. */
export interface Expectation {
  source: AppSource;
  /** The app before the edit. Absent if it was broken or missing, which a rollback of the whole app allows. */
  before?: App;
  /** The object whose pod template changes, when the edit is to one workload. */
  templateOwner?: AppObject;
  /** The same, when it is to several. */
  templateOwners?: AppObject[];
  /** Every object that changes, as far as git can tell. */
  touches: Identity[];
  /** Says why a rendering of the app is not the wanted one. Undefined if it is. */
  mismatch(app: App): string | undefined;
  /** Reads the live objects, and reports what they lack. `only` narrows it to some of `templateOwners`. */
  readBack(context: ActionContext, only?: AppObject[]): Promise<Problem[]>;
}

/** An action's own part of an edit: which files to change, and how to tell that it worked. */
export interface Proposal {
  /** The commit's subject line. */
  subject: string;
  body?: string;
  expectations: Expectation[];
  /** Tried in order, the smallest change first. A strategy that does not apply gives undefined. */
  strategies: (() => Promise<FileChange[] | undefined>)[];
  /** Tells the user what to do by hand when no strategy works. */
  manualFix(): Promise<string>;
  to?: RollbackTarget;
  from?: ReleaseOrigin;
  why?: string;
  otherUses?: EditReport['otherUses'];
  warnings?: Problem[];
  /** The objects that configure the app, and may have been edited. */
  declarations?: Declaration[];
}

/** Called again, on the new head, when someone else pushes first. */
export type Proposer = (base: EditBase) => Promise<Proposal>;
