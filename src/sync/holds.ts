import type { Hold } from '../model/outcome.js';
import { updateHolds } from '../reconcile/index.js';
import type { Session } from './session.js';

export async function readHolds(session: Session, cluster: string): Promise<Hold[]> {
  return (await session.connection(cluster)).store.fetchHolds();
}

/** `change` may be called more than once. Gives the holds as they are then, or would be. */
export async function changeHolds(
  session: Session,
  cluster: string,
  change: (holds: Hold[]) => Hold[],
  { dryRun }: { dryRun: boolean },
): Promise<Hold[]> {
  const { client, location } = await session.connection(cluster);
  return updateHolds(client, location, change, { dryRun });
}

/** Stores again the holds that this process saw vanish, so that other processes obey them and `resume` can lift them. */
export async function restoreLostHolds(session: Session, cluster: string, fence: () => void): Promise<void> {
  const { client, location, store } = await session.connection(cluster);
  if (!store.holdMemory.hasLost) return;
  await updateHolds(client.view({ fence }), location, (holds) => store.holdMemory.withLost(holds), { dryRun: false });
  await store.fetchHolds();
  session.log.warn(
    { cluster, code: 'hold-restored' },
    'the lost holds are back on the cluster; "trueup resume" lifts them',
  );
}
