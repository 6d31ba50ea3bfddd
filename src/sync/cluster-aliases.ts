import { isSameCluster } from '../cluster/identity.js';
import type { Client } from '../cluster/types.js';
import type { ClusterSettings } from '../config/settings.js';
import { groupBy, remember } from '../model/memo.js';
import { messageOf, TrueupError } from '../model/problem.js';
import type { AppRecord, Plan } from '../reconcile/index.js';

interface Clusters {
  clusterNames(): string[];
  cluster(name: string): ClusterSettings;
  client(name: string): Promise<Client>;
}

/**
 * Finds two cluster entries that reach one server with one state namespace. They would share each inventory, and
 * each would prune the other's objects. With state namespaces of their own, any number of entries may share a server.
 * Another entry is contacted only when there is reason to suspect it.
 */
export class ClusterAliases {
  private byNamespace?: Map<string, ClusterSettings[]>;
  private readonly sameAddress = new Map<string, Promise<string[]>>();
  private readonly verdicts = new Map<string, Promise<boolean>>();

  constructor(private readonly clusters: Clusters) {}

  /** The entries may have changed. */
  forget(): void {
    this.byNamespace = undefined;
    this.sameAddress.clear();
    this.verdicts.clear();
  }

  /** The names of the entries that have this state namespace. */
  keepingStateIn(namespace: string): string[] {
    this.byNamespace ??= groupBy(this.usable(), ({ stateNamespace }) => stateNamespace);
    return this.byNamespace.get(namespace)?.map(({ name }) => name) ?? [];
  }

  /** Throws if `cluster` is one with an entry that has its address, or with the entry that last wrote the record. */
  async refuse(cluster: ClusterSettings, record: AppRecord | undefined): Promise<void> {
    const others = this.othersThan(cluster);
    if (others.length === 0) return;
    const writer = others.find((name) => name === record?.cluster);
    if (writer) {
      const isSame = await this.isSame(cluster, writer).catch((error: unknown) => {
        const why = `This inventory was written for cluster "${writer}", which may be the same server as "${cluster.name}"`;
        throw new TrueupError('same-cluster', `${why}. That cannot be checked now: ${messageOf(error)}`);
      });
      if (isSame) throw aliasError(cluster, writer);
    }
    await this.refuseAny(cluster, await remember(this.sameAddress, cluster.name, () => this.atAddressOf(cluster)));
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

  private async atAddressOf(cluster: ClusterSettings): Promise<string[]> {
    const others = this.othersThan(cluster);
    const addressOf = async (name: string): Promise<string> => (await this.clusters.client(name)).server;
    const own = await addressOf(cluster.name);
    const addresses = await Promise.all(others.map((name) => addressOf(name).catch(() => undefined)));
    return others.filter((_, i) => addresses[i] === own);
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
