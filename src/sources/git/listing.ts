import { createHash } from 'node:crypto';
import { TrueupError } from '../../model/problem.js';
import { byPath, isUnsafePath } from '../paths.js';
import type { TreeEntry } from '../tree.js';
import type { Mirror } from './mirror.js';
import { GitFailure } from './run.js';

export type ListedFile = Omit<TreeEntry, 'size'>;

/** One commit's own entries. The arrays are sorted by path. */
export interface Listing {
  files: ListedFile[];
  /** By blob id. Empty in a partial mirror, where git is slow to look for the many files that it lacks. */
  sizes: Map<string, number>;
  submodules: { path: string; id: string }[];
  /** Every file, folder and submodule. */
  ids: Map<string, string>;
}

/** A part of a string keeps the whole alive, and a cache or a result may hold an id or a path for many commits. */
function copyOf(part = ''): string {
  return Buffer.from(part).toString();
}

export async function readListing(mirror: Mirror, commit: string): Promise<Listing> {
  const long = (await mirror.isPartial()) ? [] : ['-l'];
  const text = await mirror.run(['ls-tree', '-r', '-t', ...long, '-z', '--full-tree', commit]);
  const ids = new Map<string, string>();
  const listing: Listing = { files: [], sizes: new Map(), submodules: [], ids };
  const folders = new Set(['']);
  // ls-tree does not print the root's id, and asking would cost another process.
  const root = createHash('sha1');
  for (const [, mode, type, listedId, size, listedPath] of text.matchAll(/(\d+) (\w+) (\w+) *(\S*)\t([^\0]*)\0/g)) {
    const [id, path] = [copyOf(listedId), copyOf(listedPath)];
    // Git itself never makes such a tree, and written to disk it could reach outside its folder.
    const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    if (ids.has(path) || !folders.has(parent) || isUnsafePath(path)) {
      throw new TrueupError(
        'git-unsafe-path',
        `commit ${commit} holds an unsafe or repeated path: ${JSON.stringify(path)}`,
      );
    }
    ids.set(path, id);
    if (parent === '') root.update(`${mode} ${id} ${path}\0`);
    if (type === 'tree') folders.add(path);
    else if (type === 'commit') listing.submodules.push({ path, id });
    else if (size === 'BAD') throw new GitFailure(1, `${path} is missing from the cache`, '');
    else {
      listing.files.push({ path, type: mode === '120000' ? 'symlink' : 'file', id });
      if (size) listing.sizes.set(id, Number(size));
    }
  }
  ids.set('', root.digest('hex'));
  listing.files.sort(byPath);
  listing.submodules.sort(byPath);
  return listing;
}
