// The one place that fetches what files name.
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { parseRemoteAddress, type RemoteAddress } from '../config/address.js';
import type { Settings, SourceSettings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import { once } from '../model/memo.js';
import type { Pin } from '../model/pin.js';
import { TrueupError } from '../model/problem.js';
import { ScratchFolders } from '../programs/scratch.js';
import {
  type Asker,
  FetchError,
  type Fetcher,
  type FetchRequest,
  type GitRequest,
  type PinnedTree,
} from './fetcher.js';
import { FULL_ID } from './git/refs.js';
import type { Repository } from './git/types.js';
import { treeOfFiles } from './mount.js';
import type { FetchContext } from './remotes/context.js';
import { openStore, type Store } from './store.js';
import { sizesOf, type Tree } from './tree.js';

/** The sources of config.toml, as one pass reads them. */
export interface PassSources {
  /** With `--ref` or `--worktree` in place of the ref. */
  tree(source: string, ref?: string): Promise<Tree>;
  /** Fetched once this pass. */
  repository(source: string): Promise<Repository>;
}

interface PassOptions {
  /** Without them, an alias is an address like any other. */
  sources?: PassSources;
  signal?: AbortSignal;
}

/** Long enough for the apps of a pass to share a failure, and short enough for the daemon's retry to ask again. */
const FAILURE_KEPT_MS = 3000;
const MAX_UNPACKED_BYTES = 64 * 2 ** 20;
const LOG_PROGRESS_MS = 10_000;

/** A repository is the same over https and ssh, and with `.git` or without. */
function isSameRepository(a: RemoteAddress | undefined, b: RemoteAddress | undefined): boolean {
  if (!a || !b || [a.scheme, b.scheme].includes('oci')) return false;
  const nameOf = ({ host, steps }: RemoteAddress): string =>
    [a.scheme === b.scheme ? host : host.replace(/:\d+$/, ''), ...steps].join('/').replace(/\.git$/, '');
  return nameOf(a) === nameOf(b);
}

/** A name whose range has changed since still gets its pin, as long as there is only one. */
function earlierPin(pins: Pin[] = [], { kind, name, ref }: Pick<Pin, 'kind' | 'name' | 'ref'>): Pin | undefined {
  const named = pins.filter((pin) => pin.kind === kind && pin.name === name);
  return named.find((pin) => pin.ref === ref) ?? (kind !== 'git' && named.length === 1 ? named[0] : undefined);
}

function oncePerPass(): FetchContext['once'] {
  const results = new Map<string, { result: Promise<unknown>; failedAt?: number }>();
  return <T>(parts: unknown[], make: () => Promise<T>): Promise<T> => {
    const key = JSON.stringify(parts);
    const known = results.get(key);
    if (known && performance.now() - (known.failedAt ?? Number.POSITIVE_INFINITY) < FAILURE_KEPT_MS)
      return known.result as Promise<T>;
    const entry: { result: Promise<T>; failedAt?: number } = { result: make() };
    entry.result.catch(() => {
      entry.failedAt = performance.now();
    });
    results.set(key, entry);
    return entry.result;
  };
}

/** A session has one. It owns the download cache, the unpacked archives, the registries' tokens and the mirrors of named repositories. */
export class Remotes {
  private readonly store: Store;
  private readonly tokens = new Map<string, string>();
  /** The most recently used, oldest first. */
  private readonly trees = new Map<string, { tree: Promise<Tree>; bytes: number }>();

  /** Most commands fetch nothing, and load none of this. */
  private readonly kinds = once(async () => {
    const kinds = await import('./kinds.js');
    const { cacheDir, cacheLimitBytes } = this.settings;
    const options = { cacheDir, cacheLimitBytes, log: this.log, scratch: new ScratchFolders() };
    return { ...kinds, http: new kinds.HttpClient(), repositories: new kinds.NamedRepositories(options) };
  });

  constructor(
    private readonly settings: Pick<Settings, 'cacheDir' | 'cacheLimitBytes' | 'remotes' | 'sources'>,
    private readonly log: Logger,
  ) {
    this.store = openStore(join(settings.cacheDir, 'downloads'), settings.cacheLimitBytes);
  }

  /** A fetcher that resolves each moving name once. */
  forPass({ sources, signal }: PassOptions): Fetcher {
    // Each request under way listens to it.
    if (signal) setMaxListeners(0, signal);
    const shared = oncePerPass();
    const storedLogins = once(async () => new (await this.kinds()).StoredLogins());

    const fetcherFor = (asker: Asker): Fetcher => {
      const contextOf = async (): Promise<FetchContext> => {
        const { Gate, http } = await this.kinds();
        return {
          gate: new Gate(this.settings.remotes, asker.allow),
          http,
          store: this.store,
          tokens: this.tokens,
          stored: asker.tenant ? undefined : await storedLogins(),
          signal,
          onProgress: this.progressFor(asker),
          once: shared,
          unpacked: this.unpacked,
          earlier: (pin) => earlierPin(asker.pins, pin),
        };
      };
      const fetching =
        <Request extends FetchRequest, Result>(
          pick: (
            kinds: Awaited<ReturnType<Remotes['kinds']>>,
          ) => (context: FetchContext, request: Request) => Promise<Result>,
        ) =>
        async (request: Request): Promise<Result> => {
          try {
            return await pick(await this.kinds())(await contextOf(), request);
          } catch (error) {
            if (!(error instanceof TrueupError) || error.code === 'interrupted') throw error;
            throw new FetchError(error.code, error.message, request.source ?? error.source);
          }
        };
      return {
        git: fetching(() => (context, request: GitRequest) => this.git(context, request, asker, sources)),
        artifact: fetching(({ fetchArtifact }) => fetchArtifact),
        chart: fetching(({ fetchChart }) => fetchChart),
        image: fetching(({ fetchImage }) => fetchImage),
        file: fetching(({ fetchFile }) => fetchFile),
        for: (other) => fetcherFor({ ...asker, ...other }),
      };
    };
    return fetcherFor({});
  }

  private async git(
    context: FetchContext,
    request: GitRequest,
    asker: Asker,
    sources?: PassSources,
  ): Promise<PinnedTree> {
    const { repositories, addressOf, addressName } = await this.kinds();
    const source = this.sourceAt(request.url, asker);
    const ref = request.range ? `${request.tagPrefix ?? ''}${request.range}` : (request.ref ?? 'HEAD');
    const named = { kind: 'git', name: addressName(addressOf(request.url)), ref } as const;
    const commit = context.earlier(named)?.version;
    const tree = await (source && sources
      ? this.treeOfSource(source, request, commit, asker, sources, context.signal)
      : repositories.tree(context, request, commit));
    return { tree, pin: { ...named, version: tree.commit } };
  }

  /** The source of config.toml that has this address, or this alias. */
  private sourceAt(url: string, { tenant, own }: Asker): SourceSettings | undefined {
    const address = parseRemoteAddress(url);
    const matching = [...this.settings.sources.values()].filter((source) =>
      [source.url, ...(source.aliases ?? [])].some((known) => isSameRepository(parseRemoteAddress(known), address)),
    );
    return matching.find(({ name }) => name === own?.source) ?? (tenant ? undefined : matching[0]);
  }

  /** `--ref` and `--worktree` stand in for a branch of a source. A tag or a commit stays what it is. */
  private async treeOfSource(
    { name, ref: sourceRef }: SourceSettings,
    request: GitRequest,
    commit: string | undefined,
    { own }: Asker,
    { tree, repository }: PassSources,
    signal: AbortSignal | undefined,
  ): Promise<Tree> {
    const fetched = await repository(name);
    const ref = commit ?? (await (await this.kinds()).refFor(fetched, request, signal));
    const { branches, tags } = await fetched.names(signal);
    const isTag = ref && (ref.startsWith('refs/tags/') || tags.includes(ref));
    const isCommit = ref && !branches.includes(ref) && /^[0-9a-f]{7,64}$/.test(ref);
    if (isTag || isCommit || FULL_ID.test(ref ?? '')) return fetched.tree(ref, signal);
    const current = await tree(name, ref === sourceRef ? undefined : ref);
    // When the asker is read at an earlier commit, so is the branch that it follows.
    if (own?.source !== name || !own.commit || own.commit === current.commit) return current;
    const followed = await tree(name, own.ref).catch(() => undefined);
    return followed?.commit === current.commit ? fetched.tree(own.commit, signal) : current;
  }

  private readonly unpacked: FetchContext['unpacked'] = async (parts, commit, unpack) => {
    const { trees } = this;
    const key = JSON.stringify(parts);
    const entry = trees.get(key) ?? { tree: unpack().then((files) => treeOfFiles(commit, files)), bytes: 0 };
    trees.delete(key);
    trees.set(key, entry);
    const tree = await entry.tree.catch((error: unknown) => {
      if (trees.get(key) === entry) trees.delete(key);
      throw error;
    });
    entry.bytes ||= (await sizesOf(await tree.list(''))).reduce((sum, size) => sum + size, 0);
    let total = [...trees.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [oldest, { bytes }] of trees) {
      if (total <= MAX_UNPACKED_BYTES || oldest === key) break;
      if (bytes > 0) trees.delete(oldest);
      total -= bytes;
    }
    return tree;
  };

  /** The log gets a line now and then, since a daemon has no terminal. */
  private progressFor({ onProgress }: Asker): FetchContext['onProgress'] {
    let loggedAt = performance.now();
    return (detail) => {
      onProgress?.(detail);
      if (performance.now() - loggedAt < LOG_PROGRESS_MS) return;
      loggedAt = performance.now();
      this.log.info({}, detail);
    };
  }
}
