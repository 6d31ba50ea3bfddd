import type { Source, Tree } from '../tree.js';

/** A git source. A ref is a branch, a tag or a commit. In its trees, submodules look like folders. */
export interface Repository extends Source {
  /** The short names of the branches and tags, as of the last fetch. */
  names(signal?: AbortSignal): Promise<{ branches: string[]; tags: string[] }>;
  /** Uncommitted files of a local source. */
  worktree(): Promise<Tree>;
  history(): History;
  author(): Author;
}

export interface CommitInfo {
  commit: string;
  /** The first; absent for a root, and from `blame`. */
  parent?: string;
  author: string;
  time: string;
  subject: string;
}

/** New bytes for a file, or a file or folder put back as it was in another commit (where it may be absent). */
export type FileChange = { path: string; bytes: Buffer } | { path: string; from: string };

export interface ChangedFile {
  path: string;
  change: 'added' | 'modified' | 'deleted';
}

/** The past of commits that `tree` has given. Paths are literal, and `''` is the root. */
export interface History {
  /** The commits along first parents that touched any of the paths, newest first. */
  log(commit: string, paths: readonly string[]): Promise<CommitInfo[]>;
  /** Fetches in one batch the manifests that these commits of a log changed, for a caller that will render each. */
  prefetch(commits: readonly CommitInfo[], paths: readonly string[]): Promise<void>;
  /** The commit that last changed each line, from line 1 at index 0. Empty for a file in a submodule. */
  blame(commit: string, path: string): Promise<CommitInfo[]>;
  /** False also for a commit that no branch or tag leads to, unless it has been read. */
  isAncestor(older: string, commit: string): Promise<boolean>;
  changedFiles(from: string, to: string, paths?: readonly string[]): Promise<ChangedFile[]>;
}

export interface PushOptions {
  signal?: AbortSignal;
  dryRun?: boolean;
}

/** Commits made for the user. */
export interface Author {
  /** As of the last fetch; undefined for a tag, a commit or a name that is not there. */
  branch(ref?: string): Promise<{ name: string; commit: string } | undefined>;
  /** Stays in the mirror, where `tree` can read it. Git's config gives the committer, the signature and the default author. */
  commit(
    parent: string,
    changes: readonly FileChange[],
    message: string,
    author?: { name: string; email: string },
  ): Promise<string>;
  /** Never forced. False: the branch has moved on. A dry run logs in to write, but meets none of the remote's hooks. */
  push(commit: string, branch: string, options?: PushOptions): Promise<boolean>;
}
