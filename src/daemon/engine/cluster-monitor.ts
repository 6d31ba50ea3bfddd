import { breakBetween, type ClusterIdentity, readIdentity } from '../../cluster/identity.js';
import { coalesce } from '../time/coalesce.js';
import type { Services } from './services.js';

const INTERVAL_MS = 60_000;

const NEWS = {
  replaced: 'another cluster now answers at this address, as after a failover or a rebuild; reading everything again',
  rewound: 'the cluster has gone back in time, as after an etcd restore; reading everything again',
};

/** Notices a failover or a restore. Watches do not: one that stays open on the old cluster has nothing to tell. */
export class ClusterMonitor {
  readonly check = coalesce(() => this.compare());
  private last?: ClusterIdentity;
  private checkedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly cluster: string,
    private readonly services: Pick<Services, 'session' | 'log' | 'spawn'>,
    private readonly onBreak: () => void,
  ) {}

  onTick(): void {
    if (performance.now() - this.checkedAt < INTERVAL_MS) return;
    this.checkedAt = performance.now();
    this.services.spawn(this.check);
  }

  private async compare(): Promise<void> {
    const { cluster, last } = this;
    this.checkedAt = performance.now();
    const { client, location, store } = await this.services.session.connection(cluster);
    this.last = await readIdentity(client.view({ agent: 'cluster-check' }), location.namespace);
    const found = last && breakBetween(last, this.last);
    if (!found) return;
    this.services.log.warn({ cluster, code: `cluster-${found}` }, NEWS[found]);
    store.invalidate();
    this.onBreak();
  }
}
