// A chart's delete hooks are stored by each sync that changes them, and read back when the app is uninstalled.
import type { App } from '../../model/app.js';
import {
  deleteStateSecret,
  type Inventory,
  type Plan,
  readDeleteHooks,
  storeDeleteHooks,
} from '../../reconcile/index.js';
import type { ClusterSnapshot } from '../snapshot.js';

/** An app that is being removed renders to nothing. This gives it the delete hooks of its last sync. */
export async function withDeleteHooks(app: App, { record }: Inventory, cluster: ClusterSnapshot): Promise<App> {
  const { ending, policy } = app;
  if (!record?.deleteHooks || !ending || ending === 'release' || !policy.prune || policy.skipHooks) return app;
  const { resources, timeoutMs, hookRules } = await readDeleteHooks(
    cluster.stateClient,
    cluster.connection.location,
    record.deleteHooks,
  );
  return { ...app, resources, policy: { ...policy, timeoutMs, helm: { hookRules } } };
}

/** Stores the plan's delete hooks, unless the record names them already. */
export async function keepDeleteHooks(
  { deleteHooks, inventory, location }: Plan,
  { stateClient }: ClusterSnapshot,
  how: 'dryRun' | 'send',
): Promise<void> {
  if (deleteHooks && deleteHooks.name !== inventory.record?.deleteHooks)
    await storeDeleteHooks((write) => stateClient[how](write), location, deleteHooks);
}

/** Deletes the Secret that the record named before this sync, once it names another or none. */
export async function dropOldDeleteHooks(
  { inventory, location }: Plan,
  current: string | undefined,
  { stateClient }: ClusterSnapshot,
): Promise<void> {
  const old = inventory.record?.deleteHooks;
  if (old && old !== current) await deleteStateSecret(stateClient, (write) => stateClient.send(write), location, old);
}
