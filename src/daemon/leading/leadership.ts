import { randomUUID } from 'node:crypto';
import type { Term } from '../../cluster/lease.js';
import type { ClusterSettings, Settings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import { remember } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import type { Shard } from '../shard.js';
import { coalesce } from '../time/coalesce.js';
import { Election } from './election.js';
import type { Pushes } from './relay.js';

interface LeadershipOptions {
  dryRun: boolean;
  shard: Shard;
  log: Logger;
  /** The passes that are writing to a cluster. Its Lease is not given up before they end. */
  writing(cluster: string): Promise<void>[];
  onChange(): void;
  onPush(sources: string[]): void;
}

const UNOPPOSED: Term = { signal: new AbortController().signal, fence: () => {} };
const RELAY_GAP_MS = 500;

/** One election for each cluster, so that a dead cluster stops no other. They outlive a reload that leaves them alone. */
export class Leadership {
  private readonly elections = new Map<string, { key: string; election?: Election }>();
  private readonly leaving = new Set<Promise<void>>();
  private readonly heard = new Map<string, string>();
  private readonly relays = new Map<string, () => Promise<void>>();

  constructor(private readonly options: LeadershipOptions) {}

  /** Stands on these clusters. A dry run takes no Lease: it would keep the real daemon out. */
  contest(clusters: ClusterSettings[], { instance, daemon }: Settings): void {
    const { dryRun, shard, log, onChange } = this.options;
    const elected = daemon.leaderElection && !dryRun;
    const keyOf = (cluster: ClusterSettings): string =>
      JSON.stringify([{ ...cluster, vars: undefined }, instance, elected, daemon.leaseSeconds]);
    const options = { instance, seconds: daemon.leaseSeconds, shard, log, onChange, onPush: this.hear };
    for (const cluster of clusters) {
      if (this.elections.get(cluster.name)?.key !== keyOf(cluster)) this.withdraw(cluster.name);
      remember(this.elections, cluster.name, () => ({
        key: keyOf(cluster),
        election: elected ? new Election(cluster, options) : undefined,
      }));
    }
  }

  /** For a reload, whose passes read the kubeconfigs anew: a Lease on one server is no right to write to another. */
  async withdrawOutdated(): Promise<void> {
    for (const [name, { election }] of this.elections) if (await election?.isOutdated()) this.withdraw(name);
  }

  keepOnly(wanted: (cluster: string) => boolean): void {
    for (const name of this.elections.keys()) if (!wanted(name)) this.withdraw(name);
  }

  termOn(cluster: string): Term | undefined {
    const entry = this.elections.get(cluster);
    return entry && (entry.election ? entry.election.term : UNOPPOSED);
  }

  problemOn(cluster: string): Problem | undefined {
    return this.elections.get(cluster)?.election?.problem;
  }

  /** Whether it could lead anywhere. */
  reached(): boolean {
    return [...this.elections.values()].some(({ election }) => election?.reached ?? true);
  }

  /** Passes a push on to the other replicas and shards. */
  relay(source: string): void {
    const send = async (): Promise<void> => {
      const token = randomUUID();
      this.heard.set(source, token);
      for (const { election } of this.elections.values()) void election?.relay({ [source]: token });
    };
    void remember(this.relays, source, () => coalesce(send, RELAY_GAP_MS))();
  }

  async stop(): Promise<void> {
    this.keepOnly(() => false);
    await Promise.all(this.leaving);
  }

  /** One push comes by way of every cluster. */
  private readonly hear = (pushes: Pushes): void => {
    const fresh = Object.entries(pushes).filter(([source, token]) => this.heard.get(source) !== token);
    for (const [source, token] of fresh) this.heard.set(source, token);
    this.options.onPush(fresh.map(([source]) => source));
  };

  private withdraw(cluster: string): void {
    const election = this.elections.get(cluster)?.election;
    const left = election && Promise.all(this.options.writing(cluster)).then(() => election.stop());
    this.elections.delete(cluster);
    if (left) this.leaving.add(left);
    void left?.then(() => this.leaving.delete(left));
  }
}
