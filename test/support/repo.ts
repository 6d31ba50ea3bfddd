import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir, writeFiles } from './scratch.js';

/** A bare `remote` and a clone of it, `work`, on the branch main. It needs no cluster. */
export function createRepo(dir = tempDir()) {
  const [work, remote] = [join(dir, 'work'), join(dir, 'remote.git')];
  mkdirSync(work);
  const git = (...args: string[]) => execFileSync('git', args, { cwd: work, encoding: 'utf8', stdio: 'pipe' }).trim();
  git('init', '-qb', 'main', '--template=');
  git('init', '-qb', 'main', '--template=', '--bare', remote);
  git('remote', 'add', 'origin', remote);
  return {
    work,
    remote,
    git,
    /** Commits changes (see `writeFiles`) on the current branch, pushes, and gives the commit. */
    commit(files: Record<string, unknown> = {}, message = 'change'): string {
      writeFiles(work, files);
      git('add', '-A');
      git('commit', '-qm', message, '--allow-empty');
      git('push', '-q', 'origin', 'HEAD');
      return git('rev-parse', 'HEAD');
    },
    /** Catches up with what someone else pushed. */
    pull: () => git('pull', '-q', '--ff-only', 'origin', 'main'),
  };
}
