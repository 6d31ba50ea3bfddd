import type { Problem } from './problem.js';

/** A problem, with the app that it is about if there is one. */
export interface Finding extends Problem {
  app?: string;
  cluster?: string;
}

/** What `diff --rehearse` says beyond each app's changes and errors. */
export interface Rehearsal {
  /** `unchanged`: nothing renders differently, so no server was started. */
  verdict: 'passes' | 'fails' | 'unchanged';
  base: string;
  /** With `worktree`: the commit that the files were changed from. */
  head: string;
  worktree?: boolean;
  /** Of the servers that were started, such as `1.34`. */
  kubernetesVersions: string[];
  /** Faults that the base has too. They do not fail the change. */
  baseFaults: Finding[];
  /** What could not be judged, and why. */
  unjudged: Finding[];
}
