import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { findConda, installFromConda } from '../../../src/sandbox/conda.js';
import { findProgram, pathFolders } from '../../../src/sandbox/install.js';
import { findControlPlane, programCache } from '../../../src/sandbox/programs.js';

/** Programs that tests run, and their conda-forge packages. */
const TOOLS = {
  kubectl: 'kubernetes-client=1.34.3',
  kustomize: 'kustomize',
  helm: 'kubernetes-helm',
  sops: 'go-sops',
  'age-keygen': 'age',
  flux: 'flux',
  cosign: 'cosign>=3',
  actionlint: 'actionlint',
};

/** Puts every program on PATH, which the workers inherit, installing what is missing. */
export default async function setup() {
  const { env } = process;
  const onProgress = (text) => console.error(text);
  // When it cannot install them it says so, and the tests that need none of them still run.
  spawnSync('.ci/system-packages', { stdio: 'inherit' });
  const { etcd, apiServer } = await findControlPlane({ onProgress });
  const prefix = join(programCache(env), 'test-tools');
  env.PATH = [...new Set([join(prefix, 'bin'), dirname(etcd), dirname(apiServer), ...pathFolders(env)])].join(
    delimiter,
  );

  const missing = Object.keys(TOOLS).filter((name) => !findProgram(name, pathFolders(env)));
  if (missing.length > 0) {
    const conda = findConda(env);
    if (conda) await installFromConda(conda, Object.values(TOOLS), prefix, { onProgress });
    else onProgress(`Tests that need ${missing.join(', ')} will fail: put them, or micromamba, on PATH.`);
  }

  /** The folder of a program that is installed by itself. */
  async function apart(folder: string, program: string, ...packages: string[]) {
    const home = join(programCache(env), folder);
    const conda = findProgram(program, [join(home, 'bin')]) ? undefined : findConda(env);
    if (conda) await installFromConda(conda, packages, home, { onProgress });
    return join(home, 'bin');
  }

  // The `helm` above is the newest. Helm 3, and the Python that has Jinja2 and PyYAML, are on no PATH.
  env.TRUEUP_TEST_HELM_3 ??= await apart('helm-3', 'helm', 'kubernetes-helm=3.19');
  env.TRUEUP_TEST_JINJA2 ??= await apart('jinja2-pyyaml', 'python3', 'python=3.12', 'jinja2=3.1', 'pyyaml=6.0');
  if (!findProgram('vault', pathFolders(env))) env.PATH += delimiter + (await apart('vault', 'vault', 'vault'));
  if (!['argocd', 'redis-server'].every((name) => findProgram(name, pathFolders(env))))
    env.PATH += delimiter + (await apart('argocd', 'argocd', 'argocd-cli=3.4', 'redis-server'));

  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'trueup-test-')));
  env.TRUEUP_TEST_SCRATCH = scratch;
  // It takes many seconds, and vitest must go on hearing from the workers that it is ending.
  return () => rm(scratch, { recursive: true, force: true, maxRetries: 3 });
}
