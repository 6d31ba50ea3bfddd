// How long an app has been healthy without a break. It is kept in the record, so that every process and shard agrees.
import type { Reader } from '../cluster/types.js';
import type { Logger } from '../log/logger.js';
import { listAt, stringAt } from '../model/json.js';
import type { Health } from '../model/outcome.js';
import { messageOf } from '../model/problem.js';
import { groupKind } from '../model/resource.js';
import { type AppRecord, type InventoryEntry, isWanted, targetOf } from '../reconcile/index.js';
import { isDeliveredHealthy } from './record.js';
import type { ClusterSnapshot } from './snapshot.js';
import { updateRecord } from './update-record.js';

/** With `waited`, the app was not healthy a moment before. */
interface HealthSeen {
  health: Health;
  waited?: boolean;
}

/** Undefined unless the delivered revision was healthy when it was last seen. */
export function healthySince(record: AppRecord | undefined): string | undefined {
  if (!isDeliveredHealthy(record) || (record?.lastBreak && !record.lastBreak.until)) return undefined;
  return record?.lastBreak?.until ?? record?.revisions.healthy?.time;
}

/** The record with a break begun or ended. Undefined if there is nothing new, as for an app whose breaks nobody waits on. */
export function withHealthSeen(record: AppRecord, { health, waited }: HealthSeen): AppRecord | undefined {
  if (!(record.soakMs || record.publishes) || !isDeliveredHealthy(record)) return undefined;
  const now = new Date().toISOString();
  const open = record.lastBreak?.until ? undefined : record.lastBreak;
  if (health === 'healthy')
    return open || waited ? { ...record, lastBreak: { from: open?.from ?? now, until: now } } : undefined;
  return open || (health === 'unknown' && !waited) ? undefined : { ...record, lastBreak: { from: now } };
}

/** Writes only when a break begins or ends, and never fails its caller. */
export async function recordBreak(cluster: ClusterSnapshot, app: string, seen: HealthSeen, log: Logger): Promise<void> {
  const known = cluster.connection.store.known(app)?.record;
  if (!known || !withHealthSeen(known, seen)) return;
  await updateRecord(cluster, app, (record) =>
    record?.serial === known.serial ? withHealthSeen(record, seen) : undefined,
  ).catch((error: unknown) => log.warn({ app, error: messageOf(error) }, 'could not record a break in health'));
}

/** When a Deployment last became available. It tells of an outage that began and ended while nobody was looking. */
async function availableSince(reader: Reader, entry: InventoryEntry): Promise<number> {
  const conditions = listAt(await reader.get(targetOf(entry)), 'status', 'conditions');
  const available = conditions.find((condition) => stringAt(condition, 'type') === 'Available');
  return Date.parse(stringAt(available, 'lastTransitionTime') ?? '') || 0;
}

/** When an app that is healthy now will have been so for `soakMs`. Undefined if its health has yet to be recorded. */
export async function soakEnd(
  record: AppRecord | undefined,
  entries: InventoryEntry[],
  reader: Reader,
  soakMs: number,
): Promise<number | undefined> {
  const since = healthySince(record);
  // Until a sync has ended, the record's health is that of the revision before.
  if (since === undefined || record?.state !== 'synced' || record.restartsOwed) return undefined;
  const deployments = entries.filter((entry) => isWanted(entry) && groupKind(entry) === 'Deployment.apps');
  const times = await Promise.all(deployments.map((entry) => availableSince(reader, entry)));
  return Math.max(Date.parse(since), ...times) + soakMs;
}
