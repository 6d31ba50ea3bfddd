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
}
