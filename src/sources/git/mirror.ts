import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Logger } from '../../log/logger.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { FetchError, FILES_UNAVAILABLE } from '../fetcher.js';
import { type CommitRequest, type Download, Downloader, hashOf } from './download.js';
import { missingFromPartialClone } from './partial-clone.js';
import { FULL_ID, listRefs } from './refs.js';
import { type Remote, remoteError } from './remote.js';
import { GitFailure, git, LOCAL_IDLE_MS, type RunOptions, unlessRefused } from './run.js';
import { buildStore, discardStore, isPartial, isShallow, markPartial, storeIdOf, sweepStore } from './store.js';

export interface MirrorOptions {
  cacheDir: string;
  log: Logger;
  /** How many commits a new mirror starts with. */
  depth?: number;
}

const MAX_PACKS = 40;
/** Without their files these cost little, and they answer most questions of ancestry. */
const DEPTH = 500;

export function mirrorDir(cacheDir: string, url: string): string {
  return join(cacheDir, 'git-v1', hashOf(url));
}

/**
 * A bare repository that caches one remote's objects. Refs are always resolved on the remote, so none can be stale.
 * It starts shallow, and where the server allows it also partial: with commits and trees, and no files.
 */
export class Mirror {
  readonly dir: string;
  private readonly downloader: Downloader;
  private readonly oneAtATime = pLimit(1);
  private deepening?: { storeId?: string; done: Promise<void> };
  /** A commit that even a whole download did not bring. It is not worth a second one. */
  private lostCommit?: string;

  constructor(
    readonly remote: Remote,
    private readonly options: MirrorOptions,
  ) {
    this.dir = mirrorDir(options.cacheDir, remote.address.url);
    this.downloader = new Downloader(remote, this.dir, options.log);
  }

  /** Fetches nothing. */
  run(args: string[], options?: RunOptions): Promise<string> {
    return git(args, { ...options, env: { ...options?.env, GIT_DIR: this.dir } });
  }

  /** For a command that finds out as it goes which files it needs. Fetch those that are known beforehand, in one batch. */
  async runFetching(args: string[], input?: string): Promise<string> {
    if (!(await this.isPartial())) return this.run(args, { input });
    return this.downloader
      .runFetching(args, { input, idleMs: LOCAL_IDLE_MS })
      .catch((error) => Promise.reject(remoteError('fetch files of', this.remote, error)));
  }

  isPartial(): Promise<boolean> {
    return isPartial(this.dir);
  }

  isShallow(): Promise<boolean> {
    return isShallow(this.dir);
  }

  /** Runs `read`. If that fails with a GitFailure, fetches the commit, or rebuilds the mirror, and runs it again. */
  async withCommit<T>(request: CommitRequest, read: () => Promise<T>): Promise<T> {
    const attempt = async (): Promise<[T] | undefined> =>
      (await storeIdOf(this.dir)) ? Promise.all([read()]).catch(unlessRefused) : undefined;
    const first = await attempt();
    if (first) return first[0];
    const queued = this.oneAtATime.activeCount + this.oneAtATime.pendingCount > 0;
    return this.oneAtATime(async () => {
      // A call that was ahead in the queue may have fetched the commit.
      const second = queued ? await attempt() : undefined;
      return second ? second[0] : this.fetchAndRead(request, read);
    });
  }

  /** Fetches the rest of the history, if there is more. */
  async deepen(signal?: AbortSignal): Promise<void> {
    if (!(await this.isShallow())) return;
    const storeId = await storeIdOf(this.dir);
    // The mirror of a shallow clone stays shallow, and is not asked again.
    if (!this.deepening || this.deepening.storeId !== storeId) {
      this.deepening = { storeId, done: sweepStore(this.dir).then(() => this.downloader.history(signal)) };
      this.deepening.done.catch(() => {
        this.deepening = undefined;
      });
    }
    await this.deepening.done;
  }

  /** Tells git what the remote has, which it needs to know before a push. */
  async fetchTips(signal?: AbortSignal): Promise<void> {
    await this.downloader.tips(signal);
  }

  /** The sizes of those of the blobs that the mirror has. */
  async sizesOf(ids: Iterable<string>): Promise<Map<string, number>> {
    const input = [...new Set(ids)].map((id) => `${id}\n`).join('');
    const text = input && (await this.run(['cat-file', '--batch-check', '--buffer'], { input }));
    return new Map([...text.matchAll(/^(\w+) blob (\d+)$/gm)].map(([, id = '', size]) => [id, Number(size)]));
  }

  /** Fetches, in one request, those that the mirror lacks of some blobs of a commit or its ancestors. Gives the size of each. */
  async fetchBlobs(request: CommitRequest, ids: string[]): Promise<Map<string, number>> {
    let sizes = await this.sizesOf(ids);
    const missing = [...new Set(ids)].filter((id) => !sizes.has(id));
    if (missing.length > 0 && (await this.isPartial())) {
      await this.downloadBlobs(request, missing).catch((error) => {
        const isOurs = error instanceof TrueupError && error.code !== 'interrupted';
        throw isOurs ? new FetchError(FILES_UNAVAILABLE, error.message) : error;
      });
      sizes = await this.sizesOf(ids);
    }
    const lost = missing.find((id) => !sizes.has(id));
    if (lost) throw new GitFailure(1, `blob ${lost} is missing from the cache`, '');
    return sizes;
  }

  /** A server may filter and yet refuse to send single files, as in the oldest protocol. It gets a whole mirror. */
  private async downloadBlobs(request: CommitRequest, ids: string[]): Promise<void> {
    const storeId = await storeIdOf(this.dir);
    let failure = await this.downloader.blobs(ids);
    if (failure && !failure.reason) failure = await this.downloader.blobs(ids);
    if (!failure || storeId !== (await storeIdOf(this.dir))) return;
    if (!failure.reason && request.commit !== this.lostCommit) {
      const whole = await this.build(request, 'whole', storeId);
      if (whole.found) return;
      if (!whole.failure) this.lostCommit = request.commit;
    }
    throw remoteError(`fetch files of commit ${request.commit.slice(0, 12)} from`, this.remote, failure);
  }

  /** Fills a new store, which then takes the place of `replacing`, or of nothing. */
  private async build(request: CommitRequest, kind: 'lean' | 'whole', replacing?: string): Promise<Download> {
    const { remote, options } = this;
    const { commit, signal } = request;
    const [someId] = FULL_ID.test(commit) ? [commit] : (await listRefs(remote, false, signal)).commits.values();
    let result: Download = { found: false };
    const fill = async (dir: string): Promise<boolean> => {
      await markPartial(dir, kind === 'lean');
      const depth = kind === 'lean' ? (options.depth ?? DEPTH) : undefined;
      result = await new Downloader(remote, dir, options.log).commit(request, depth);
      // A server that has no filters sends the files regardless.
      if (kind === 'lean' && !result.failure && (await hasEveryFile(dir))) await markPartial(dir, false);
      return result.found || !(result.failure || replacing);
    };
    const outcome = await buildStore(this.dir, { sha256: someId?.length === 64, replacing }, fill);
    return outcome === 'overtaken' ? this.downloader.commit(request) : result;
  }

  private async download(request: CommitRequest): Promise<Download> {
    const storeId = await storeIdOf(this.dir);
    if ((await sweepStore(this.dir)) > MAX_PACKS) await this.downloader.succeeds('gc', '--quiet');
    const isLean = !storeId || (await this.isPartial());
    const result = await (storeId ? this.downloader.commit(request) : this.build(request, 'lean'));
    // Some servers refuse a filter or a depth, where most pass over it.
    const mayBeRefused = isLean && !result.found && result.failure && !result.failure.reason;
    return mayBeRefused && (await this.isSound(storeId)) ? this.build(request, 'whole', storeId) : result;
  }

  /** False also when the store that was there has been replaced meanwhile. */
  private async isSound(before: string | undefined): Promise<boolean> {
    if (!before) return true;
    const isConnected = await this.downloader.succeeds('fsck', '--connectivity-only', '--no-dangling');
    return isConnected && before === (await storeIdOf(this.dir));
  }

  private async fetchAndRead<T>(request: CommitRequest, read: () => Promise<T>): Promise<T> {
    const { remote, dir } = this;
    const { url } = remote.address;
    for (let rebuilds = 0; ; rebuilds++) {
      const before = await storeIdOf(dir);
      const { found, failure } = await this.download(request);
      let damage: unknown = failure;
      if (found) {
        try {
          return await read();
        } catch (error) {
          damage = unlessRefused(error) ?? error;
          // The fetch failed and the commit is there, so it was borrowed.
          if (failure) throw missingFromPartialClone(url, request.commit);
        }
      } else if (await this.isSound(before)) {
        throw failure
          ? remoteError('fetch', remote, failure)
          : new TrueupError('git-ref', `${url} has no commit ${request.commit}`);
      }
      if (rebuilds === 2)
        throw new TrueupError(
          'git',
          `cannot read commit ${request.commit} of ${url}: ${messageOf(damage ?? 'it is incomplete')}`,
        );
      this.options.log.warn({ url, dir }, 'the git cache is damaged; fetching it afresh');
      await discardStore(dir, before);
    }
  }
}

async function hasEveryFile(dir: string): Promise<boolean> {
  const walk = git(['rev-list', '--objects', '--all', '--count'], { env: { GIT_DIR: dir } });
  return (await walk.catch(unlessRefused)) !== undefined;
}
