import { CONFIG_MAPS } from '../../cluster/built-in.js';
import { type Client, hasStatus, type Previewer } from '../../cluster/types.js';
import { MARK } from '../../model/marks.js';
import { applyMergePatch } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { type ActionsChange, encodeActions } from './actions.js';
import { encodeInventory, type InventoryConfigMap, LOCK, LOCK_WANTED } from './config-map.js';
import { createState, type Send } from './create.js';
import type { InventoryEntry } from './entry.js';
import { configMapAt, inventoryName, SHARD_LABEL, type StateLocation, stateMetadata } from './location.js';
import type { AppRecord } from './record.js';
import type { StateStore } from './state.js';

export interface InventoryChange {
  record: AppRecord;
  entries?: InventoryEntry[];
  /** Null releases it; undefined leaves it. */
  lock?: string | null;
  lockWanted?: string | null;
  actions?: ActionsChange;
}

function emptyInventory(location: StateLocation, app: string): Resource {
  const metadata = { ...stateMetadata(location, inventoryName(location, app)), annotations: { [MARK.app]: app } };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata };
}

/** One conditional write of an inventory. Undefined when it is no longer the `base` that the caller saw. */
export async function writeInventory(
  client: Client,
  store: StateStore,
  base: InventoryConfigMap | undefined,
  change: InventoryChange,
): Promise<InventoryConfigMap | undefined> {
  const { location } = store;
  const name = inventoryName(location, change.record.app);
  const send = client.send.bind(client);
  const { fields, shards } = encodeInventory(location, name, change.record, change.entries ?? (base ? undefined : []));
  for (const shard of shards) await createState(send, shard);
  const body = {
    metadata: {
      resourceVersion: base?.resourceVersion,
      annotations: { [LOCK]: change.lock, [LOCK_WANTED]: change.lockWanted },
    },
    ...fields,
    data: { ...fields.data, ...encodeActions(base?.actions ?? [], change.actions) },
  };
  let written: Resource | undefined;
  try {
    written = base
      ? (await send({ verb: 'merge-patch', target: configMapAt(location, name), body })).object
      : await createState(send, applyMergePatch(emptyInventory(location, change.record.app), body));
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
  }
  return written && (store.learn(written, change.entries).content as InventoryConfigMap);
}

/** Deletes the shards of an inventory that `keep` does not name. Only the holder of its lock may. */
export async function sweepShards(
  client: Client,
  location: StateLocation,
  inventory: string,
  keep: string[],
): Promise<void> {
  const query = { namespace: location.namespace, labelSelector: `${SHARD_LABEL}=${inventory}` };
  for await (const page of client.listMetadata(CONFIG_MAPS, query)) {
    for (const { name, uid = '' } of page.items)
      if (!keep.includes(name)) await remove(client, location, { name, uid });
  }
}

/** False when the inventory has changed since it was read. */
export async function deleteInventory(
  client: Client,
  location: StateLocation,
  configMap: InventoryConfigMap,
): Promise<boolean> {
  if (!(await remove(client, location, configMap))) return false;
  if (configMap.shards.length > 0) await sweepShards(client, location, configMap.name, []);
  return true;
}

async function remove(
  client: Client,
  location: StateLocation,
  object: { name: string; uid: string; resourceVersion?: string },
): Promise<boolean> {
  const { name, uid, resourceVersion } = object;
  try {
    await client.send({
      verb: 'delete',
      target: configMapAt(location, name),
      uid,
      resourceVersion,
      propagation: 'Background',
    });
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    if (!hasStatus(error, 404)) throw error;
  }
  return true;
}

/** Fails as the real run would where the inventory cannot be written. */
export async function previewInventory(
  previewer: Previewer,
  location: StateLocation,
  app: string,
  exists: boolean,
): Promise<{ createsNamespace: boolean }> {
  const target = configMapAt(location, inventoryName(location, app));
  let createsNamespace = false;
  const dryRun: Send = (write) => {
    createsNamespace ||= write.target.type.kind === 'Namespace';
    return previewer.dryRun(write);
  };
  if (!exists) await createState(dryRun, emptyInventory(location, app));
  if (await previewer.can('patch', target)) return { createsNamespace };
  throw new TrueupError(
    'forbidden',
    `Cannot keep state in namespace "${location.namespace}": patching its ConfigMaps is forbidden. Grant that, or choose another state_namespace.`,
  );
}
