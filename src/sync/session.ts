import { AppDiscovery } from '../apps/index.js';
import { connect, serverOf } from '../cluster/connect.js';
import { Traffic } from '../cluster/traffic.js';
import type { Client } from '../cluster/types.js';
import type { ClusterSettings, Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import type { AppDefinition, AppRef, Rendering, Resolved } from '../model/app.js';
import { remember } from '../model/memo.js';
import { type Problem, TrueupError, UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { type DigestCache, describeHold, FingerprintCache, HoldMemory } from '../reconcile/index.js';
import type { Repository } from '../sources/git/types.js';
import { Remotes } from '../sources/index.js';
import { emptySource, openSource } from '../sources/open.js';
import { ClusterAliases } from './cluster-aliases.js';
import { ClusterConnection } from './connection.js';
import { Renderings } from './renderings.js';
import { Turns } from './turns.js';
import type { SessionMemory, SessionOptions } from './types.js';

/** What outlives a pass: connections, git mirrors and caches. */
export class Session {
  readonly settings: Settings;
  readonly log: Logger;
  readonly command: string;
  readonly discovery: AppDiscovery;
  readonly remotes: Remotes;
  readonly fingerprints: FingerprintCache;
  readonly turns: Turns;
  readonly renderings = new Renderings();
  /** Whether the clusters that git describes have been listed. */
  knowsClusters = false;
  private readonly memory: SessionMemory;
  private readonly digests: DigestCache = new WeakMap();
  private readonly repositories = new Map<string, Repository>();
  private readonly connections = new Map<string, { key: string; connection: Promise<ClusterConnection> }>();
  /** What the connections to all clusters have in common. */
  private readonly shared = { traffic: new Traffic(), discoveries: new Map(), kubeconfigs: new Map() };
  private readonly described = new Map<string, ClusterSettings>();
  private readonly aliases = new ClusterAliases(this);
  private refused: ReadonlyMap<string, Problem> = new Map();

  constructor(private readonly options: SessionOptions) {
    ({ settings: this.settings, log: this.log, command: this.command } = options);
    this.memory = options.memory ?? newSessionMemory();
    this.discovery = new AppDiscovery(this.settings, this.log);
    this.remotes = new Remotes(this.settings, this.log);
    this.fingerprints = new FingerprintCache(this.settings.cacheDir);
    this.turns = new Turns(this.shared.traffic);
  }

  /** An app that needs no source has the one named `''`. */
  repository(name: string): Repository {
    if (name === '') return emptySource();
    const source = this.settings.sources.get(name);
    if (!source) throw new UsageError('unknown-source', `There is no source "${name}"`);
    return remember(this.repositories, name, () =>
      openSource(source, this.remotes, { cacheDir: this.settings.cacheDir, log: this.log }),
    );
  }

  /** Stores the clusters that git describes, and of those whose credentials cannot be had. */
  describeClusters(clusters: ClusterSettings[], refused: ReadonlyMap<string, Problem> = new Map()): void {
    const before = this.describedKey();
    for (const cluster of clusters) {
      // Settings without credentials of their own mean KUBECONFIG, and only config.toml may ask for that.
      if (cluster.direct) this.described.set(cluster.name, cluster);
      else this.described.delete(cluster.name);
    }
    this.refused = refused;
    this.aliases.forget({ entries: this.describedKey() !== before });
    this.knowsClusters = true;
  }

  /** The named clusters, or all. */
  clusterNames(only: string[] = []): string[] {
    const lists = [this.settings.clusters, this.described, this.refused];
    const all = (): string[] => [...new Set(lists.flatMap((list) => [...list.keys()]))];
    const unknown = only.find((name) => !lists.some((list) => list.has(name)));
    if (unknown !== undefined)
      throw new UsageError('unknown-cluster', `There is no cluster "${unknown}"${didYouMean(unknown, all())}`);
    if (only.length === 1) return [...only];
    const wanted = new Set(only);
    return all().filter((name) => only.length === 0 || wanted.has(name));
  }

  cluster(name: string): ClusterSettings {
    this.clusterNames([name]);
    const refusal = this.refused.get(name);
    if (refusal) throw new TrueupError(refusal.code, refusal.message, refusal.source);
    return (this.settings.clusters.get(name) ?? this.described.get(name)) as ClusterSettings;
  }

  /** The cluster's address. It sends nothing. */
  serverOf(name: string): Promise<string> {
    return serverOf(this.cluster(name), this.shared);
  }

  async connection(name: string): Promise<ClusterConnection> {
    const cluster = this.cluster(name);
    // Keyed by all its settings, so that a rotated token gets a new connection in place of the old.
    const key = JSON.stringify(cluster);
    const { log, command: agent, concurrency, metadataLister } = this.options;
    const { oidcRenewals, jobResults } = this.memory;
    const open = (admin: boolean): Promise<Client> =>
      connect(cluster, { agent, log, concurrency, admin, oidcRenewals, ...this.shared });
    const known = this.connections.get(name);
    if (known?.key === key) return known.connection;
    const connection = open(false).then(
      (client) =>
        new ClusterConnection(
          cluster,
          this.settings.instance,
          client,
          this.fingerprints,
          this.digests,
          jobResults,
          remember(this.memory.holds, name, () => holdMemoryFor(name, log)),
          this.aliases,
          () => open(true),
          metadataLister,
        ),
    );
    this.connections.set(name, { key, connection });
    known?.connection.then((old) => old.close()).catch(() => {});
    try {
      return await connection;
    } catch (error) {
      if (this.connections.get(name)?.connection === connection) this.connections.delete(name);
      throw error;
    }
  }

  /** With trueup's own identity. */
  async client(cluster: string): Promise<Client> {
    return (await this.connection(cluster)).client;
  }

  /** With the identity that the app's objects are read and written with. */
  async clientFor(app: Pick<AppDefinition, 'cluster' | 'policy'>): Promise<Client> {
    return (await (await this.connection(app.cluster)).scopedClient(app.policy)).client;
  }

  /** Renders once for each distinct input. */
  render(app: AppRef, resolved: Resolved): Promise<Rendering> {
    return this.renderings.render(app, resolved);
  }

  private describedKey(): string {
    return JSON.stringify([[...this.described.values()], [...this.refused.keys()]]);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.connections.values()].map(async ({ connection }) => (await connection).close()));
  }
}

function holdMemoryFor(cluster: string, log: Logger): HoldMemory {
  return new HoldMemory((holds) => {
    for (const hold of holds) {
      const message = `a hold vanished without a resume, and still counts: ${hold.app ?? 'every app'} is ${describeHold(hold)}`;
      log.warn({ cluster, code: 'hold-lost', object: hold.object }, message);
    }
  });
}

export function newSessionMemory(): SessionMemory {
  return { oidcRenewals: new Map(), jobResults: new Map(), holds: new Map() };
}

export function openSession(options: SessionOptions): Session {
  return new Session(options);
}
