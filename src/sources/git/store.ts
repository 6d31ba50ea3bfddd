import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, TrueupError } from '../../model/problem.js';

// The folder of a bare repository. Processes share it without a lock: it comes and goes by rename.

const STALE_MS = 600_000;

/** Tells one incarnation of the folder from the next; undefined when there is none. */
export async function incarnationOf(dir: string): Promise<string | undefined> {
  const stats = await stat(dir).catch(() => undefined);
  return stats && `${stats.ino}:${stats.birthtimeMs}`;
}

/** Laid out by hand, since `git init` would copy in the hooks and config of the user's template. */
export async function createStore(dir: string, sha256: boolean): Promise<void> {
  if (await incarnationOf(dir)) return;
  try {
    await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(`${dir}.new-`);
    const format = sha256 ? '\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n' : '';
    await Promise.all([
      mkdir(join(draft, 'objects')),
      mkdir(join(draft, 'refs')),
      writeFile(join(draft, 'HEAD'), 'ref: refs/heads/none\n'),
      writeFile(join(draft, 'config'), `[core]\n\tbare = true\n\thooksPath = /dev/null\n${format}`),
    ]);
    await rename(draft, dir).catch(async (error) => {
      await rm(draft, { recursive: true });
      if (!(await incarnationOf(dir))) throw error;
    });
  } catch (error) {
    throw new TrueupError('cache', `cannot write to the git cache (see cache_dir): ${messageOf(error)}`);
  }
}

/** Does nothing when another process has replaced the folder since. */
export async function discardStore(dir: string, incarnation: string | undefined): Promise<void> {
  if (incarnation === undefined || incarnation !== (await incarnationOf(dir))) return;
  try {
    const bin = await mkdtemp(`${dir}.old-`);
    await rename(dir, join(bin, 'mirror')).catch(() => {});
    await rm(bin, { recursive: true, force: true, maxRetries: 3 });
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
