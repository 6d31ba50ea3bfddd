import { createHash } from 'node:crypto';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Logger } from '../../log/logger.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { borrowFromPartialClone, missingFromPartialClone } from './partial-clone.js';
import { FULL_ID, listRefs } from './refs.js';
import { type Remote, remoteError, runOnRemote } from './remote.js';
import { GitFailure, git, type RunOptions, unlessRefused } from './run.js';
import { createStore, discardStore, storeIdOf, sweepStore } from './store.js';

/** A commit that must be in the mirror. */
export interface CommitRequest {
  /** It may be abbreviated. */
  commit: string;
  /** The remote ref that leads to it, when one is known. */
  name?: string;
  signal?: AbortSignal;
}

/** A bare repository that caches one remote's objects. Refs are always resolved on the remote, so none can be stale. */
export interface Mirror {
  remote: Remote;
  dir: string;
  run(args: string[], options?: RunOptions): Promise<string>;
  /** Runs `read`. If that fails with a GitFailure, fetches the commit, or rebuilds the mirror, and runs it again. */
  withCommit<T>(request: CommitRequest, read: () => Promise<T>): Promise<T>;
}

export interface MirrorOptions {
  cacheDir: string;
  log: Logger;
}

const MAX_PACKS = 40;
const FETCH = [
  ...['fetch', '--progress', '--prune', '--no-prune-tags', '--no-tags', '--no-recurse-submodules'],
  ...['--no-auto-gc', '--no-write-fetch-head', '--update-shallow'],
];

function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

/** The refspecs to try, cheapest first. Local ref names are hashed, since git cannot store both `a` and `a/b`. */
function refspecsFor({ commit, name }: CommitRequest): string[][] {
  const keep = (source: string): string[] => [`+${source}:refs/kept/${hashOf(source)}`];
  return [
    ...(name ? [keep(name)] : []),
    ...(FULL_ID.test(commit) ? [keep(commit)] : []),
    ['+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*'],
  ];
}

export function mirrorDir(cacheDir: string, url: string): string {
  return join(cacheDir, 'git-v1', hashOf(url));
}

export function openMirror(remote: Remote, { cacheDir, log }: MirrorOptions): Mirror {
  const { url } = remote.address;
  const dir = mirrorDir(cacheDir, url);
  const oneAtATime = pLimit(1);
  const run: Mirror['run'] = (args, options) => git(args, { ...options, env: { ...options?.env, GIT_DIR: dir } });
  const succeeds = async (...args: string[]): Promise<boolean> => (await run(args).catch(unlessRefused)) !== undefined;

  async function usesSha256({ commit, signal }: CommitRequest): Promise<boolean> {
    const [id] = FULL_ID.test(commit) ? [commit] : (await listRefs(remote, false, signal)).commits.values();
    return id?.length === 64;
  }

  /** Fetches until the commit is in the mirror. If it never is, `failure` is the last fetch's error. */
  async function download(request: CommitRequest): Promise<{ found: boolean; failure?: unknown }> {
    if (!(await storeIdOf(dir))) await createStore(dir, await usesSha256(request));
    if ((await sweepStore(dir)) > MAX_PACKS) await succeeds('gc', '--quiet');
    let failure: unknown;
    for (const refspecs of refspecsFor(request)) {
      log.debug({ url, refspecs }, 'fetching');
      failure = await runOnRemote(remote, FETCH, refspecs, { gitDir: dir, signal: request.signal }).then(
        () => undefined,
        (error) => error,
      );
      if (failure && !(failure instanceof GitFailure)) throw remoteError('fetch', remote, failure);
      // Check even after a failure: git stores the objects before it updates the ref, which another process may have locked.
      if (await succeeds('cat-file', '-e', `${request.commit}^{commit}`)) return { found: true };
    }
    const borrowed = failure && (await borrowFromPartialClone(dir, remote.address));
    return { found: !!borrowed && (await succeeds('cat-file', '-e', `${request.commit}^{commit}`)), failure };
  }

  async function fetchAndRead<T>(request: CommitRequest, read: () => Promise<T>): Promise<T> {
    for (let rebuilds = 0; ; rebuilds++) {
      const before = await storeIdOf(dir);
      const { found, failure } = await download(request);
      let damage = failure;
      if (found) {
        try {
          return await read();
        } catch (error) {
          damage = unlessRefused(error) ?? error;
          // The fetch failed and the commit is there, so it was borrowed.
          if (failure) throw missingFromPartialClone(url, request.commit);
        }
      } else if (
        (await succeeds('fsck', '--connectivity-only', '--no-dangling')) &&
        (!before || before === (await storeIdOf(dir)))
      ) {
        throw failure
          ? remoteError('fetch', remote, failure)
          : new TrueupError('git-ref', `${url} has no commit ${request.commit}`);
      }
      if (rebuilds === 2)
        throw new TrueupError(
          'git',
          `cannot read commit ${request.commit} of ${url}: ${messageOf(damage ?? 'it is incomplete')}`,
        );
      log.warn({ url, dir }, 'the git cache is damaged; fetching it afresh');
      await discardStore(dir, before);
    }
  }

  async function withCommit<T>(request: CommitRequest, read: () => Promise<T>): Promise<T> {
    const attempt = async (): Promise<[T] | undefined> =>
      (await storeIdOf(dir)) ? Promise.all([read()]).catch(unlessRefused) : undefined;
    const first = await attempt();
    if (first) return first[0];
    const queued = oneAtATime.activeCount + oneAtATime.pendingCount > 0;
    return oneAtATime(async () => {
      // A call that was ahead in the queue may have fetched the commit.
      const second = queued ? await attempt() : undefined;
      return second ? second[0] : fetchAndRead(request, read);
    });
  }

  return { remote, dir, run, withCommit };
}
