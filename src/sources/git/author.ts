import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, TrueupError } from '../../model/problem.js';
import { pathspecs } from './history.js';
import { whoAmI } from './identity.js';
import type { Mirror } from './mirror.js';
import { checkRefName, listRefs } from './refs.js';
import { remoteError, runWithAccess } from './remote.js';
import type { Resolver } from './resolver.js';
import { GitFailure, unlessRefused } from './run.js';
import type { Author, FileChange, PushOptions } from './types.js';

const HEADS = 'refs/heads/';

/** Records for `update-index --index-info`, in which mode 0 removes a path. */
async function indexRecords(mirror: Mirror, parent: string, changes: readonly FileChange[]): Promise<string> {
  const entries = async (commit: string, path: string): Promise<string[]> =>
    (await mirror.run(['ls-tree', '-r', '-z', '--full-tree', commit, ...pathspecs([path])])).split('\0').slice(0, -1);
  const records: string[] = [];
  for (const change of changes) {
    const present = await entries(parent, change.path);
    if ('from' in change) {
      const earlier = await entries(change.from, change.path);
      // A push sends every file that the parent does not have.
      const blobs = earlier.flatMap((entry) =>
        present.includes(entry) ? [] : (/^\d+ blob (\w+)/.exec(entry)?.[1] ?? []),
      );
      await mirror.fetchBlobs({ commit: parent }, blobs);
      records.push(...present.map((entry) => entry.replace(/^\d+/, '0')), ...earlier);
      continue;
    }
    const mode = /^100\d+/.exec(present[0] ?? '')?.[0];
    if (!mode) {
      const why = 'it is in a submodule, or is not a regular file';
      throw new TrueupError('git-commit', `cannot commit a change to ${change.path}: ${why}`, change.path);
    }
    const id = await mirror.run(['hash-object', '-w', '--no-filters', '--stdin'], { input: change.bytes });
    records.push(`${mode} ${id.trim()}\t${change.path}`);
  }
  return records.map((record) => `${record}\0`).join('');
}

async function writeTree(mirror: Mirror, parent: string, changes: readonly FileChange[]): Promise<string> {
  const env = { GIT_INDEX_FILE: join(mirror.dir, `tmp_index-${randomUUID()}`) };
  try {
    await mirror.run(['read-tree', parent], { env });
    await mirror.run(['update-index', '-z', '--index-info'], {
      env,
      input: await indexRecords(mirror, parent, changes),
    });
    return (await mirror.run(['write-tree', '--missing-ok'], { env })).trim();
  } finally {
    await rm(env.GIT_INDEX_FILE, { force: true });
  }
}

async function commit(
  mirror: Mirror,
  parent: string,
  changes: readonly FileChange[],
  message: string,
  by?: { name: string; email: string },
): Promise<string> {
  const tree = await writeTree(mirror, parent, changes);
  const [author, committer] = await Promise.all([by ?? whoAmI('AUTHOR'), whoAmI('COMMITTER')]);
  const env = {
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    GIT_COMMITTER_NAME: committer.name,
    GIT_COMMITTER_EMAIL: committer.email,
  };
  // commit-tree does not read this setting itself.
  const signs = (await mirror.run(['config', '--bool', 'commit.gpgSign']).catch(unlessRefused))?.trim() === 'true';
  const args = ['commit-tree', ...(signs ? ['-S'] : []), '-p', parent, tree];
  return (await mirror.run(args, { env, input: message, config: [['i18n.commitEncoding', 'UTF-8']] })).trim();
}

async function push(
  mirror: Mirror,
  commit: string,
  branch: string,
  { signal, dryRun }: PushOptions = {},
): Promise<boolean> {
  checkRefName(branch);
  const { remote } = mirror;
  const ref = HEADS + branch;
  const parent = async (): Promise<string> => (await mirror.run(['rev-parse', `${commit}^@`])).trim();
  // Git sends all that it cannot tell that the remote has. If the parent is no tip there, that could be files which we lack.
  if (await mirror.isPartial()) {
    const tips = [...(await listRefs(remote, false, signal)).commits.values()];
    if (!tips.includes(await parent())) await mirror.fetchTips(signal);
  }
  try {
    const command = ['push', '--porcelain', '--progress', '--no-follow-tags', '--recurse-submodules=no'];
    const args = [...command, ...(dryRun ? ['--dry-run'] : []), '--', remote.address.url, `${commit}:${ref}`];
    await runWithAccess(remote, args, { gitDir: mirror.dir, signal });
    return true;
  } catch (error) {
    const failure = error instanceof GitFailure ? error : undefined;
    if (failure?.reason === 'not-fast-forward') return false;
    // In --porcelain output, "!" marks a ref that the remote refused.
    const refusal = failure && /^!\t.*\t(.*)/m.exec(failure.stdout)?.[1];
    // Look at the branch itself: the push may have landed with its reply lost, or lost a race in the server's own words.
    const now = await listRefs(remote, false, signal).then(
      (refs) => refs.commits.get(ref),
      () => undefined,
    );
    if (now === commit) return true;
    if (refusal && now && now !== (await parent())) return false;
    if (failure?.reason === 'branch-checked-out') {
      const { url } = remote.address;
      const advice = 'run "git config receive.denyCurrentBranch updateInstead" there, or use --push-branch';
      throw new TrueupError(
        'git-checked-out',
        `${branch} is checked out in ${url}, so git takes no push to it: ${advice}`,
      );
    }
    if (!refusal) throw remoteError('push to', remote, error);
    throw new TrueupError(
      'git-push',
      `${remote.address.url} refused the push to ${branch}: ${refusal}; ${messageOf(error)}`,
    );
  }
}

export function authorOf(mirror: Mirror, resolver: Resolver, ownRef: string): Author {
  return {
    async branch(ref = ownRef) {
      const tip = /[~^]/.test(ref) ? undefined : await resolver.tip(ref);
      return tip?.name.startsWith(HEADS) ? { name: tip.name.slice(HEADS.length), commit: tip.commit } : undefined;
    },
    commit: (...args) => commit(mirror, ...args),
    push: (...args) => push(mirror, ...args),
  };
}
