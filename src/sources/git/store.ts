import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, TrueupError } from '../../model/problem.js';

// The folder of a bare repository. Processes share it without a lock, since it is created and removed by rename.

const STALE_MS = 600_000;
/** No first fetch takes this long. */
const ABANDONED_MS = 6 * 3_600_000;
const PARTIAL = 'trueup-partial';

/** Changes when the folder is replaced; undefined when there is none. */
export async function storeIdOf(dir: string): Promise<string | undefined> {
  const stats = await stat(dir).catch(() => undefined);
  return stats && `${stats.ino}:${stats.birthtimeMs}`;
}

async function exists(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined)) !== undefined;
}

/** It may lack files, which the remote has promised to send on demand. In any other store a missing file is damage. */
export function isPartial(dir: string): Promise<boolean> {
  return exists(join(dir, PARTIAL));
}

/** Only for a store that is still being built. */
export function markPartial(dir: string, partial: boolean): Promise<void> {
  return partial ? writeFile(join(dir, PARTIAL), '') : rm(join(dir, PARTIAL), { force: true });
}

export function isShallow(dir: string): Promise<boolean> {
  return exists(join(dir, 'shallow'));
}

export function isBeingDeepened(dir: string): Promise<boolean> {
  return exists(join(dir, 'shallow.lock'));
}

function unwritable(error: unknown): never {
  throw new TrueupError('cache', `cannot write to the git cache (see cache_dir): ${messageOf(error)}`);
}

/** Laid out by hand, since `git init` would copy in the hooks and config of the user's template. */
async function stageStore(dir: string, sha256: boolean): Promise<string> {
  await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
  const siblings = await pathsIn(dirname(dir));
  const drafts = siblings.filter((path) => path.startsWith(`${dir}.`));
  await removeOlderThan(ABANDONED_MS, drafts);
  const staging = await mkdtemp(`${dir}.new-`);
  const format = sha256 ? '\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n' : '';
  await Promise.all([
    mkdir(join(staging, 'objects')),
    mkdir(join(staging, 'refs')),
    writeFile(join(staging, 'HEAD'), 'ref: refs/heads/none\n'),
    writeFile(join(staging, 'config'), `[core]\n\tbare = true\n\thooksPath = /dev/null\n${format}`),
  ]);
  return staging;
}

/**
 * Has `fill` fill a store under another name, and moves it into place if that gives true. So nobody sees a first fetch
 * half done, and a failed one leaves the store that it was to replace. `overtaken`: another process was quicker.
 */
export async function buildStore(
  dir: string,
  { sha256, replacing }: { sha256: boolean; replacing?: string },
  fill: (staging: string) => Promise<boolean>,
): Promise<'built' | 'dropped' | 'overtaken'> {
  const staging = await stageStore(dir, sha256).catch(unwritable);
  try {
    if (!(await fill(staging))) return 'dropped';
    await discardStore(dir, replacing);
    return await rename(staging, dir).then(
      () => 'built' as const,
      async (error) => ((await storeIdOf(dir)) ? ('overtaken' as const) : unwritable(error)),
    );
  } finally {
    await rm(staging, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}

/** Does nothing when another process has replaced the folder since. */
export async function discardStore(dir: string, storeId: string | undefined): Promise<void> {
  if (storeId === undefined || storeId !== (await storeIdOf(dir))) return;
  try {
    const trash = await mkdtemp(`${dir}.old-`);
    await rename(dir, join(trash, 'mirror')).catch(() => {});
    await rm(trash, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    throw new TrueupError('cache', `cannot replace the damaged git cache ${dir}: ${messageOf(error)}`);
  }
}

/** Empty for a folder that is not there. */
export async function pathsIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
}

async function removeOlderThan(ms: number, paths: string[]): Promise<void> {
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > ms) await rm(path, { recursive: true, force: true }).catch(() => {});
  }
}

/** Removes the locks and half-written packs of killed processes. Gives the number of packs. */
export async function sweepStore(dir: string): Promise<number> {
  const files = (await Promise.all(['', 'refs/kept', 'objects/pack'].map((name) => pathsIn(join(dir, name))))).flat();
  const leftovers = files.filter((name) => /\.lock$|\/tmp_[^/]*$/.test(name));
  await removeOlderThan(STALE_MS, leftovers);
  return files.filter((file) => file.endsWith('.pack')).length;
}
