import { leaseTarget } from '../../cluster/lease-record.js';
import type { Logger } from '../../log/logger.js';
import { groupBy } from '../../model/memo.js';
import { messageOf } from '../../model/problem.js';
import type { Session } from '../../sync/session.js';
import { type Shard, shardOfCluster } from '../shard.js';
import { leaseName } from './election.js';
import { type Pushes, sendPush } from './push-forwarder.js';

export type ClusterAccess = Pick<Session, 'settings' | 'cluster' | 'client'>;

/** Tried at once, so that a dead one costs no time. */
const CLUSTERS_AT_ONCE = 3;
const TIMEOUT_MS = 5000;

/** When shards have clusters of their own, a push reaches another shard through its Lease on any one of its clusters. */
export async function relayPush(
  pushes: Pushes,
  clusters: string[],
  access: ClusterAccess,
  { shard, dryRun, log }: { shard: Shard; dryRun: boolean; log: Logger },
): Promise<void> {
  const { instance, daemon } = access.settings;
  if (dryRun || !daemon.leaderElection) return;

  async function sendThrough(cluster: string, id: number): Promise<boolean> {
    try {
      const client = (await access.client(cluster)).view({ urgent: true, timeoutMs: TIMEOUT_MS });
      const lease = leaseTarget(access.cluster(cluster).stateNamespace, leaseName(instance, id));
      return await sendPush(client, lease, pushes, log);
    } catch (error) {
      log.warn({ cluster, error: messageOf(error) }, 'could not pass a push on');
      return false;
    }
  }

  const byShard = groupBy(clusters, (name) => `${shardOfCluster(name, shard.count)}`);
  await Promise.all(
    [...byShard].map(async ([id, untried]) => {
      while (untried.length > 0) {
        const sent = await Promise.all(
          untried.splice(0, CLUSTERS_AT_ONCE).map((name) => sendThrough(name, Number(id))),
        );
        if (sent.includes(true)) return;
      }
    }),
  );
}
