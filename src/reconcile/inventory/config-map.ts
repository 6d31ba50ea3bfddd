import { hash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Reader } from '../../cluster/types.js';
import { type JsonObject, stringAt } from '../../model/json.js';
import type { ActionEntry } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { hasFields, type InventoryEntry } from './entry.js';
import { configMapAt, openStored, SHARD_LABEL, type StateLocation } from './location.js';
import { type AppRecord, migrateRecord, RECORD_VERSION, type StoredRecord } from './record.js';

const RECORD = 'record.json';
const SHARDS = 'shards';
const PLAIN = 'members.json';
const GZIPPED = 'members.json.gz';
export const ACTIONS = 'actions.json';
export const ACTIONS_VERSION = 1;
export const LOCK = 'trueup.dev/lock';
/** Its value is the id of a lock's holder, whom a rollback asks to stop waiting. */
export const LOCK_WANTED = 'trueup.dev/lock-wanted';

// There may be thousands of small apps, and to set up zlib for each costs more than their bytes do.
const PLAIN_BYTES = 4 * 1024;
// A ConfigMap holds 1 MiB, and the record needs room too.
const INLINE_BYTES = 256 * 1024;
const SHARD_BYTES = 700 * 1024;

/** An app's inventory as it was read. */
export interface InventoryConfigMap {
  name: string;
  uid: string;
  resourceVersion: string;
  record: AppRecord;
  /** Newest first. They are stored beside the record, so that one can be added while a sync holds the lock. */
  actions: ActionEntry[];
  /** Stored in an older format. Once it is written, the release that stored it can no longer read it. */
  migrated: boolean;
  lock?: string;
  lockWanted?: string;
  shards: string[];
  entries(): Promise<InventoryEntry[]>;
  /** The entries that were last unpacked, from this version or an earlier one. */
  lastUnpacked(): InventoryEntry[];
}

function unpacked(parts: string[]): string {
  const packed = Buffer.concat(parts.map((part) => Buffer.from(part, 'base64')));
  return gunzipSync(packed).toString();
}

/** A sync changes few entries of a large app, so the rest stay the objects that are in memory already. */
function sharing(list: InventoryEntry[], earlier: InventoryEntry[]): InventoryEntry[] {
  const byUid = new Map<string | undefined, InventoryEntry>();
  for (const entry of earlier) byUid.set(entry.uid, entry);
  return list.map((entry) => {
    const known = byUid.get(entry.uid);
    return known && known !== entry && hasFields(known, entry) && hasFields(entry, known) ? known : entry;
  });
}

/** What unpacking would give, without unpacking the entries that came from an earlier unpacking. */
function asStored(written: InventoryEntry[], earlier: InventoryEntry[]): InventoryEntry[] {
  const stored = new Set(earlier);
  return written.map((entry) => (stored.has(entry) ? entry : JSON.parse(JSON.stringify(entry))));
}

/** `written` are the entries that this process has just stored in the object. */
export function parseInventory(
  object: Resource,
  location: StateLocation,
  reader: Reader,
  lastUnpacked: InventoryEntry[] = [],
  written?: InventoryEntry[],
): InventoryConfigMap {
  const { name, uid = '', resourceVersion = '', annotations } = object.metadata;
  const what = `The inventory in ConfigMap ${location.namespace}/${name}`;
  const shards = stringAt(object, 'data', SHARDS)?.split(' ') ?? [];
  const actions = stringAt(object, 'data', ACTIONS);
  const plain = stringAt(object, 'data', PLAIN);
  let inline = stringAt(object, 'binaryData', GZIPPED);

  async function readShard(shard: string): Promise<string> {
    const part = stringAt(await reader.get(configMapAt(location, shard)), 'binaryData', GZIPPED);
    if (part !== undefined) return part;
    throw new TrueupError('state-damaged', `${what} lacks its shard ${shard}. Restore that ConfigMap.`);
  }

  async function read(): Promise<InventoryEntry[]> {
    const parts = shards.length > 0 ? await Promise.all(shards.map(readShard)) : inline && [inline];
    try {
      const list: unknown = JSON.parse(parts ? unpacked(parts) : (plain ?? ''));
      if (Array.isArray(list)) {
        [lastUnpacked, inline] = [sharing(list, lastUnpacked), undefined];
        return lastUnpacked;
      }
    } catch {
      // Reported below.
    }
    throw new TrueupError(
      'state-damaged',
      `${what} has a damaged member list. Restore it, or delete it to start afresh.`,
    );
  }

  let entries: Promise<InventoryEntry[]> | undefined;
  if (written && plain === undefined && lastUnpacked.length > 0) {
    [lastUnpacked, inline] = [sharing(asStored(written, lastUnpacked), lastUnpacked), undefined];
    entries = Promise.resolve(lastUnpacked);
  }
  const stored = openStored<StoredRecord & { version: number }>(stringAt(object, 'data', RECORD), what, RECORD_VERSION);
  return {
    name,
    uid,
    resourceVersion,
    actions: actions ? openStored<{ actions: ActionEntry[] }>(actions, what, ACTIONS_VERSION).actions : [],
    record: migrateRecord(stored),
    migrated: stored.version < RECORD_VERSION,
    lock: annotations?.[LOCK],
    lockWanted: annotations?.[LOCK_WANTED],
    shards,
    lastUnpacked: () => lastUnpacked,
    entries: () => {
      entries ??= read().catch((error: unknown) => {
        entries = undefined;
        throw error;
      });
      return entries;
    },
  };
}

export interface Content {
  /** In merge-patch form: null removes a key. */
  fields: { data: JsonObject; binaryData?: JsonObject };
  /** To be created before the inventory names them. */
  shards: Resource[];
}

/** Without `entries`, those already stored stay. */
export function encodeInventory(
  location: StateLocation,
  name: string,
  record: AppRecord,
  entries?: InventoryEntry[],
): Content {
  const data = { [RECORD]: JSON.stringify({ ...record, version: RECORD_VERSION }) };
  if (!entries) return { fields: { data }, shards: [] };
  // Each form clears the other two.
  const fieldsWith = (form: { plain?: string; inline?: string; shards?: string }): Content['fields'] => ({
    data: { ...data, [PLAIN]: form.plain ?? null, [SHARDS]: form.shards ?? null },
    binaryData: { [GZIPPED]: form.inline ?? null },
  });
  const plain = JSON.stringify(entries);
  if (plain.length <= PLAIN_BYTES) return { fields: fieldsWith({ plain }), shards: [] };
  const packed = gzipSync(plain, { level: 3 });
  if (packed.length <= INLINE_BYTES) return { fields: fieldsWith({ inline: packed.toString('base64') }), shards: [] };
  const shards: Resource[] = [];
  for (let start = 0; start < packed.length; start += SHARD_BYTES) {
    const part = packed.subarray(start, start + SHARD_BYTES).toString('base64');
    shards.push({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: {
        // The serial keeps a late sweep of old shards from hitting new ones with the same content.
        name: `${name}-${hash('sha256', `${record.serial}${part}`).slice(0, 12)}`,
        namespace: location.namespace,
        labels: { [SHARD_LABEL]: name },
      },
      immutable: true,
      binaryData: { [GZIPPED]: part },
    });
  }
  const names = shards.map((shard) => shard.metadata.name).join(' ');
  return { fields: fieldsWith({ shards: names }), shards };
}
