import { hash, randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type OidcRenewals, type ParsedKubeconfigs } from '../../cluster/connect.js';
import { LeaderElector, type Term } from '../../cluster/lease.js';
import { leaseTarget } from '../../cluster/lease-record.js';
import type { Client, Target } from '../../cluster/types.js';
import type { ClusterSettings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import { messageOf, type Problem } from '../../model/problem.js';
import type { Shard } from '../shard.js';
import { type Pushes, type PushForwarder, startPushForwarder } from './push-forwarder.js';

interface ElectionOptions {
  oidcRenewals: OidcRenewals;
  kubeconfigs: ParsedKubeconfigs;
  instance: string;
  seconds: number;
  shard: Shard;
  log: Logger;
  onChange(cluster: string): void;
  onPush(pushes: Pushes): void;
}

const RECONNECT_MS = 5000;

/** The name omits the number of shards, so old and new pods compete for the same Lease when that number changes. */
export function leaseName(instance: string, shardId: number): string {
  const plain = /^[a-z0-9-]+$/.test(instance) ? instance : hash('sha256', instance).slice(0, 12);
  return `trueup-${plain}-${shardId}`;
}

/** The leader election for one shard on one cluster. It has its own connection, so a busy pass cannot delay a renewal. */
export class Election {
  term?: Term;
  /** Why the Lease cannot be read or written. */
  problem?: Problem;
  /** Whether it has ever read the Lease. */
  reached = false;
  // Unique to this election, so that one that a reload ends cannot release the Lease of its successor.
  private readonly identity = `${hostname()}_${process.pid}_${randomUUID().slice(0, 8)}`;
  private parts?: { client: Client; elector: LeaderElector; forwarder: PushForwarder };
  private readonly stopping = new AbortController();
  private readonly started: Promise<void>;
  private readonly log: Logger;

  constructor(
    private readonly cluster: ClusterSettings,
    private readonly options: ElectionOptions,
  ) {
    this.log = options.log.child({ cluster: cluster.name, lease: this.lease(options.shard.id).name });
    this.started = this.start();
  }

  /** Tells the leader of every shard on this cluster, unless that is this process. */
  async forwardPush(pushes: Pushes): Promise<void> {
    const { id: own, count, byCluster } = this.options.shard;
    const present = byCluster ? [own] : Array.from({ length: count }, (_, id) => id);
    const others = present.filter((id) => id !== own || !this.term);
    await Promise.all(others.map((id) => this.parts?.forwarder.send(this.lease(id), pushes)));
  }

  /** True when its connection does not work, or the kubeconfig now names another server. */
  async isOutdated(): Promise<boolean> {
    if (this.problem) return true;
    const now = await this.connect().catch(() => undefined);
    await now?.close();
    return now !== undefined && now.server !== this.parts?.client.server;
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.started;
    this.parts?.forwarder.close();
    const released = this.parts?.elector.stop().catch((error: unknown) => {
      this.log.warn({ error: messageOf(error) }, 'could not release the Lease; it will expire');
    });
    await Promise.race([released, sleep(RECONNECT_MS, undefined, { ref: false })]);
    await this.parts?.client.close();
  }

  private lease(shardId: number): Target {
    return leaseTarget(this.cluster.stateNamespace, leaseName(this.options.instance, shardId));
  }

  private connect(): Promise<Client> {
    const { oidcRenewals, kubeconfigs } = this.options;
    return connect(this.cluster, { agent: 'leader-election', log: this.log, oidcRenewals, kubeconfigs });
  }

  private async start(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      try {
        return this.campaign(await this.connect());
      } catch (error) {
        this.roundEnded(error);
        await sleep(RECONNECT_MS, undefined, { signal }).catch(() => {});
      }
    }
  }

  private campaign(client: Client): void {
    const { seconds, shard, onPush } = this.options;
    const target = this.lease(shard.id);
    const urgentClient = client.view({ urgent: true, timeoutMs: Math.max(1000, (seconds * 1000) / 3) });
    const elector = new LeaderElector(urgentClient, {
      target,
      identity: this.identity,
      seconds,
      onTerm: (term) => this.begin(term),
      onRound: (error) => this.roundEnded(error),
    });
    const forwarder = startPushForwarder(client, target, { onPush, onChange: () => elector.nudge(), log: this.log });
    this.parts = { client, elector, forwarder };
  }

  private begin(term: Term): void {
    this.term = term;
    this.log.info({ identity: this.identity }, 'leading');
    term.signal.addEventListener('abort', () => {
      this.term = undefined;
      this.log[this.stopping.signal.aborted ? 'info' : 'warn']({}, 'no longer leading');
      this.options.onChange(this.cluster.name);
    });
    this.options.onChange(this.cluster.name);
  }

  private roundEnded(error: unknown): void {
    if (this.stopping.signal.aborted) return;
    if (!error) this.parts?.forwarder.listen();
    if (!error && !this.reached && !this.term) this.log.info({ identity: this.identity }, 'standing by');
    const message = `cannot hold the Lease on cluster ${this.cluster.name}: ${messageOf(error)}`;
    const problem = error && !this.term ? { code: 'lease', message } : undefined;
    this.reached ||= !error;
    if (problem?.message === this.problem?.message) return;
    if (problem) this.log.error({ error: messageOf(error) }, 'cannot hold the Lease');
    this.problem = problem;
    this.options.onChange(this.cluster.name);
  }
}
