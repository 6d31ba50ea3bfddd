import { byPath, cleanPath, within } from '../paths.js';
import type { Tree, TreeEntry } from '../tree.js';
import { CommitBlobs } from './blobs.js';
import type { CommitRequest } from './download.js';
import { readListing } from './listing.js';
import { Mirror, type MirrorOptions } from './mirror.js';
import { submoduleRemote } from './submodule.js';

export interface CommitTree extends Tree {
  /** How many entries it holds in memory. */
  entryCount: number;
}

const EMPTY: Tree = { commit: '', idOf: async () => undefined, list: async () => [], read: async () => [] };

/** A submodule is fetched only once something asks what is in it. */
export async function openTree(mirror: Mirror, request: CommitRequest, options: MirrorOptions): Promise<CommitTree> {
  const { commit, name } = request;
  const listing = await mirror.withCommit(request, () => readListing(mirror, commit));
  const { submodules, ids } = listing;
  // Without the signal: the tree outlives the pass that first asked for it.
  const blobs = new CommitBlobs(mirror, { commit, name }, listing);
  const files = listing.files.map((file): TreeEntry => ({ ...file, size: () => blobs.sizeOf(file) }));
  const opened = new Map<string, Promise<Tree>>();

  function openSubmodule({ path, id }: { path: string; id: string }): Promise<Tree> {
    const tree =
      opened.get(path) ??
      submoduleRemote(mirror, { commit, name }, path, ids.get('.gitmodules')).then((remote) =>
        remote ? openTree(new Mirror(remote, options), { commit: id }, options) : EMPTY,
      );
    opened.set(path, tree);
    tree.catch(() => opened.delete(path));
    return tree;
  }

  const submoduleOf = (path: string): (typeof submodules)[number] | undefined =>
    submodules.find((submodule) => path.startsWith(`${submodule.path}/`));

  async function readOne(entry: TreeEntry): Promise<Buffer[]> {
    const parent = submoduleOf(entry.path);
    if (!parent) return blobs.read([entry]);
    return (await openSubmodule(parent)).read([{ ...entry, path: entry.path.slice(parent.path.length + 1) }]);
  }

  return {
    commit,
    entryCount: ids.size,
    withoutSubmodules: () => [...files],
    async idOf(given) {
      const path = cleanPath(given);
      const parent = submoduleOf(path);
      return parent ? (await openSubmodule(parent)).idOf(path.slice(parent.path.length + 1)) : ids.get(path);
    },
    async list(given) {
      const path = cleanPath(given);
      const parent = submoduleOf(path);
      const nested = await Promise.all(
        (parent ? [parent] : within(submodules, path)).map(async (submodule) => {
          const entries = await (await openSubmodule(submodule)).list(path.slice(submodule.path.length + 1));
          return entries.map((entry) => ({ ...entry, path: `${submodule.path}/${entry.path}` }));
        }),
      );
      return nested.length === 0 ? within(files, path) : [...within(files, path), ...nested.flat()].sort(byPath);
    },
    async read(entries) {
      return submodules.length === 0 ? blobs.read(entries) : (await Promise.all(entries.map(readOne))).flat();
    },
  };
}
