import type { Write } from '../cluster/types.js';
import type { Hold } from '../model/outcome.js';
import { fetchHolds, updateHolds } from '../reconcile/index.js';
import type { Session } from './session.js';

export async function readHolds(session: Session, cluster: string): Promise<Hold[]> {
  const { client, location } = await session.connection(cluster);
  return fetchHolds(client, location);
}

/** `change` may be called more than once. Gives the holds as they are then, or would be. */
export async function changeHolds(
  session: Session,
  cluster: string,
  change: (holds: Hold[]) => Hold[],
  { dryRun }: { dryRun: boolean },
): Promise<Hold[]> {
  const { client, location } = await session.connection(cluster);
  return updateHolds(client, (write: Write) => (dryRun ? client.dryRun(write) : client.send(write)), location, change);
}
