import { CONFIG_MAPS } from '../../cluster/built-in.js';
import { hasStatus, type Query, type Reader } from '../../cluster/types.js';
import type { Hold } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import type { Metadata, Resource } from '../../model/resource.js';
import { type MetadataLister, metadataLister } from '../observe/metadata.js';
import { type InventoryConfigMap, parseInventory } from './config-map.js';
import type { InventoryEntry } from './entry.js';
import { HoldMemory, type StoredHolds } from './hold-memory.js';
import { inForce, openHolds } from './holds.js';
import { configMapAt, holdsName, inventoryName, STATE_LABEL, type StateLocation } from './location.js';

/** One installation's inventories and holds on one cluster, as of one moment. */
export interface State {
  /** Throws when the app's inventory cannot be read. */
  inventoryOf(app: string): InventoryConfigMap | undefined;
  inventories: InventoryConfigMap[];
  /** The inventories that are damaged or too new. */
  unreadable: TrueupError[];
  holds: Hold[];
}

/** A state ConfigMap as it was last read or written. */
interface CachedObject {
  uid: string;
  resourceVersion: string;
  content: InventoryConfigMap | Hold[] | TrueupError;
}

// Past this many changes, one list costs less than a GET for each.
const MAX_SINGLE_GETS = 4;
// All the inventories are kept anyway, so small pages would save no memory.
const PAGE_SIZE = 5000;

/** Remembers what it read, so that a later read fetches only what changed. */
export class StateStore {
  private readonly cache = new Map<string, CachedObject>();

  constructor(
    private readonly reader: Reader,
    readonly location: StateLocation,
    readonly holdMemory = new HoldMemory(),
  ) {}

  /** Caches a state object that was just read, or written with these entries. */
  learn(object: Resource, written?: InventoryEntry[]): CachedObject {
    const { name, uid = '', resourceVersion = '' } = object.metadata;
    const known = this.cache.get(name);
    if (known?.uid === uid && known.resourceVersion === resourceVersion) return known;
    const cached = { uid, resourceVersion, content: this.open(object, known?.content, written) };
    this.cache.set(name, cached);
    return cached;
  }

  /** An app's inventory as it was last read or written, with no request. */
  known(app: string): InventoryConfigMap | undefined {
    const content = this.cache.get(inventoryName(this.location, app))?.content;
    return content instanceof TrueupError ? undefined : (content as InventoryConfigMap | undefined);
  }

  /** An app's inventory straight from the server. */
  async fetch(app: string): Promise<InventoryConfigMap | undefined> {
    const object = await this.reader.get(configMapAt(this.location, inventoryName(this.location, app)));
    return object && (contentOrThrow(this.learn(object)) as InventoryConfigMap);
  }

  /** The holds in force, straight from the server. */
  async fetchHolds(reader = this.reader): Promise<Hold[]> {
    const read = (): Promise<StoredHolds | undefined> => this.fetchStoredHolds(reader);
    return inForce(await this.holdMemory.update(await read(), read));
  }

  /** Has the next read fetch everything. After a restore, a resourceVersion seen before may name other content. */
  invalidate(): void {
    for (const [name, cached] of this.cache) this.cache.set(name, { ...cached, resourceVersion: '' });
  }

  clear(): void {
    this.cache.clear();
  }

  /** `watched` is a watch cache that stands in for the list of what has changed. */
  async read(watched?: MetadataLister): Promise<State> {
    const known = [...this.cache.keys()];
    const current = await this.current(watched).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      throw new TrueupError(
        error.code,
        `Cannot read the inventories in namespace "${this.location.namespace}": ${error.message}. ` +
          'Grant access to its ConfigMaps, or choose another state_namespace.',
      );
    });
    for (const name of known) if (!current.has(name)) this.cache.delete(name);
    const stored = storedHoldsOf(current.get(holdsName(this.location)));
    const holds = await this.holdMemory.update(stored, () => this.fetchStoredHolds(this.reader));
    current.delete(holdsName(this.location));
    const contents = [...current.values()].map(({ content }) => content as InventoryConfigMap | TrueupError);
    return {
      inventoryOf: (app) =>
        contentOrThrow(current.get(inventoryName(this.location, app))) as InventoryConfigMap | undefined,
      inventories: contents.filter((content): content is InventoryConfigMap => !(content instanceof TrueupError)),
      unreadable: contents.filter((content) => content instanceof TrueupError),
      holds,
    };
  }

  private async fetchStoredHolds(reader: Reader): Promise<StoredHolds | undefined> {
    const name = holdsName(this.location);
    const object = await reader.get(configMapAt(this.location, name));
    if (!object) this.cache.delete(name);
    return storedHoldsOf(object && this.learn(object));
  }

  private async current(watched?: MetadataLister): Promise<Map<string, CachedObject>> {
    const query = { namespace: this.location.namespace, labelSelector: `${STATE_LABEL}=${this.location.instance}` };
    if (!watched && this.cache.size === 0) return this.all(query);
    const listMetadata = watched ?? metadataLister(this.reader);
    const current = new Map<string, CachedObject>();
    const changed = new Set<string>();
    for (const [key, { uid, resourceVersion }] of await listMetadata(CONFIG_MAPS, query)) {
      const name = key.slice(key.indexOf('/') + 1);
      const known = this.cache.get(name);
      if (known?.uid === uid && known.resourceVersion === resourceVersion) current.set(name, known);
      else changed.add(name);
    }
    // A watch may not have caught up with an inventory that we wrote a moment ago.
    for (const name of this.cache.keys()) if (!current.has(name)) changed.add(name);
    if (changed.size > MAX_SINGLE_GETS) return this.all(query);
    for (const object of await Promise.all(
      [...changed].map((name) => this.reader.get(configMapAt(this.location, name))),
    )) {
      if (object) current.set(object.metadata.name, this.learn(object));
    }
    return current;
  }

  private async all(query: Query): Promise<Map<string, CachedObject>> {
    const all = new Map<string, CachedObject>();
    for await (const page of this.reader.list(CONFIG_MAPS, { ...query, pageSize: PAGE_SIZE })) {
      for (const object of page.items) all.set(object.metadata.name, this.learn(object));
    }
    return all;
  }

  private open(
    object: Resource,
    before?: CachedObject['content'],
    written?: InventoryEntry[],
  ): CachedObject['content'] {
    const unpacked = before && 'lastUnpacked' in before ? before.lastUnpacked() : undefined;
    try {
      return object.metadata.name === holdsName(this.location)
        ? openHolds(object)
        : parseInventory(object, this.location, this.reader, unpacked, written);
    } catch (error) {
      if (error instanceof TrueupError) return error;
      throw error;
    }
  }
}

/** The names of an instance's inventories and holds in all namespaces. None where RBAC forbids that list. */
export async function listStateEverywhere(
  reader: Reader,
  instance: string,
): Promise<Pick<Metadata, 'name' | 'namespace'>[]> {
  const found = [];
  try {
    for await (const page of reader.listMetadata(CONFIG_MAPS, { labelSelector: `${STATE_LABEL}=${instance}` }))
      found.push(...page.items.map(({ name, namespace }) => ({ name, namespace })));
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
  return found;
}

function storedHoldsOf(cached: CachedObject | undefined): StoredHolds | undefined {
  return (
    cached && { uid: cached.uid, resourceVersion: cached.resourceVersion, holds: contentOrThrow(cached) as Hold[] }
  );
}

function contentOrThrow(cached: CachedObject | undefined): InventoryConfigMap | Hold[] | undefined {
  if (cached?.content instanceof TrueupError) throw cached.content;
  return cached?.content;
}
