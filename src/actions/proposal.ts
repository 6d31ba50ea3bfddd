import type { App, AppSource } from '../model/app.js';
import type { Problem } from '../model/problem.js';
import type { Identity } from '../model/resource.js';
import type { FileChange } from '../sources/git/types.js';
import type { Tree } from '../sources/tree.js';
import type { AppObject } from './objects.js';
import type { Context } from './past.js';

/** The commit that a change builds on. */
export interface Base extends Context {
  tree: Tree;
  /** The app on each chosen cluster. */
  sources: AppSource[];
}

/** What a change must bring about on one cluster. */
export interface Aim {
  source: AppSource;
  /** The app at the base commit, which for a whole-app rollback may be broken or missing. */
  before?: App;
  /** The one object that is to change, where there is one. */
  holder?: AppObject;
  /** Every object that is to change, as far as git can tell. */
  touches: Identity[];
  /** Why a rendering is not the wanted one. */
  objection(app: App): string | undefined;
  /** What the live objects still lack after the sync. */
  readBack(context: Context): Promise<Problem[]>;
}

/** The commit that a rollback goes back to. */
export interface Destination {
  commit: string;
  revision?: number;
}

export interface Proposal {
  subject: string;
  aims: Aim[];
  /** Ways to make the change, the least intrusive first. Undefined: not this way. */
  ways: (() => Promise<FileChange[] | undefined>)[];
  /** What to do by hand when no way works. */
  instead(): Promise<string>;
  to?: Destination;
}

/** Called again, on the new head, when someone else pushes first. */
export type Proposer = (base: Base) => Promise<Proposal>;
