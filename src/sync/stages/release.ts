// Stores what a chart generated. It is written before any object that holds it, so that a sync which stops half way
// leaves no value that the next one does not know.
import { deleteStateSecret, type Lock, type Plan, storeMemory } from '../../reconcile/index.js';
import type { ClusterSnapshot } from '../snapshot.js';

/** Throws where the real write would be refused. */
export async function previewRelease(
  { app: { release }, location }: Plan,
  { stateClient }: ClusterSnapshot,
): Promise<void> {
  if (!release?.isNew || !release.memory || !release.record.secret) return;
  await storeMemory((write) => stateClient.dryRun(write), location, release.record.secret, release.memory);
}

/** If it fails, it lets go of the lock. */
export async function storeRelease(plan: Plan, lock: Lock, cluster: ClusterSnapshot): Promise<void> {
  const { release } = plan.app;
  if (!release?.isNew || !release.memory || !release.record.secret) return;
  const client = cluster.stateClient.view({ fence: lock.fence });
  try {
    await storeMemory((write) => client.send(write), plan.location, release.record.secret, release.memory);
    // The app has been renamed.
    if (plan.inventory.record?.release?.secret !== release.record.secret) await forgetRelease(plan, cluster);
  } catch (error) {
    await lock.release(lock.record).catch(() => {});
    throw error;
  }
}

export async function forgetRelease({ inventory, location }: Plan, { stateClient }: ClusterSnapshot): Promise<void> {
  const secret = inventory.record?.release?.secret;
  if (secret) await deleteStateSecret(stateClient, (write) => stateClient.send(write), location, secret);
}
