import { keyOf } from '../../model/resource.js';
import type { InventoryConfigMap } from './config-map.js';
import type { InventoryEntry } from './entry.js';
import type { FingerprintCache } from './fingerprint-cache.js';
import type { AppRecord } from './record.js';

/** An app's inventory as the cluster stores it, with newer fingerprints from the local cache laid over it. */
export interface Inventory {
  configMap?: InventoryConfigMap;
  /** The inventories under the app's previous names. Their entries are included in `entries`. */
  previous: InventoryConfigMap[];
  record?: AppRecord;
  entries: ReadonlyMap<string, InventoryEntry>;
}

export async function readInventory(
  configMap: InventoryConfigMap | undefined,
  previous: InventoryConfigMap[],
  cache: FingerprintCache,
): Promise<Inventory> {
  const entries = new Map<string, InventoryEntry>();
  for (const old of previous)
    for (const entry of await old.entries()) entries.set(keyOf(entry), { ...entry, fingerprint: undefined });
  const cached = configMap && (await cache.read(configMap));
  for (const entry of (await configMap?.entries()) ?? []) {
    const key = keyOf(entry);
    const fingerprint = cached?.fingerprints[key];
    entries.set(key, fingerprint ? { ...entry, fingerprint } : entry);
  }
  const stored = (configMap ?? previous[0])?.record;
  const record =
    stored && cached
      ? { ...stored, inputKey: cached.inputKey, rulesKey: cached.rulesKey, settled: cached.settled }
      : stored;
  return { configMap, previous, record, entries };
}

/** Whether an app's inputs are the ones that were last delivered. */
export function sameInput({ app, inventory }: { app: { inputKey?: string }; inventory: Inventory }): boolean {
  return app.inputKey !== undefined && app.inputKey === inventory.record?.inputKey;
}
