import { isSameCluster } from '../cluster/identity.js';
import type { Client } from '../cluster/types.js';
import type { ClusterSettings } from '../config/settings.js';
import { remember } from '../model/memo.js';
import { messageOf, TrueupError } from '../model/problem.js';
import { type AppRecord, inParallel, type Plan } from '../reconcile/index.js';

interface Clusters {
  clusterNames(): string[];
  cluster(name: string): ClusterSettings;
  serverOf(name: string): Promise<string>;
  client(name: string): Promise<Client>;
}

interface Neighbours {
  /** For each entry, all that have its address. */
  byName: Map<string, ClusterSettings[]>;
  isComplete: boolean;
}

/**
 * Finds two cluster entries that reach one server with one state namespace. They would share each inventory, and
 * each would prune the other's objects. With state namespaces of their own, any number of entries may share a server.
 * Another entry is contacted only when there is reason to suspect it.
 */
export class ClusterAliases {
  private entryCount = 0;
  private byNamespace?: Map<string, Set<string>>;
  private neighbours?: Promise<Neighbours>;
  private readsAgain = false;
  private readonly verdicts = new Map<string, Promise<boolean>>();

  constructor(private readonly clusters: Clusters) {}

  /** What stands behind an address may have changed, and with `entries` the entries too. */
  forget({ entries }: { entries: boolean }): void {
    this.verdicts.clear();
    if (entries) this.byNamespace = undefined;
    if (entries || this.readsAgain) this.neighbours = undefined;
  }

  /** The names of the entries that have this state namespace. */
  keepingStateIn(namespace: string): string[] {
    return [...this.entriesWith(namespace)];
  }

  /** Whether entries with state namespaces of their own divide this one's server among themselves. */
  async sharesServer({ name, stateNamespace }: ClusterSettings): Promise<boolean> {
    if (this.entriesWith(stateNamespace).size === this.entryCount) return false;
    return (await this.atAddressOf(name)).some((other) => other.stateNamespace !== stateNamespace);
  }

  /** Throws if `cluster` is one with an entry that has its address, or with the entry that last wrote the record. */
  async refuse(cluster: ClusterSettings, record: AppRecord | undefined): Promise<void> {
    const peers = this.entriesWith(cluster.stateNamespace);
    if (peers.size < 2) return;
    const writer = record?.cluster;
    if (writer && writer !== cluster.name && peers.has(writer)) {
      const isSame = await this.isSame(cluster, writer).catch((error: unknown) => {
        const why = `This inventory was written for cluster "${writer}", which may be the same server as "${cluster.name}"`;
        throw new TrueupError('same-cluster', `${why}. That cannot be checked now: ${messageOf(error)}`);
      });
      if (isSame) throw aliasError(cluster, writer);
    }
    const suspects = (await this.atAddressOf(cluster.name)).map(({ name }) => name).filter((name) => peers.has(name));
    await this.refuseAny(
      cluster,
      suspects.filter((name) => name !== cluster.name),
    );
  }

  /** A record from before format 2 does not name its entry, so before a delete every other one is suspect. */
  async refuseBeforeDelete(cluster: ClusterSettings, { inventory: { record }, changes }: Plan): Promise<void> {
    if (!record || record.cluster || !changes.some(({ change }) => change.action === 'delete')) return;
    await this.refuseAny(cluster, this.othersThan(cluster));
  }

  /** An entry that cannot be reached fails by itself, and must not stop the others. */
  private async refuseAny(cluster: ClusterSettings, suspects: string[]): Promise<void> {
    const same = await Promise.all(suspects.map((name) => this.isSame(cluster, name).catch(() => false)));
    const alias = suspects.find((_, i) => same[i]);
    if (alias) throw aliasError(cluster, alias);
  }

  private othersThan({ name, stateNamespace }: ClusterSettings): string[] {
    return this.keepingStateIn(stateNamespace).filter((other) => other !== name);
  }

  private entriesWith(stateNamespace: string): ReadonlySet<string> {
    if (!this.byNamespace) {
      const usable = this.usable();
      this.entryCount = usable.length;
      this.byNamespace = new Map();
      for (const entry of usable) remember(this.byNamespace, entry.stateNamespace, () => new Set()).add(entry.name);
    }
    return this.byNamespace.get(stateNamespace) ?? new Set();
  }

  /** The entries that have this one's address, itself among them. */
  private async atAddressOf(name: string): Promise<ClusterSettings[]> {
    this.neighbours ??= this.groupByAddress();
    const { byName, isComplete } = await this.neighbours;
    // A kubeconfig that could not be read may be there by the next pass.
    this.readsAgain = !isComplete;
    return byName.get(name) ?? [];
  }

  private async groupByAddress(): Promise<Neighbours> {
    const entries = this.usable();
    const addresses = await inParallel(entries, ({ name }) => this.clusters.serverOf(name).catch(() => ''));
    const byAddress = new Map<string, ClusterSettings[]>();
    const byName = new Map<string, ClusterSettings[]>();
    for (const [i, entry] of entries.entries()) {
      const address = addresses[i];
      if (!address) continue;
      const group = remember(byAddress, address, (): ClusterSettings[] => []);
      group.push(entry);
      byName.set(entry.name, group);
    }
    return { byName, isComplete: byName.size === entries.length };
  }

  /** An address proves nothing: one proxy may lead to many clusters, by the login that it is given. */
  private isSame({ name, stateNamespace }: ClusterSettings, other: string): Promise<boolean> {
    return remember(this.verdicts, JSON.stringify([name, other].sort()), async () =>
      isSameCluster(await this.clusters.client(name), await this.clusters.client(other), stateNamespace),
    );
  }

  private usable(): ClusterSettings[] {
    return this.clusters.clusterNames().flatMap((name) => {
      try {
        return this.clusters.cluster(name);
      } catch {
        // It has no credentials, so it syncs nothing.
        return [];
      }
    });
  }
}

function aliasError({ name, stateNamespace }: ClusterSettings, other: string): TrueupError {
  return new TrueupError(
    'same-cluster',
    `Clusters "${name}" and "${other}" are the same server, and both keep their state in namespace "${stateNamespace}", so each would prune the other's objects. ` +
      'Check their kubeconfig and context. If they are meant to share a server, give each its own state_namespace',
  );
}
