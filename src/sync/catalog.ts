import { setMaxListeners } from 'node:events';
import { type Listing, providerUse, type Sources } from '../apps/index.js';
import {
  type App,
  type AppRef,
  type AppSource,
  assembleApp,
  type Capabilities,
  type ReleaseHost,
  type Resolved,
  type ResolveRequest,
} from '../model/app.js';
import { groupBy, once, remember } from '../model/memo.js';
import { ANY_APP } from '../model/mentions.js';
import { type Problem, TrueupError, UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { type Inventory, type PlannedChange, readInventory } from '../reconcile/index.js';
import type { Repository } from '../sources/git/types.js';
import type { Tree } from '../sources/tree.js';
import { capabilitiesOf, withPendingCrds } from './capabilities.js';
import { openClusterReader } from './cluster-reader.js';
import { openReleaseHost } from './release-host.js';
import { createRepositoryCheck, type RepositoryCheck } from './same-repository.js';
import type { Session } from './session.js';
import type { CatalogOptions } from './types.js';

interface LoadOptions extends Pick<ResolveRequest, 'ref' | 'pins' | 'onProgress'> {
  /** Ask no cluster. */
  offline?: boolean;
  /** A sync gives the inventory that it plans against. Without it a chart is rendered as its current revision, never the next. */
  inventory?: Inventory;
  /** The changes of earlier apps that the server does not show yet. A chart's lookups and capabilities see them. */
  pending?: PlannedChange[];
  /** In place of what the cluster served when this catalog first asked. */
  served?: () => Promise<Capabilities>;
}

/** Every app, at one commit for each source and ref. */
export interface Catalog {
  apps: AppSource[];
  errors: Problem[];
  audit: Listing['audit'];
  retire: Listing['retire'];
  whyUnlisted?: Listing['whyUnlisted'];
  find(app: AppRef): AppSource | undefined;
  /** The apps of one cluster. */
  on(cluster: string): AppSource[];
  /** Whether an app of another cluster comes after one of this cluster. */
  hasDependentsElsewhere(cluster: string): boolean;
  /** Throws a UsageError for a name that it does not know. */
  pick(wanted: { apps?: string[]; clusters?: string[] }): AppSource[];
  tree(source: string, ref?: string): Promise<Tree>;
  /** Starts to fetch the commits that the apps will need. The returned function stops the fetches that are still running. */
  prefetch(apps: AppSource[]): () => Promise<void>;
  /** Throws when the app's inventory belongs to another repository. */
  checkRepository: RepositoryCheck;
  /** Whether the app's ref has moved since it was read, and `synced` is not an ancestor of the app's commit. */
  isOvertaken(app: Pick<App, 'source' | 'ref' | 'revision'>, synced: string): Promise<boolean>;
  /** Whether `commit` is `revision` or in its history. */
  contains(source: string, revision: string, commit: string): Promise<boolean>;
  /** Pins the app's inputs, and renders nothing. */
  resolve(app: AppSource, options?: LoadOptions): Promise<Resolved>;
  /** Through the session's cache of renderings. */
  render(app: AppSource, inputs: Resolved): Promise<App>;
  /** `resolve`, then render. */
  load(app: AppSource, options?: LoadOptions): Promise<App>;
}

/** A failure is shared by those who wait for it, and then forgotten. */
function rememberUnlessFailed<V>(map: Map<string, Promise<V>>, key: string, make: () => Promise<V>): Promise<V> {
  return remember(map, key, () =>
    make().catch((error: unknown) => {
      map.delete(key);
      throw error;
    }),
  );
}

/** For work that needs no git otherwise: a provider may find clusters that config.toml does not. */
export async function learnClusters(session: Session): Promise<void> {
  if (providerUse(session.settings).discoversClusters && !session.knowsClusters) await openCatalog(session);
}

/** The stage that discovers apps. */
export async function openCatalog(session: Session, options: CatalogOptions = {}): Promise<Catalog> {
  const { settings } = session;
  const fetches = new Map<string, Promise<void>>();
  const trees = new Map<string, Promise<Tree>>();
  const capabilities = new Map<string, Promise<Capabilities>>();
  // Refs that a caller named, such as a hold's commit. `--ref` and `--worktree` replace only configured refs.
  const exact = new Set<string>();
  const isExact = (ref: string | undefined): boolean => ref !== undefined && exact.has(ref);
  const refFor = (source: string, asked?: string): string | undefined =>
    options.pin?.(source, asked) ?? options.ref ?? asked;
  const overtaken = new Map<string, Promise<boolean>>();
  // Failures too are kept until the pass ends, so that the app does not repeat a login that its prefetch was refused.
  const prefetched = new Map<string, Promise<Tree>>();

  function tree(source: string, asked?: string, how?: { exact: boolean }): Promise<Tree> {
    if (how?.exact) return fetched(source).then((repository) => repository.tree(asked, options.signal));
    const early = isExact(asked) ? undefined : prefetched.get(`${source} ${asked ?? ''}`);
    return early ?? openTree(source, asked, options.signal);
  }

  function prefetch(apps: AppSource[]): () => Promise<void> {
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, ...(options.signal ? [options.signal] : [])]);
    setMaxListeners(0, signal);
    for (const { source, ref } of apps) {
      remember(prefetched, `${source} ${ref ?? ''}`, () => openTree(source, ref, signal)).catch(() => {});
    }
    return async () => {
      stop.abort();
      await Promise.allSettled(prefetched.values());
      prefetched.clear();
    };
  }

  function openTree(source: string, asked: string | undefined, signal: AbortSignal | undefined): Promise<Tree> {
    const draft = options.draft?.(source, asked);
    if (draft) return Promise.resolve(draft);
    const asIs = isExact(asked);
    const ref = asIs ? asked : refFor(source, asked);
    const worktree = options.worktree && !asIs;
    return rememberUnlessFailed(trees, JSON.stringify([source, worktree || ref]), async () => {
      if (worktree) return session.repository(source).worktree();
      return (await fetched(source, signal)).tree(ref, signal);
    });
  }

  async function fetched(source: string, signal = options.signal): Promise<Repository> {
    const repository = session.repository(source);
    if (options.fetch?.(source) ?? true) await rememberUnlessFailed(fetches, source, () => repository.fetch(signal));
    return repository;
  }

  const isOvertaken: Catalog['isOvertaken'] = async ({ source, ref, revision }, synced) => {
    if (!synced || synced === revision || exact.has(revision) || !settings.sources.has(source)) return false;
    return remember(overtaken, JSON.stringify([source, ref, revision, synced]), async () => {
      const repository = session.repository(source);
      if (await repository.history().isAncestor(synced, revision)) return false;
      await repository.fetch(options.signal);
      return (await repository.tree(refFor(source, ref), options.signal)).commit !== revision;
    });
  };

  const capabilitiesFor = (cluster: string): Promise<Capabilities> =>
    rememberUnlessFailed(capabilities, cluster, () => session.client(cluster).then(capabilitiesOf));

  const clusterReader: Sources['clusterReader'] = (app) => ({
    capabilities: () => capabilitiesFor(app.cluster),
    ...openClusterReader(app, session, { confined: true }),
  });

  function resolve(
    app: AppSource,
    {
      ref,
      pins,
      onProgress,
      offline,
      inventory,
      pending = [],
      served = () => capabilitiesFor(app.cluster),
    }: LoadOptions = {},
  ): Promise<Resolved> {
    if (ref !== undefined) exact.add(ref);
    const releaseHost = async (): Promise<ReleaseHost> => {
      const connection = await session.connection(app.cluster);
      const stored =
        inventory ?? (await readInventory(await connection.store.fetch(app.name), [], session.fingerprints));
      return openReleaseHost(app, connection, stored, { frozen: !inventory, pending });
    };
    return app.resolve({
      ref,
      pins,
      delivered: inventory?.record?.revisions?.delivered?.pins,
      onProgress,
      releaseHost: offline ? undefined : releaseHost,
      capabilities: offline ? undefined : async () => withPendingCrds(await served(), pending),
      live: offline ? undefined : openClusterReader(app, session, { confined: false }),
    });
  }

  const fetcher = session.remotes.forPass({ sources: { tree, repository: fetched }, signal: options.signal });
  const listing = await session.discovery.list({
    tree,
    fetcher,
    urlOf: (source) => session.repository(source).url,
    clusterReader: options.offline || options.sealed ? undefined : clusterReader,
    serverOf: (cluster) => session.serverOf(cluster).catch(() => undefined),
    sealed: options.sealed,
    earlier: options.earlier,
  });
  session.describeClusters(listing.clusters ?? [], listing.unreachable);
  const { apps } = listing;
  const errors = listing.errors.map((error) => ({ ...error, mentions: [ANY_APP] }));
  const byCluster = groupBy(apps, ({ cluster }) => cluster);
  const on = (cluster: string): AppSource[] => byCluster.get(cluster) ?? [];
  const byName = new Map<string, Map<string, AppSource>>();
  const namedOn = (cluster: string): Map<string, AppSource> =>
    remember(byName, cluster, () => new Map(on(cluster).map((app) => [app.name, app])));
  const awaitedClusters = once(() => {
    const awaited = new Set<string>();
    for (const app of apps) for (const { cluster } of app.after) if (cluster !== app.cluster) awaited.add(cluster);
    return awaited;
  });

  return {
    apps,
    errors,
    audit: listing.audit,
    retire: listing.retire?.bind(listing),
    whyUnlisted: listing.whyUnlisted,
    find: ({ name, cluster }) => namedOn(cluster).get(name),
    on,
    hasDependentsElsewhere: (cluster) => awaitedClusters().has(cluster),
    tree,
    prefetch,
    checkRepository: createRepositoryCheck(session, options.signal),
    isOvertaken,
    contains: async (source, revision, commit) =>
      commit === revision ||
      (settings.sources.has(source) && session.repository(source).history().isAncestor(commit, revision)),
    resolve,
    render: async (app, inputs) => assembleApp(app, inputs, await session.render(app, inputs)),
    pick({ apps: names = [], clusters = [] }) {
      const within = new Set(session.clusterNames(clusters));
      const picked = (clusters.length === 1 ? on(clusters[0] ?? '') : apps).filter(
        (app) => (clusters.length === 0 || within.has(app.cluster)) && (names.length === 0 || names.includes(app.name)),
      );
      const missing = names.find((name) => !picked.some((app) => app.name === name));
      if (missing === undefined) return picked;
      if (apps.some((app) => app.name === missing))
        throw new UsageError('unknown-app', `App "${missing}" is not on ${clusters.join(' or ')}`);
      const [cause] = errors;
      if (cause)
        throw new TrueupError(
          cause.code,
          `App "${missing}" cannot be found: ${cause.message}`,
          cause.source,
          cause.mentions,
        );
      throw new UsageError(
        'unknown-app',
        `There is no app "${missing}"${didYouMean(missing, new Set(apps.map((app) => app.name)))}`,
      );
    },
    async load(app, loadOptions) {
      const resolved = await resolve(app, loadOptions);
      return assembleApp(
        app,
        resolved,
        await (loadOptions?.offline || loadOptions?.ref ? resolved.render() : session.render(app, resolved)),
      );
    },
  };
}
