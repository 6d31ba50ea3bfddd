import { copyFile, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { TrueupError } from '../../model/problem.js';
import type { Address } from './address.js';
import { git } from './run.js';

/**
 * Git cannot fetch from a partial clone, since that would send the old files that the clone lacks. The mirror reads such
 * a clone's objects where they lie. False when the address is anything else.
 */
export async function borrowFromPartialClone(mirror: string, { transport, url }: Address): Promise<boolean> {
  if (transport !== 'file') return false;
  const found = await git(['rev-parse', '--git-common-dir'], { cwd: url }).catch(() => undefined);
  if (found === undefined) return false;
  const gitDir = resolve(url, found.trim());
  const packs = await readdir(join(gitDir, 'objects/pack')).catch(() => []);
  if (!packs.some((name) => name.endsWith('.promisor'))) return false;
  await mkdir(join(mirror, 'objects/info'), { recursive: true });
  await writeFile(join(mirror, 'objects/info/alternates'), `${join(gitDir, 'objects')}\n`);
  // It says where a shallow clone's history ends. Other clones have no such file.
  await copyFile(join(gitDir, 'shallow'), join(mirror, 'shallow')).catch(() =>
    rm(join(mirror, 'shallow'), { force: true }),
  );
  return true;
}

export function missingFromPartialClone(url: string, commit: string): TrueupError {
  const remedy = `run "git archive ${commit.slice(0, 12)} >/dev/null" there to download them, or use the address that it was cloned from`;
  return new TrueupError('git', `${url} is a partial clone that lacks files of commit ${commit}: ${remedy}`);
}
