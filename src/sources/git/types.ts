export interface TreeEntry {
  /** From the repository's root, with forward slashes. */
  path: string;
  type: 'file' | 'symlink';
  /** The blob id. */
  id: string;
  size: number;
}

/** A commit, or the working folder, as read-only files. Submodules look like folders. `''` is the root. */
export interface Tree {
  commit: string;
  /** An id that changes exactly when something at or under the path does; undefined when nothing is there. */
  idOf(path: string): Promise<string | undefined>;
  /** Every file at or under the path, sorted. Symlinks are listed, not followed. */
  list(path: string): Promise<TreeEntry[]>;
  /** Exact bytes, in order; a symlink gives its target. Calls made together share one git process. */
  read(entries: readonly TreeEntry[]): Promise<Buffer[]>;
}

/** One source's cached mirror. Concurrent calls share work. */
export interface Repository {
  /** Without credentials. */
  url: string;
  /** Asks the remote where its refs are now. The commits themselves are fetched as `tree` needs them. */
  fetch(signal?: AbortSignal): Promise<void>;
  /** A branch, tag or commit as of the last fetch (the first call fetches if none did); default: the source's ref. */
  tree(ref?: string, signal?: AbortSignal): Promise<Tree>;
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
  /** The commit that last changed each line, from line 1 at index 0. */
  blame(commit: string, path: string): Promise<CommitInfo[]>;
  /** False also for a commit that the mirror does not have. */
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
  /** Stays in the mirror, where `tree` can read it. Signed if the user's git config says so. */
  commit(parent: string, changes: readonly FileChange[], message: string): Promise<string>;
  /** Never forced. False: the branch has moved on. A dry run logs in to write, but meets none of the remote's hooks. */
  push(commit: string, branch: string, options?: PushOptions): Promise<boolean>;
}
