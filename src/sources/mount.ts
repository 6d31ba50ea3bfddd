// Trees that are put together in memory.
import { createHash } from 'node:crypto';
import { byPath, cleanPath, within } from './paths.js';
import type { Tree, TreeEntry } from './tree.js';

export function sha256(bytes: Buffer | string): string {
  return createHash('sha256').update(bytes).digest('hex');
}

function idOfAll(entries: TreeEntry[], path: string): string | undefined {
  if (entries[0]?.path === path) return entries[0].id;
  const listing = entries.map((entry) => [entry.path.slice(path.length), entry.type, entry.id]);
  return entries.length > 0 ? sha256(JSON.stringify(listing)) : undefined;
}

/** By path. A symlink's bytes are its target. */
export type Files = ReadonlyMap<string, { type: TreeEntry['type']; bytes: Buffer }>;

export function treeOfFiles(commit: string, files: Files): Tree {
  const entries = [...files]
    .map(([path, { type, bytes }]): TreeEntry => ({ path, type, id: sha256(bytes), size: async () => bytes.length }))
    .sort(byPath);
  return {
    commit,
    idOf: async (path) => idOfAll(within(entries, cleanPath(path)), cleanPath(path)),
    list: async (path) => within(entries, cleanPath(path)),
    read: async (wanted) => wanted.map(({ path }) => files.get(path)?.bytes as Buffer),
  };
}

/** A file of another tree. */
export interface Borrowed {
  tree: Tree;
  entry: TreeEntry;
}

export function borrowedBytes(bytes: Buffer): Borrowed {
  const tree = treeOfFiles('', new Map([['file', { type: 'file', bytes }]]));
  return { tree, entry: { path: 'file', type: 'file', id: sha256(bytes), size: async () => bytes.length } };
}

export function borrowedFrom(tree: Tree, entries: TreeEntry[]): Map<string, Borrowed> {
  return new Map(entries.map((entry) => [entry.path, { tree, entry }]));
}

/** Files of other trees, by the paths that they have here. */
export function treeOfBorrowed(commit: string, files: ReadonlyMap<string, Borrowed>): Tree {
  const entries = [...files].map(([path, { entry }]) => ({ ...entry, path })).sort(byPath);
  const readOne = ({ path }: TreeEntry): Promise<Buffer[]> => {
    const { tree, entry } = files.get(path) as Borrowed;
    return tree.read([entry]);
  };
  return {
    commit,
    idOf: async (path) => idOfAll(within(entries, cleanPath(path)), cleanPath(path)),
    list: async (path) => within(entries, cleanPath(path)),
    read: async (wanted) => (await Promise.all(wanted.map(readOne))).flat(),
  };
}

/** `base` with other trees in place of whatever it has at these folders, which must not lie inside each other. */
export function mounted(base: Tree, mounts: Readonly<Record<string, Tree>>): Tree {
  const folders = Object.keys(mounts);
  const isUnder = (path: string, folder: string): boolean => folder === '' || `${path}/`.startsWith(`${folder}/`);
  const mountOf = (path: string): string | undefined => folders.find((folder) => isUnder(path, folder));

  async function listMount(folder: string, path: string): Promise<TreeEntry[]> {
    const entries = await (mounts[folder] as Tree).list(path.slice(folder.length + 1));
    return entries.map((entry) => ({ ...entry, path: `${folder}/${entry.path}` }));
  }

  async function list(given: string): Promise<TreeEntry[]> {
    const path = cleanPath(given);
    const folder = mountOf(path);
    if (folder !== undefined) return listMount(folder, path);
    const nested = await Promise.all(folders.filter((each) => isUnder(each, path)).map((each) => listMount(each, '')));
    const own = await base.list(path);
    if (nested.length === 0) return own;
    return [...own.filter((entry) => mountOf(entry.path) === undefined), ...nested.flat()].sort(byPath);
  }

  async function readOne(entry: TreeEntry): Promise<Buffer[]> {
    const folder = mountOf(entry.path);
    if (folder === undefined) return base.read([entry]);
    return (mounts[folder] as Tree).read([{ ...entry, path: entry.path.slice(folder.length + 1) }]);
  }

  return {
    commit: base.commit,
    async idOf(given) {
      const path = cleanPath(given);
      const touchesMount = folders.some((folder) => isUnder(path, folder) || isUnder(folder, path));
      return touchesMount ? idOfAll(await list(path), path) : base.idOf(path);
    },
    list,
    read: async (entries) => (await Promise.all(entries.map(readOne))).flat(),
  };
}
