import { hasStatus, type Query, type Reader } from '../../cluster/types.js';
import type { Hold } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { type MetadataLister, metadataLister } from '../observe/metadata.js';
import { type InventoryConfigMap, parseInventory } from './config-map.js';
import { openHolds } from './holds.js';
import { CONFIG_MAPS, configMapAt, holdsName, inventoryName, STATE_LABEL, type StateLocation } from './location.js';

/** One installation's inventories and holds on one cluster, as of one moment. */
export interface State {
  /** Throws when the app's inventory cannot be read. */
  headOf(app: string): InventoryConfigMap | undefined;
  heads: InventoryConfigMap[];
  /** The inventories that are damaged or too new. */
  unreadable: TrueupError[];
  holds: Hold[];
}

interface Entry {
  resourceVersion: string;
  content: InventoryConfigMap | Hold[] | TrueupError;
}

// Past this many changes, one list costs less than a GET for each.
const FEW = 4;
// All of them are kept anyway, so small pages would save no memory.
const HEADS_A_PAGE = 5000;

/** Remembers what it read, so that a later read fetches only what changed. */
export class StateStore {
  private readonly entries = new Map<string, Entry>();

  constructor(
    private readonly reader: Reader,
    readonly place: StateLocation,
  ) {}

  /** Takes note of a state object that was just read or written. */
  learn(object: Resource): Entry {
    const { name, resourceVersion = '' } = object.metadata;
    const known = this.entries.get(name);
    if (known?.resourceVersion === resourceVersion) return known;
    const entry = { resourceVersion, content: this.open(object) };
    this.entries.set(name, entry);
    return entry;
  }

  /** An app's head as it was last read or written, with no request. */
  known(app: string): InventoryConfigMap | undefined {
    const content = this.entries.get(inventoryName(this.place, app))?.content;
    return content instanceof TrueupError ? undefined : (content as InventoryConfigMap | undefined);
  }

  /** An app's head straight from the server. */
  async freshHead(app: string): Promise<InventoryConfigMap | undefined> {
    const object = await this.reader.get(configMapAt(this.place, inventoryName(this.place, app)));
    return object && (usable(this.learn(object)) as InventoryConfigMap);
  }

  /** `watched` is a watch cache that stands in for the list of what has changed. */
  async read(watched?: MetadataLister): Promise<State> {
    const known = [...this.entries.keys()];
    const current = await this.current(watched).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      throw new TrueupError(
        error.code,
        `Cannot read the inventories in namespace "${this.place.namespace}": ${error.message}. ` +
          'Grant access to its ConfigMaps, or choose another state_namespace.',
      );
    });
    for (const name of known) if (!current.has(name)) this.entries.delete(name);
    const holds = usable(current.get(holdsName(this.place))) as Hold[] | undefined;
    current.delete(holdsName(this.place));
    const contents = [...current.values()].map(({ content }) => content as InventoryConfigMap | TrueupError);
    return {
      headOf: (app) => usable(current.get(inventoryName(this.place, app))) as InventoryConfigMap | undefined,
      heads: contents.filter((content): content is InventoryConfigMap => !(content instanceof TrueupError)),
      unreadable: contents.filter((content) => content instanceof TrueupError),
      holds: holds ?? [],
    };
  }

  private async current(watched?: MetadataLister): Promise<Map<string, Entry>> {
    const query = { namespace: this.place.namespace, labelSelector: `${STATE_LABEL}=${this.place.instance}` };
    if (!watched && this.entries.size === 0) return this.all(query);
    const spot = watched ?? metadataLister(this.reader);
    const current = new Map<string, Entry>();
    const changed = new Set<string>();
    for (const [key, { resourceVersion }] of await spot(CONFIG_MAPS, query)) {
      const name = key.slice(key.indexOf('/') + 1);
      const known = this.entries.get(name);
      if (known?.resourceVersion === resourceVersion) current.set(name, known);
      else changed.add(name);
    }
    // A watch may not have caught up with a head that we wrote a moment ago.
    for (const name of this.entries.keys()) if (!current.has(name)) changed.add(name);
    if (changed.size > FEW) return this.all(query);
    for (const object of await Promise.all(
      [...changed].map((name) => this.reader.get(configMapAt(this.place, name))),
    )) {
      if (object) current.set(object.metadata.name, this.learn(object));
    }
    return current;
  }

  private async all(query: Query): Promise<Map<string, Entry>> {
    const all = new Map<string, Entry>();
    for await (const page of this.reader.list(CONFIG_MAPS, { ...query, pageSize: HEADS_A_PAGE })) {
      for (const object of page.items) all.set(object.metadata.name, this.learn(object));
    }
    return all;
  }

  private open(object: Resource): Entry['content'] {
    try {
      return object.metadata.name === holdsName(this.place)
        ? openHolds(object)
        : parseInventory(object, this.place, this.reader);
    } catch (error) {
      if (error instanceof TrueupError) return error;
      throw error;
    }
  }
}

function usable(entry: Entry | undefined): InventoryConfigMap | Hold[] | undefined {
  if (entry?.content instanceof TrueupError) throw entry.content;
  return entry?.content;
}
