import { keyOf } from '../model/resource.js';
import {
  awaitHealthy,
  checkHealth,
  type HealthVerdict,
  type InventoryEntry,
  isWanted,
  type Observation,
  targetOf,
} from '../reconcile/index.js';
import type { Access } from './connection.js';

type Patience = Omit<Parameters<typeof awaitHealthy>[2], 'cache'>;

/** An app's health now or, given patience, as soon as it has one. */
export async function healthOf(
  access: Access,
  members: Iterable<InventoryEntry>,
  seen: Observation,
  patience?: Patience,
): Promise<HealthVerdict & { waited?: boolean }> {
  const targets = [...members].filter(isWanted).flatMap((member) => {
    const target = { ...targetOf(member), uid: member.uid, resourceVersion: seen.get(keyOf(member))?.resourceVersion };
    // A Job that was seen to fail does not get well by being cleaned up.
    return member.expired && access.health.jobResult(access.client, target)?.health !== 'failed' ? [] : target;
  });
  const { health, reason } = await checkHealth(access.client, targets, access.health);
  if (health === 'healthy' || !patience) return { health, reason };
  return { ...(await awaitHealthy(access.client, targets, { ...patience, cache: access.health })), waited: true };
}
