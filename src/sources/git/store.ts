import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, TrueupError } from '../../model/problem.js';

// The folder of a bare repository. Processes share it without a lock, since it is created and removed by rename.

const STALE_MS = 600_000;

/** Changes when the folder is replaced; undefined when there is none. */
export async function storeIdOf(dir: string): Promise<string | undefined> {
  const stats = await stat(dir).catch(() => undefined);
  return stats && `${stats.ino}:${stats.birthtimeMs}`;
}

/** Laid out by hand, since `git init` would copy in the hooks and config of the user's template. */
export async function createStore(dir: string, sha256: boolean): Promise<void> {
  if (await storeIdOf(dir)) return;
  try {
    await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
    const staging = await mkdtemp(`${dir}.new-`);
    const format = sha256 ? '\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n' : '';
    await Promise.all([
      mkdir(join(staging, 'objects')),
      mkdir(join(staging, 'refs')),
      writeFile(join(staging, 'HEAD'), 'ref: refs/heads/none\n'),
      writeFile(join(staging, 'config'), `[core]\n\tbare = true\n\thooksPath = /dev/null\n${format}`),
    ]);
    await rename(staging, dir).catch(async (error) => {
      await rm(staging, { recursive: true });
      if (!(await storeIdOf(dir))) throw error;
    });
  } catch (error) {
    throw new TrueupError('cache', `cannot write to the git cache (see cache_dir): ${messageOf(error)}`);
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

/** Removes the locks and half-written packs of killed processes. Gives the number of packs. */
export async function sweepStore(dir: string): Promise<number> {
  const under = async (folder: string): Promise<string[]> =>
    (await readdir(join(dir, folder)).catch(() => [])).map((name) => join(dir, folder, name));
  const files = (await Promise.all(['', 'refs/kept', 'objects/pack'].map(under))).flat();
  for (const file of files.filter((name) => /\.lock$|\/tmp_[^/]*$/.test(name))) {
    const stats = await stat(file).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > STALE_MS) await rm(file, { force: true }).catch(() => {});
  }
  return files.filter((file) => file.endsWith('.pack')).length;
}
