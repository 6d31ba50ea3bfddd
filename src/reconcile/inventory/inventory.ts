import { keyOf } from '../../model/resource.js';
import type { InventoryConfigMap } from './config-map.js';
import type { InventoryEntry } from './entry.js';
import type { FingerprintCache } from './fingerprint-cache.js';
import type { AppRecord } from './record.js';

/** What is known of an app before it is planned: the cluster's word, and local notes on top. */
export interface Inventory {
  head?: InventoryConfigMap;
  /** Heads under the app's previous names. Their members are included. */
  former: InventoryConfigMap[];
  record?: AppRecord;
  members: ReadonlyMap<string, InventoryEntry>;
}

export async function readInventory(
  head: InventoryConfigMap | undefined,
  former: InventoryConfigMap[],
  cache: FingerprintCache,
): Promise<Inventory> {
  const members = new Map<string, InventoryEntry>();
  for (const old of former)
    for (const member of await old.members()) members.set(keyOf(member), { ...member, fingerprint: undefined });
  const notes = head && (await cache.read(head));
  for (const member of (await head?.members()) ?? []) {
    const key = keyOf(member);
    const fingerprint = notes?.fingerprints[key];
    members.set(key, fingerprint ? { ...member, fingerprint } : member);
  }
  const stored = (head ?? former[0])?.record;
  const record =
    stored && notes
      ? { ...stored, inputKey: notes.inputKey, rulesKey: notes.rulesKey, settled: notes.settled }
      : stored;
  return { head, former, record, members };
}

/** Whether an app's input is the one that was last delivered. */
export function sameInput({ app, inventory }: { app: { inputKey?: string }; inventory: Inventory }): boolean {
  return app.inputKey !== undefined && app.inputKey === inventory.record?.inputKey;
}
