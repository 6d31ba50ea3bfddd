import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, renameSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { basename, delimiter, dirname, join, resolve } from 'node:path';

export interface InstallOptions {
  onProgress?(text: string): void;
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
}

export function pathFolders(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? '').split(delimiter);
}

export function findProgram(name: string, folders: string[]): string | undefined {
  return folders
    .filter(Boolean)
    .map((folder) => resolve(folder, name))
    .find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Has `fill` make a new folder, then moves it into place, so that nobody ever sees half an installation. */
export async function installAt(prefix: string, fill: (folder: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(prefix), { recursive: true });
  const scratch = await mkdtemp(`${prefix}.partial-`);
  const folder = join(scratch, 'new');
  try {
    await fill(folder);
    const names = await readdir(join(folder, 'bin'));
    // A rename replaces no folder that has files, so of several processes only one succeeds.
    await rename(folder, prefix).catch((error: unknown) => {
      if (!existsSync(prefix)) throw error;
      // Another process was quicker, and may be running its copy.
      if (names.every((name) => isProgram(join(prefix, 'bin', name)))) return;
      // A broken or older installation gives way. No wait may come between the look and the swap.
      renameSync(prefix, join(scratch, 'old'));
      renameSync(folder, prefix);
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export function runInstaller(program: string, args: string[], { env, signal }: InstallOptions): Promise<void> {
  return new Promise((done, fail) => {
    execFile(program, args, { env, signal, maxBuffer: 64 << 20 }, (error, _stdout, stderr) => {
      if (!error) return done();
      fail(new Error(`${basename(program)} failed: ${stderr.trim().split('\n').slice(-3).join(' ') || error.message}`));
    });
  });
}
