import { createHash } from 'node:crypto';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Logger } from '../../log/logger.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { FULL_ID, listRefs } from './refs.js';
import { type Remote, remoteError, talk } from './remote.js';
import { GitFailure, git, type RunOptions, unlessRefused } from './run.js';
import { createStore, discardStore, incarnationOf, sweepStore } from './store.js';

/** A commit that must be in the mirror. */
export interface Want {
  /** It may be abbreviated. */
  commit: string;
  /** The remote ref that leads to it, when one is known. */
  name?: string;
  signal?: AbortSignal;
}

/** The objects of one remote, on disk. Names are never looked up here, so none can be stale. */
export interface Mirror {
  remote: Remote;
  dir: string;
  run(args: string[], options?: RunOptions): Promise<string>;
  /** Runs `read`. If that fails with a GitFailure, fetches the commit, or mends the mirror, and runs it again. */
  having<T>(want: Want, read: () => Promise<T>): Promise<T>;
}

export interface MirrorOptions {
  cacheDir: string;
  log: Logger;
}

const MOST_PACKS = 40;
const FETCH = [
  ...['fetch', '--progress', '--prune', '--no-prune-tags', '--no-tags', '--no-recurse-submodules'],
  ...['--no-auto-gc', '--no-write-fetch-head', '--update-shallow'],
];

function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

/** From the cheapest way to get a commit to the surest. Hashed names cannot clash as `a` and `a/b` do. */
function refspecsFor({ commit, name }: Want): string[][] {
  const keep = (source: string): string[] => [`+${source}:refs/kept/${hashOf(source)}`];
  return [
    ...(name ? [keep(name)] : []),
    ...(FULL_ID.test(commit) ? [keep(commit)] : []),
    ['+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*'],
  ];
}

export function openMirror(remote: Remote, { cacheDir, log }: MirrorOptions): Mirror {
  const { url } = remote.address;
  const dir = join(cacheDir, 'git-v1', hashOf(url));
  const oneAtATime = pLimit(1);
  const run: Mirror['run'] = (args, options) => git(args, { ...options, env: { ...options?.env, GIT_DIR: dir } });
  const succeeds = async (...args: string[]): Promise<boolean> => (await run(args).catch(unlessRefused)) !== undefined;

  async function usesSha256({ commit, signal }: Want): Promise<boolean> {
    const [id] = FULL_ID.test(commit) ? [commit] : (await listRefs(remote, false, signal)).commits.values();
    return id?.length === 64;
  }

  /** Gives whether the commit is here now, and else what the last fetch said. */
  async function download(want: Want): Promise<{ found: boolean; failure?: unknown }> {
    if (!(await incarnationOf(dir))) await createStore(dir, await usesSha256(want));
    if ((await sweepStore(dir)) > MOST_PACKS) await succeeds('gc', '--quiet');
    let failure: unknown;
    for (const refspecs of refspecsFor(want)) {
      log.debug({ url, refspecs }, 'fetching');
      failure = await talk(remote, FETCH, refspecs, { gitDir: dir, signal: want.signal }).then(
        () => undefined,
        (error) => error,
      );
      if (failure && !(failure instanceof GitFailure)) throw remoteError('fetch', remote, failure);
      // Even after a failure: another process may have held the ref, and the objects come first.
      if (await succeeds('cat-file', '-e', `${want.commit}^{commit}`)) return { found: true };
    }
    return { found: false, failure };
  }

  async function obtain<T>(want: Want, read: () => Promise<T>): Promise<T> {
    for (let rebuilds = 0; ; rebuilds++) {
      const before = await incarnationOf(dir);
      const { found, failure } = await download(want);
      let damage = failure;
      if (found) {
        try {
          return await read();
        } catch (error) {
          damage = unlessRefused(error) ?? error;
        }
      } else if (
        (await succeeds('fsck', '--connectivity-only', '--no-dangling')) &&
        (!before || before === (await incarnationOf(dir)))
      ) {
        throw failure
          ? remoteError('fetch', remote, failure)
          : new TrueupError('git-ref', `${url} has no commit ${want.commit}`);
      }
      if (rebuilds === 2)
        throw new TrueupError(
          'git',
          `cannot read commit ${want.commit} of ${url}: ${messageOf(damage ?? 'it is incomplete')}`,
        );
      log.warn({ url, dir }, 'the git cache is damaged; fetching it afresh');
      await discardStore(dir, before);
    }
  }

  async function having<T>(want: Want, read: () => Promise<T>): Promise<T> {
    const attempt = async (): Promise<[T] | undefined> =>
      (await incarnationOf(dir)) ? Promise.all([read()]).catch(unlessRefused) : undefined;
    const first = await attempt();
    if (first) return first[0];
    const queued = oneAtATime.activeCount + oneAtATime.pendingCount > 0;
    return oneAtATime(async () => {
      // Whoever was ahead may have fetched what we lack.
      const second = queued ? await attempt() : undefined;
      return second ? second[0] : obtain(want, read);
    });
  }

  return { remote, dir, run, having };
}
