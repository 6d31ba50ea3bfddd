import { keyOf } from '../model/resource.js';
import {
  awaitHealthy,
  checkHealth,
  endingOf,
  type HealthVerdict,
  type InventoryEntry,
  isWanted,
  type Observation,
  targetOf,
} from '../reconcile/index.js';
import type { Access } from './connection.js';

type Patience = Parameters<typeof awaitHealthy>[2];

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
    return member.expired && endingOf(access.client, target)?.health !== 'failed' ? [] : target;
  });
  const { health, reason } = await checkHealth(access.client, targets, access.health);
  if (health === 'healthy' || !patience) return { health, reason };
  return { ...(await awaitHealthy(access.client, targets, patience)), waited: true };
}
