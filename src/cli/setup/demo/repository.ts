import { cp, readFile, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { git } from '../../../sources/git/run.js';
import { packageFile } from '../package-file.js';

export const DEMO_USER = { name: 'trueup demo', email: 'demo@example.invalid' };

/** The user's hooks and signing keys have no place in the demo's commits. */
export const DEMO_GIT_ENV = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: DEMO_USER.name,
  GIT_AUTHOR_EMAIL: DEMO_USER.email,
  GIT_COMMITTER_NAME: DEMO_USER.name,
  GIT_COMMITTER_EMAIL: DEMO_USER.email,
};

export async function commitAndPush(cwd: string, message: string): Promise<void> {
  await git(['add', '--all', '--force'], { cwd });
  await git(['commit', '--quiet', '--message', message], { cwd });
  await git(['push', '--quiet', '--set-upstream', 'origin', 'main'], { cwd });
}

export async function setTag(file: string, tag: string): Promise<void> {
  await writeFile(file, (await readFile(file, 'utf8')).replace(/(image: \S+):\S+/, `$1:${tag}`));
}

export async function pull(cwd: string): Promise<void> {
  await git(['pull', '--quiet', '--ff-only'], { cwd });
}

/** A checkout, and beside it the bare remote that its config.toml names. A rollback needs one to push to. */
export async function createDemoRepository(cwd: string): Promise<void> {
  await cp(packageFile('fixtures/demo'), cwd, { recursive: true });
  await git(['init', '--quiet', '--initial-branch=main', '--bare', '../remote.git'], { cwd });
  await git(['init', '--quiet', '--initial-branch=main'], { cwd });
  await git(['remote', 'add', 'origin', '../remote.git'], { cwd });
  await commitAndPush(cwd, 'Open the shop');
}
