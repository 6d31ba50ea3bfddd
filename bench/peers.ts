import { spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { findProgram, pathFolders } from '../src/sandbox/install.js';
import { findControlPlane } from '../src/sandbox/programs.js';

export async function findKubectl(): Promise<string | undefined> {
  const { apiServer } = await findControlPlane({ onProgress: console.error });
  const kubectl = findProgram('kubectl', [dirname(apiServer), ...pathFolders(process.env)]);
  if (!kubectl) console.error('kubectl is not on PATH, so it is skipped.');
  return kubectl;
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
