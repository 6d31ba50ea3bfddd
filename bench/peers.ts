import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { findProgram, pathFolders } from '../src/sandbox/install.js';
import { findControlPlane } from '../src/sandbox/programs.js';
import type { Bench } from './types.js';

/** Looks beside the API server first, where the version matches. */
export async function findPeer(name: string): Promise<string | undefined> {
  const { apiServer } = await findControlPlane({ onProgress: console.error });
  const program = findProgram(name, [dirname(apiServer), ...pathFolders(process.env)]);
  if (!program) console.error(`${name} is not on PATH, so what needs it is skipped.`);
  return program;
}

/** A PATH on which these programs note each run, or each of one subcommand, and a function that counts them so far. */
export function counting(
  bench: Bench,
  programs: Record<string, string>,
  subcommand?: string,
): { path: string; runs(): number } {
  const folder = bench.folder();
  const log = join(folder, 'runs');
  writeFileSync(log, '');
  const when = subcommand ? `[ "$1" = ${subcommand} ] && ` : '';
  for (const [name, program] of Object.entries(programs))
    writeFileSync(join(folder, name), `#!/bin/sh\n${when}printf . >> '${log}'\nexec '${program}' "$@"\n`, {
      mode: 0o755,
    });
  return { path: `${folder}${delimiter}${process.env.PATH}`, runs: () => readFileSync(log).length };
}

/** Go's own cache makes every build after the first quick. */
export function buildFlux(root: string): string | undefined {
  const go = findProgram('go', pathFolders(process.env));
  if (!go) {
    console.error("Go is not on PATH, so Flux's engine is skipped.");
    return undefined;
  }
  const program = join(root, '.cache', 'bench-flux');
  console.error("Building Flux's engine");
  const { status } = spawnSync(go, ['build', '-o', program, '.'], { cwd: join(root, 'bench/flux'), stdio: 'inherit' });
  if (status !== 0) throw new Error('bench/flux did not build; leave it out with --no-flux');
  return program;
}
