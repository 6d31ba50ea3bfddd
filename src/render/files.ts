import { posix } from 'node:path';
import { checkSize, overLimit } from '../manifest/limits.js';
import { TrueupError } from '../model/problem.js';
import { closest } from '../model/suggest.js';
import { sizesOf, type Tree, type TreeEntry } from '../sources/tree.js';

const MAX_LINK_DEPTH = 32;
// Links to folders multiply what a small commit holds.
const MAX_FILES = 500_000;
const MAX_INPUT_BYTES = 256 * 2 ** 20;

/** What a path leads to, with every symlink on the way followed. */
export interface TreeNode {
  real: string;
  /** Absent for a folder. */
  file?: TreeEntry;
  entries: TreeEntry[];
}

export interface FoundFile {
  /** From the folder that was walked, as it was reached. */
  name: string;
  /** Never a symlink. */
  entry: TreeEntry;
}

/** `path` as seen from `folder`, from the repository's root. It refuses to leave the repository. */
export function joinInside(folder: string, path: string, source?: string): string {
  const joined = posix.join(folder, path).replace(/\/$/, '');
  if (path.startsWith('/') || joined === '..' || joined.startsWith('../')) {
    throw new TrueupError('outside-repository', `"${path}" leads outside the repository`, source);
  }
  return joined === '.' ? '' : joined;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

export function nameWithin(folder: string, path: string): string {
  return folder ? path.slice(folder.length + 1) : path;
}

export async function readOne(tree: Tree, entry: TreeEntry): Promise<Buffer> {
  checkSize(await entry.size(), entry.path);
  const [bytes] = await tree.read([entry]);
  if (!bytes) throw new TrueupError('missing-path', 'git did not return this file', entry.path);
  return bytes;
}

/** Files that a program needs all at once, by the names that they were given. */
export async function readAll(
  tree: Tree,
  files: ReadonlyMap<string, TreeEntry>,
  source: string,
): Promise<Map<string, Buffer>> {
  const entries = [...files.values()];
  const sizes = await sizesOf(entries);
  for (const [i, { path }] of entries.entries()) checkSize(sizes[i] as number, path);
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_INPUT_BYTES) {
    throw overLimit(`its files come to over ${MAX_INPUT_BYTES / 2 ** 20} MiB`, source);
  }
  const contents = await tree.read(entries);
  return new Map([...files.keys()].map((name, i) => [name, contents[i] as Buffer]));
}

async function targetOf(tree: Tree, link: TreeEntry, depth: number): Promise<string> {
  if (depth >= MAX_LINK_DEPTH) throw new TrueupError('symlink-loop', 'this symlink leads round in a circle', link.path);
  return joinInside(parentOf(link.path), (await readOne(tree, link)).toString(), link.path);
}

/** Undefined when nothing is there. */
export async function locate(tree: Tree, path: string, depth = 0): Promise<TreeNode | undefined> {
  for (let prefix = path; ; prefix = parentOf(prefix)) {
    const entries = await tree.list(prefix);
    const self = entries[0]?.path === prefix ? entries[0] : undefined;
    if (self?.type === 'symlink') {
      const rest = nameWithin(prefix, path);
      return locate(tree, joinInside(await targetOf(tree, self, depth), rest), depth + 1);
    }
    if (entries.length > 0 || prefix === '') return prefix === path ? { real: path, file: self, entries } : undefined;
  }
}

/** Every file in a folder, through symlinks. `skip` is asked first, so what it rules out is never followed. */
export async function filesIn(tree: Tree, folder: TreeNode, skip?: (name: string) => boolean): Promise<FoundFile[]> {
  const found: FoundFile[] = [];
  let seen = 0;
  const walk = async ({ real, entries }: TreeNode, prefix: string, above: string[]): Promise<void> => {
    for (const entry of entries) {
      if (++seen > MAX_FILES) throw overLimit(`the folder holds over ${MAX_FILES} files`, folder.real);
      const name = prefix + nameWithin(real, entry.path);
      if (skip?.(name)) continue;
      if (entry.type === 'file') {
        found.push({ name, entry });
        continue;
      }
      const target = await locate(tree, entry.path);
      if (!target) throw new TrueupError('missing-path', 'this symlink leads to nothing', entry.path);
      if (target.file) found.push({ name, entry: target.file });
      else if (!above.includes(target.real)) await walk(target, `${name}/`, [...above, target.real]);
      else throw new TrueupError('symlink-loop', 'this symlink leads round in a circle', entry.path);
    }
  };
  await walk(folder, '', [folder.real]);
  return found;
}

/** The path with its first missing step respelt, if that leads somewhere. */
async function closestPath(tree: Tree, path: string): Promise<string | undefined> {
  let folder = parentOf(path);
  while (folder !== '' && !(await tree.idOf(folder))) folder = parentOf(folder);
  const [step = '', ...rest] = nameWithin(folder, path).split('/');
  const names = (await tree.list(folder)).map((entry) => nameWithin(folder, entry.path).replace(/\/.*/s, ''));
  const near = closest(step, new Set(names));
  const guess = near && posix.join(folder, near, ...rest);
  return guess && (await locate(tree, guess)) ? guess : undefined;
}

export async function missingPath(tree: Tree, path: string): Promise<TrueupError> {
  // A failure of the search must not hide what is wrong.
  const guess = await closestPath(tree, path).catch(() => undefined);
  const hint = guess ? ` (did you mean "${guess}"?)` : '';
  return new TrueupError('missing-path', `there is no "${path}" at commit ${tree.commit.slice(0, 12)}${hint}`);
}
