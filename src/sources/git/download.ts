// The git commands that fill a store.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../log/logger.js';
import type { GitConfig } from './environment.js';
import { borrowFromPartialClone } from './partial-clone.js';
import { FULL_ID } from './refs.js';
import { type Remote, remoteError, runWithAccess } from './remote.js';
import { GitFailure, git, type RunOptions, unlessRefused } from './run.js';
import { isBeingDeepened, isPartial, isShallow } from './store.js';

/** A commit that must be in the mirror. */
export interface CommitRequest {
  /** It may be abbreviated. */
  commit: string;
  /** The remote ref that leads to it, when one is known. */
  name?: string;
  signal?: AbortSignal;
}

/** If the commit was not fetched, `failure` is why the last try failed. It may have been borrowed all the same. */
export interface Download {
  found: boolean;
  failure?: GitFailure;
}

const FETCH = [
  'fetch',
  '--progress',
  '--no-prune-tags',
  '--no-tags',
  '--no-recurse-submodules',
  '--no-auto-gc',
  '--no-write-fetch-head',
];
const ALL_REFS = ['+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*'];
/** As `--unshallow`, but no error when another process has just done it. */
const ALL_HISTORY = '--depth=2147483647';
const NO_BLOBS = '--filter=blob:none';
const LOCK_POLL_MS = 200;

/**
 * The store's own config names no promisor remote, so an ordinary command reports a missing file. With one, git would
 * fetch it unasked: one file at a time, and without our credentials.
 */
const PROMISOR = 'trueup';
const PROMISOR_CONFIG: GitConfig = [
  [`remote.${PROMISOR}.promisor`, 'true'],
  [`remote.${PROMISOR}.partialCloneFilter`, 'blob:none'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
];

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

/** One store, and the remote that fills it. */
export class Downloader {
  constructor(
    private readonly remote: Remote,
    private readonly dir: string,
    private readonly log: Logger,
  ) {}

  /** For a command that walks all objects. It connects to nothing, and takes no offence at what a partial store lacks. */
  async succeeds(...args: string[]): Promise<boolean> {
    const config = (await isPartial(this.dir)) ? PROMISOR_CONFIG : [];
    const env = { GIT_DIR: this.dir, GIT_ALLOW_PROTOCOL: '' };
    return (await git(args, { env, config }).catch(unlessRefused)) !== undefined;
  }

  /** Runs a command in a partial store, and lets git fetch the files that it misses. */
  runFetching(args: string[], { config = [], ...options }: RunOptions = {}): Promise<string> {
    const url: GitConfig = [[`remote.${PROMISOR}.url`, this.remote.address.url]];
    return runWithAccess(this.remote, args, {
      ...options,
      gitDir: this.dir,
      config: [...PROMISOR_CONFIG, ...url, ...config],
    });
  }

  /** Asks for its ref, then for its id, and then for all that the remote has. `depth` limits the first two. */
  async commit({ commit, name, signal }: CommitRequest, depth?: number): Promise<Download> {
    const limit = depth ? [`--depth=${depth}`] : [];
    // Local ref names are hashed, since git cannot store both `a` and `a/b`.
    const one = (source: string) => () => this.fetch(limit, [`+${source}:refs/kept/${hashOf(source)}`], signal);
    const tries = [...(name ? [one(name)] : []), ...(FULL_ID.test(commit) ? [one(commit)] : [])];
    const isThere = async (): Promise<boolean> =>
      (await git(['cat-file', '-t', `${commit}^{commit}`], { env: { GIT_DIR: this.dir } }).catch(unlessRefused)) !==
      undefined;
    let failure: GitFailure | undefined;
    for (const attempt of [...tries, () => this.fetchHistory(signal)]) {
      failure = await attempt();
      // Check even after a failure: git stores the objects before it updates the ref, which another process may have locked.
      if (await isThere()) return { found: true };
    }
    return { found: !!failure && (await this.borrow()) && (await isThere()), failure };
  }

  /** Every branch and tag, back to the first commit. */
  async history(signal?: AbortSignal): Promise<void> {
    const failure = await this.fetchHistory(signal);
    if (failure && (await isShallow(this.dir)) && !(await this.borrow()))
      throw remoteError('fetch the history of', this.remote, failure);
  }

  /** The newest commit of every branch and tag. */
  tips(signal?: AbortSignal): Promise<GitFailure | undefined> {
    return this.fetch([], ALL_REFS, signal);
  }

  /** In one request. */
  blobs(ids: string[]): Promise<GitFailure | undefined> {
    this.log.debug({ url: this.remote.address.url, files: ids.length }, 'fetching');
    // The server would take the commits that we have for proof that we have their files.
    const config: GitConfig = [['fetch.negotiationAlgorithm', 'noop']];
    const args = [...FETCH, NO_BLOBS, '--stdin', PROMISOR];
    return this.refusalOf(this.runFetching(args, { config, input: `${ids.join('\n')}\n` }));
  }

  /** Git lets one process at a time deepen a store, and fails the others. */
  private async fetchHistory(signal?: AbortSignal): Promise<GitFailure | undefined> {
    if (!(await isShallow(this.dir))) return this.tips(signal);
    if (!(await this.fetch([ALL_HISTORY], ALL_REFS, signal))) return undefined;
    const deadline = performance.now() + this.remote.timeoutMs;
    while ((await isBeingDeepened(this.dir)) && performance.now() < deadline && !signal?.aborted)
      await sleep(LOCK_POLL_MS);
    return this.fetch((await isShallow(this.dir)) ? [ALL_HISTORY] : [], ALL_REFS, signal);
  }

  private async fetch(flags: string[], refspecs: string[], signal?: AbortSignal): Promise<GitFailure | undefined> {
    const { remote, dir } = this;
    this.log.debug({ url: remote.address.url, refspecs }, 'fetching');
    const args = [...FETCH, '--prune', '--update-shallow', ...flags];
    return this.refusalOf(
      (await isPartial(dir))
        ? this.runFetching([...args, NO_BLOBS, '--', PROMISOR, ...refspecs], { signal })
        : runWithAccess(remote, [...args, '--', remote.address.url, ...refspecs], { gitDir: dir, signal }),
    );
  }

  /** A timeout or an interruption is thrown, since another way of asking would fare no better. */
  private refusalOf(fetching: Promise<string>): Promise<GitFailure | undefined> {
    return fetching.then(
      () => undefined,
      (error) => (error instanceof GitFailure ? error : Promise.reject(remoteError('fetch', this.remote, error))),
    );
  }

  private async borrow(): Promise<boolean> {
    return !(await isPartial(this.dir)) && borrowFromPartialClone(this.dir, this.remote.address);
  }
}
