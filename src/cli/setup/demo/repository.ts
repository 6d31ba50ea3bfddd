import { cp } from 'node:fs/promises';
import { devNull } from 'node:os';
import { git } from '../../../sources/git/run.js';
import { packageFile } from '../package-file.js';

// The user's hooks and signing keys have no place in the demo's commits.
const env = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'trueup demo',
  GIT_AUTHOR_EMAIL: 'demo@example.invalid',
  GIT_COMMITTER_NAME: 'trueup demo',
  GIT_COMMITTER_EMAIL: 'demo@example.invalid',
};

export async function commitAll(cwd: string, message: string): Promise<void> {
  await git(['add', '--all', '--force'], { cwd, env });
  await git(['commit', '--quiet', '--message', message], { cwd, env });
}

export async function createDemoRepository(cwd: string): Promise<void> {
  await cp(packageFile('fixtures/demo'), cwd, { recursive: true });
  await git(['init', '--quiet', '--initial-branch=main'], { cwd, env });
  await commitAll(cwd, 'Open the shop');
}
