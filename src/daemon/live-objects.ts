import type { Term } from '../cluster/lease.js';
import type { AppRef } from '../model/app.js';
import { keyOf } from '../model/resource.js';
import { type InventoryEntry, inventoryName, type Observation, readInventory } from '../reconcile/index.js';
import type { ScopedClient } from '../sync/connection.js';
import type { Session } from '../sync/session.js';
import { changeKey } from './drift/conflict-backoff.js';
import type { EventPlace } from './reports/events.js';

/** The app's inventory entries, as they were when this process last read or wrote it. */
export async function knownMembers(
  session: Session,
  { name, cluster }: AppRef,
): Promise<ReadonlyMap<string, InventoryEntry>> {
  const inventory = (await session.connection(cluster)).store.known(name);
  return (await readInventory(inventory, [], session.fingerprints)).entries;
}

/** An app's inventory entries, and their objects as the watches see them. Starts any watch that is missing. */
export async function observeApp(
  session: Session,
  app: AppRef,
): Promise<{ members: InventoryEntry[]; seen: Observation; scoped: ScopedClient }> {
  const connection = await session.connection(app.cluster);
  const scoped = await connection.scopedClient(connection.store.known(app.name)?.record);
  const members = [...(await knownMembers(session, app)).values()];
  return {
    members,
    scoped,
    seen: await scoped.newObserver()(members),
  };
}

/** Undefined once this process no longer leads the app's cluster. */
export async function eventPlaceOf(session: Session, app: AppRef, term?: Term): Promise<EventPlace | undefined> {
  if (!term) return undefined;
  const { client, location, store } = await session.connection(app.cluster);
  const inventory = {
    namespace: location.namespace,
    name: inventoryName(location, app.name),
    uid: store.known(app.name)?.uid,
  };
  return {
    client: client.view({ fence: term.fence }),
    inventory: { apiVersion: 'v1', kind: 'ConfigMap', ...inventory },
    async uidOf(object) {
      const entries = await store.known(app.name)?.entries();
      return entries?.find((entry) => entry.name === object.name && keyOf(entry) === changeKey(object))?.uid;
    },
  };
}
