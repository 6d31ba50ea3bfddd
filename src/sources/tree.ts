// What every kind of source gives: an address and a ref become a pinned, read-only tree of files.

export interface TreeEntry {
  /** From the tree's root, with forward slashes. */
  path: string;
  type: 'file' | 'symlink';
  /** A hash of the content. In git, the blob id. */
  id: string;
  /** In bytes. Git can tell it only of a file that it has fetched, so ask about no file that will not be read. */
  size(): Promise<number>;
}

/** Calls made together are answered in one batch. */
export function sizesOf(entries: readonly TreeEntry[]): Promise<number[]> {
  return Promise.all(entries.map((entry) => entry.size()));
}

export async function noLargerThan(bytes: number, entries: readonly TreeEntry[]): Promise<TreeEntry[]> {
  const sizes = await sizesOf(entries);
  return entries.filter((_, i) => (sizes[i] as number) <= bytes);
}

/** The files of one revision. `''` is the root. */
export interface Tree {
  /** The revision that it is pinned to. */
  commit: string;
  /** An id that changes exactly when something at or under the path does; undefined when nothing is there. */
  idOf(path: string): Promise<string | undefined>;
  /** Every file at or under the path, sorted. Symlinks are listed, not followed. */
  list(path: string): Promise<TreeEntry[]>;
  /** In git: every file but those of submodules, none of which is fetched. */
  withoutSubmodules?(): TreeEntry[];
  /** Exact bytes, in order, or an error; a symlink gives its target. Calls made together are read in one batch. */
  read(entries: readonly TreeEntry[]): Promise<Buffer[]>;
}

/** One address that trees are read from. Concurrent calls share work. */
export interface Source {
  /** Without credentials. */
  url: string;
  /** Asks the remote where its refs point now. Content is downloaded only when `tree` needs it. */
  fetch(signal?: AbortSignal): Promise<void>;
  /** Pins a ref as of the last fetch, and fetches first if there was none. Default: the source's own ref. */
  tree(ref?: string, signal?: AbortSignal): Promise<Tree>;
}
