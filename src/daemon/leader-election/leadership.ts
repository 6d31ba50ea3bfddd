import { randomUUID } from 'node:crypto';
import type { OidcRenewals, ParsedKubeconfigs } from '../../cluster/connect.js';
import type { Term } from '../../cluster/lease.js';
import type { ClusterSettings, Settings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import { remember } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import type { Shard } from '../shard.js';
import { coalesce } from '../time/coalesce.js';
import { Election } from './election.js';
import type { Pushes } from './push-forwarder.js';
import { type ClusterAccess, relayPush } from './push-relay.js';

interface LeadershipOptions {
  oidcRenewals: OidcRenewals;
  dryRun: boolean;
  shard: Shard;
  log: Logger;
  /** The passes that are writing to a cluster. Its Lease is not given up before they end. */
  writing(cluster: string): Promise<void>[];
  onChange(cluster: string): void;
  onPush(sources: string[]): void;
}

const WITHOUT_ELECTION: Term = { signal: new AbortController().signal, fence: () => {} };
const FORWARD_GAP_MS = 500;

/** One election for each cluster, so that a dead cluster stops no other. A reload keeps those whose settings are unchanged. */
export class Leadership {
  private readonly elections = new Map<string, { key: string; election?: Election }>();
  private readonly kubeconfigs: ParsedKubeconfigs = new Map();
  private others?: { clusters: string[]; access: ClusterAccess };
  private readonly releasing = new Set<Promise<void>>();
  private readonly lastPushTokens = new Map<string, string>();
  private readonly forwarders = new Map<string, () => Promise<void>>();

  constructor(private readonly options: LeadershipOptions) {}

  /** Joins the election on each of these clusters. A dry run takes no Lease, which would lock out the real daemon. */
  campaign(clusters: ClusterSettings[], { instance, daemon }: Settings): void {
    const { dryRun, shard, log, onChange, oidcRenewals } = this.options;
    const elected = daemon.leaderElection && !dryRun;
    const keyOf = (cluster: ClusterSettings): string =>
      JSON.stringify([{ ...cluster, vars: undefined }, instance, elected, daemon.leaseSeconds]);
    const options = {
      instance,
      seconds: daemon.leaseSeconds,
      shard,
      log,
      oidcRenewals,
      kubeconfigs: this.kubeconfigs,
      onChange,
      onPush: this.onForwardedPush,
    };
    for (const cluster of clusters) {
      if (this.elections.get(cluster.name)?.key !== keyOf(cluster)) this.withdraw(cluster.name);
      remember(this.elections, cluster.name, () => ({
        key: keyOf(cluster),
        election: elected ? new Election(cluster, options) : undefined,
      }));
    }
  }

  /** The clusters that belong to other shards, and so have no election here. */
  knowOthers(clusters: string[], access: ClusterAccess): void {
    this.others = { clusters, access };
  }

  /** A reload reads the kubeconfigs again, and a Lease on the old server gives no right to write to a new one. */
  async withdrawOutdated(): Promise<void> {
    for (const [name, { election }] of this.elections) if (await election?.isOutdated()) this.withdraw(name);
  }

  keepOnly(wanted: (cluster: string) => boolean): void {
    for (const name of this.elections.keys()) if (!wanted(name)) this.withdraw(name);
  }

  termOn(cluster: string): Term | undefined {
    const entry = this.elections.get(cluster);
    return entry && (entry.election ? entry.election.term : WITHOUT_ELECTION);
  }

  problemOn(cluster: string): Problem | undefined {
    return this.elections.get(cluster)?.election?.problem;
  }

  /** Whether it has read the Lease of at least one cluster. A shard that has no cluster of its own has none to read. */
  reached(): boolean {
    if (this.elections.size === 0 && this.others?.clusters.length) return true;
    return [...this.elections.values()].some(({ election }) => election?.reached ?? true);
  }

  /** Passes a push on to the other replicas and shards. */
  forwardPush(source: string): void {
    const send = async (): Promise<void> => {
      const token = randomUUID();
      this.lastPushTokens.set(source, token);
      for (const { election } of this.elections.values()) void election?.forwardPush({ [source]: token });
      if (this.others) void relayPush({ [source]: token }, this.others.clusters, this.others.access, this.options);
    };
    void remember(this.forwarders, source, () => coalesce(send, FORWARD_GAP_MS))();
  }

  async stop(): Promise<void> {
    this.keepOnly(() => false);
    await Promise.all(this.releasing);
  }

  /** The same push arrives through the Lease of every cluster, and is acted on once. */
  private readonly onForwardedPush = (pushes: Pushes): void => {
    const fresh = Object.entries(pushes).filter(([source, token]) => this.lastPushTokens.get(source) !== token);
    for (const [source, token] of fresh) this.lastPushTokens.set(source, token);
    if (fresh.length > 0) this.options.onPush(fresh.map(([source]) => source));
  };

  private withdraw(cluster: string): void {
    const election = this.elections.get(cluster)?.election;
    const released = election && Promise.all(this.options.writing(cluster)).then(() => election.stop());
    this.elections.delete(cluster);
    if (released) this.releasing.add(released);
    void released?.then(() => this.releasing.delete(released));
  }
}
