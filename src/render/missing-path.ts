import { posix } from 'node:path';
import { TrueupError } from '../model/problem.js';
import { closest } from '../model/suggest.js';
import type { Tree } from '../sources/tree.js';
import { locate, nameWithin, parentOf } from './files.js';

/** The path with its first missing step respelt, if that leads somewhere. */
async function respelt(tree: Tree, path: string): Promise<string | undefined> {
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
  const guess = await respelt(tree, path).catch(() => undefined);
  const hint = guess ? ` (did you mean "${guess}"?)` : '';
  return new TrueupError('missing-path', `there is no "${path}" at commit ${tree.commit.slice(0, 12)}${hint}`);
}
