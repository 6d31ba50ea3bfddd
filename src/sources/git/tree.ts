import { byPath, cleanPath, within } from '../paths.js';
import type { Tree, TreeEntry } from '../tree.js';
import { blobReader } from './blobs.js';
import { readListing } from './listing.js';
import { type Mirror, type MirrorOptions, openMirror, type Want } from './mirror.js';
import { submoduleRemote } from './submodule.js';

export interface CommitTree extends Tree {
  /** How many entries it holds in memory. */
  weight: number;
}

const EMPTY: Tree = { commit: '', idOf: async () => undefined, list: async () => [], read: async () => [] };

/** A submodule is fetched only once something asks what is in it. */
export async function openTree(mirror: Mirror, want: Want, options: MirrorOptions): Promise<CommitTree> {
  const { commit, name } = want;
  const { files, submodules, ids } = await mirror.having(want, () => readListing(mirror, commit));
  // Without the signal: the tree outlives the pass that first asked for it.
  const readBlobs = blobReader(mirror, { commit, name });
  const opened = new Map<string, Promise<Tree>>();

  function inside({ path, id }: { path: string; id: string }): Promise<Tree> {
    const tree =
      opened.get(path) ??
      submoduleRemote(mirror, { commit, name }, path, ids.get('.gitmodules')).then((remote) =>
        remote ? openTree(openMirror(remote, options), { commit: id }, options) : EMPTY,
      );
    opened.set(path, tree);
    tree.catch(() => opened.delete(path));
    return tree;
  }

  const holderOf = (path: string): (typeof submodules)[number] | undefined =>
    submodules.find((submodule) => path.startsWith(`${submodule.path}/`));

  async function readOne(entry: TreeEntry): Promise<Buffer[]> {
    const holder = holderOf(entry.path);
    if (!holder) return readBlobs([entry]);
    return (await inside(holder)).read([{ ...entry, path: entry.path.slice(holder.path.length + 1) }]);
  }

  return {
    commit,
    weight: ids.size,
    async idOf(given) {
      const path = cleanPath(given);
      const holder = holderOf(path);
      return holder ? (await inside(holder)).idOf(path.slice(holder.path.length + 1)) : ids.get(path);
    },
    async list(given) {
      const path = cleanPath(given);
      const holder = holderOf(path);
      const nested = await Promise.all(
        (holder ? [holder] : within(submodules, path)).map(async (submodule) => {
          const entries = await (await inside(submodule)).list(path.slice(submodule.path.length + 1));
          return entries.map((entry) => ({ ...entry, path: `${submodule.path}/${entry.path}` }));
        }),
      );
      return nested.length === 0 ? within(files, path) : [...within(files, path), ...nested.flat()].sort(byPath);
    },
    async read(entries) {
      return submodules.length === 0 ? readBlobs(entries) : (await Promise.all(entries.map(readOne))).flat();
    },
  };
}
