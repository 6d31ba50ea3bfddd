// The server gives some maps, such as a Service's selector, one owner for all their keys. An apply then removes the keys
// that a controller added, as Argo Rollouts does. managedFields cannot tell whose key is whose, so the inventory does.
import { entriesOf, isObject, type Json, objectAt, parsePointer, toPointer } from '../../model/json.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { withValue } from '../../model/paths.js';
import type { Resource } from '../../model/resource.js';
import type { InventoryEntry, MapKeys } from '../inventory/entry.js';
import { isAtomicMap, owns } from './field-set.js';
import { isPredecessor } from './managers.js';
import type { Adjustment } from './quirks/types.js';
import type { Item } from './types.js';

/** The maps of strings that are not inside a list. */
function stringMapsIn(value: Json, path: string[] = []): string[][] {
  if (!isObject(value)) return [];
  const members = entriesOf(value);
  const isMap = members.length > 0 && members.every(([, member]) => typeof member === 'string');
  return isMap ? [path] : members.flatMap(([key, member]) => stringMapsIn(member, [...path, key]));
}

/** Who set the keys of each atomic map that git sets. `known` is the object's last inventory entry. */
export function mapKeysOf(
  { resource, options }: Item,
  live: Resource,
  known: InventoryEntry | undefined,
): InventoryEntry['mapKeys'] {
  const { managedFields = [] } = live.metadata;
  const controllers = managedFields.filter(
    (entry) => !entry.manager.startsWith(FIELD_MANAGER) && !isPredecessor(entry, options.merge),
  );
  const paths = managedFields.length > 0 ? stringMapsIn(resource).filter((path) => isAtomicMap(live, path)) : [];
  const maps = paths.map((path): [string, MapKeys] => {
    const before = known?.mapKeys?.[toPointer(path)];
    const wanted = Object.keys(objectAt(resource, ...path) ?? {});
    const extra = Object.keys(objectAt(live, ...path) ?? {}).filter((key) => !wanted.includes(key));
    const dropped = extra.filter((key) => before?.git.includes(key));
    const byController = controllers.some(({ fieldsV1 }) => owns(fieldsV1, live, path));
    const added = extra.filter((key) => (byController ? !dropped.includes(key) : before?.added?.includes(key)));
    return [toPointer(path), { git: [...wanted, ...dropped], ...(added.length > 0 && { added }) }];
  });
  return maps.length > 0 ? Object.fromEntries(maps) : undefined;
}

/** Repeats in the body the keys that controllers added. */
export function keepAddedKeys(
  body: Resource,
  live: Resource,
  mapKeys: InventoryEntry['mapKeys'] = {},
): Adjustment | undefined {
  const places = Object.entries(mapKeys).flatMap(([pointer, { added = [] }]) =>
    added.map((key) => ({ map: parsePointer(pointer), key })),
  );
  if (places.length === 0) return undefined;
  return {
    body: places.reduce(
      (result, { map, key }) => withValue(result, [...map, key], objectAt(live, ...map)?.[key]),
      body,
    ),
    pinned: true,
    note: `What a controller added stays: ${places.map(({ map, key }) => [...map, key].join('.')).join(', ')}.`,
  };
}
