// Keeps the mirrors of named repositories within the cache's limit.
import { stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { discardStore, pathsIn, storeIdOf } from './store.js';

/** A mirror that was used this lately may be in use by another process, so it stays even over the limit. */
const IN_USE_MS = 600_000;

export function markUsed(dir: string): Promise<void> {
  return utimes(dir, new Date(), new Date()).catch(() => {});
}

async function under(folders: string[]): Promise<string[]> {
  return (await Promise.all(folders.map(pathsIn))).flat();
}

async function usageOf(dir: string): Promise<{ dir: string; bytes: number; usedAt: number }> {
  const paths = [dir, ...(await pathsIn(join(dir, 'objects/pack')))];
  const [own, ...packs] = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return { dir, bytes: packs.reduce((sum, pack) => sum + (pack?.size ?? 0), 0), usedAt: own?.mtimeMs ?? 0 };
}

/** Drops what was used least recently. `root` has one cache folder for each login. */
export async function evictMirrors(root: string, maxBytes: number): Promise<void> {
  const mirrors = await Promise.all((await under(await under(await under([root])))).map(usageOf));
  let total = 0;
  for (const { dir, bytes, usedAt } of mirrors.sort((a, b) => b.usedAt - a.usedAt)) {
    total += bytes;
    if (total > maxBytes && Date.now() - usedAt > IN_USE_MS)
      await discardStore(dir, await storeIdOf(dir)).catch(() => {});
  }
}
