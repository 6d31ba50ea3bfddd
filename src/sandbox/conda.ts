import { basename } from 'node:path';
import { findProgram, type InstallOptions, installAt, pathFolders, runInstaller } from './install.js';

export function findConda(env: NodeJS.ProcessEnv): string | undefined {
  return ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, pathFolders(env))).find(Boolean);
}

/** The programs end up in `prefix/bin`. */
export async function installFromConda(
  conda: string,
  packages: string[],
  prefix: string,
  options: InstallOptions,
): Promise<void> {
  options.onProgress?.(`Installing ${packages.join(', ')} from conda-forge with ${basename(conda)} into ${prefix}`);
  const started = Date.now();
  const ticker = setInterval(
    () => options.onProgress?.(`Still installing (${Math.round((Date.now() - started) / 1000)} s)`),
    15_000,
  );
  const create = ['create', '--quiet', '--yes', '--override-channels', '--channel', 'conda-forge', '--prefix'];
  try {
    await installAt(prefix, (folder) => runInstaller(conda, [...create, folder, ...packages], options));
  } finally {
    clearInterval(ticker);
  }
}
