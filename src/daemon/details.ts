import type { Term } from '../cluster/lease.js';
import type { AppRef } from '../model/app.js';
import { apiVersionOf, keyOf } from '../model/resource.js';
import {
  checkHealth,
  createObserver,
  hasHealth,
  type InventoryEntry,
  inventoryName,
  type Observation,
  readInventory,
  targetOf,
} from '../reconcile/index.js';
import type { ScopedClient } from '../sync/connection.js';
import type { Session } from '../sync/session.js';
import { changeKey } from './drift/fights.js';
import type { EventPlace } from './reports/events.js';
import type { AppMember } from './store.js';

/** As the inventory was when this process last read or wrote it. */
export async function knownMembers(
  session: Session,
  { name, cluster }: AppRef,
): Promise<ReadonlyMap<string, InventoryEntry>> {
  const head = (await session.connection(cluster)).store.known(name);
  return (await readInventory(head, [], session.fingerprints)).members;
}

/** An app's members as the watches see them. It starts those that are missing. */
export async function observeApp(
  session: Session,
  app: AppRef,
): Promise<{ members: InventoryEntry[]; seen: Observation; access: ScopedClient }> {
  const link = await session.connection(app.cluster);
  const access = await link.scopedClient(link.store.known(app.name)?.record);
  const members = [...(await knownMembers(session, app)).values()];
  return {
    members,
    access,
    seen: await createObserver(access.client, access.metadataLister, link.location.instance)(members),
  };
}

/** An app's objects, each with its health. */
export async function membersOf(session: Session, app: AppRef): Promise<AppMember[]> {
  await (await session.connection(app.cluster)).state();
  const { members, seen, access } = await observeApp(session, app);
  const targets = members
    .filter((member) => hasHealth(member) && !member.hook)
    .map((member) => ({ ...targetOf(member), resourceVersion: seen.get(keyOf(member))?.resourceVersion }));
  const { objects } = await checkHealth(access.client, targets, access.health);
  return members.map((member) => {
    const { kind, namespace, name, source } = member;
    const { health, reason } = objects.get(keyOf(member)) ?? {};
    return { apiVersion: apiVersionOf(member), kind, namespace: namespace || undefined, name, source, health, reason };
  });
}

/** Undefined once this process no longer leads the app's cluster. */
export async function eventPlaceOf(session: Session, app: AppRef, term?: Term): Promise<EventPlace | undefined> {
  if (!term) return undefined;
  const { client, location, store } = await session.connection(app.cluster);
  const head = {
    namespace: location.namespace,
    name: inventoryName(location, app.name),
    uid: store.known(app.name)?.uid,
  };
  return {
    client: client.view({ fence: term.fence }),
    inventory: { apiVersion: 'v1', kind: 'ConfigMap', ...head },
    uidOf: async (object) => (await knownMembers(session, app)).get(changeKey(object))?.uid,
  };
}
