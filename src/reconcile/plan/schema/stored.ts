import { entriesOf, equal, isObject, type Json, type JsonObject, objectAt, own } from '../../../model/json.js';
import type { ManagedFields, Resource } from '../../../model/resource.js';
import { prune } from '../field-set.js';
import { fieldOwnersOf, isOursOrYields } from '../managers.js';
import { OBJECT_FIELDS } from './metadata.js';
import { fieldOf, idOf, keysOf } from './node.js';
import type { Schema } from './types.js';

// What the server makes of an object before it asks whether the rules hold.

/** Rebuilds a value from the top down. What `change` leaves without a schema stays as it is. */
function rebuild(schema: Schema | undefined, value: Json, change: (schema: Schema, value: Json) => Json): Json {
  if (!schema) return value;
  const changed = change(schema, value);
  if (Array.isArray(changed)) return changed.map((item) => rebuild(objectAt(schema, 'items'), item, change));
  if (!isObject(changed)) return changed;
  return Object.fromEntries(
    entriesOf(changed).map(([key, field]) => [key, rebuild(fieldOf(schema, key), field, change)]),
  );
}

export function withDefaults(root: Schema, object: Json): Json {
  return rebuild(root, object, (schema, given) => {
    const value = given === null && !schema.nullable ? (schema.default ?? null) : given;
    if (!isObject(value)) return value;
    const missing = entriesOf(objectAt(schema, 'properties')).flatMap(([key, field]) =>
      isObject(field) && field.default !== undefined && own(value, key) === undefined ? [[key, field.default]] : [],
    );
    return { ...value, ...Object.fromEntries(missing) };
  });
}

/** A live object as the server will read it under a new schema: less unknown fields and nulls, with new defaults. */
export function reread(root: Schema, live: Resource): Json {
  const { metadata, ...rest } = live;
  const known = rebuild(root, rest, (schema, value) => {
    if (!isObject(value)) return value;
    const resource = schema === root || schema['x-kubernetes-embedded-resource'];
    const open = schema['x-kubernetes-preserve-unknown-fields'] || schema.additionalProperties;
    const stays = ([key, field]: [string, Json]): boolean => {
      const node = fieldOf(schema, key);
      if (node) return field !== null || !!node.nullable || node.default !== undefined;
      return !!open || (!!resource && Object.hasOwn(OBJECT_FIELDS, key));
    };
    return Object.fromEntries(entriesOf(value).filter(stays));
  });
  return withDefaults(root, { ...(known as JsonObject), metadata });
}

function overlay(schema: Schema, live: Json | undefined, body: Json): Json {
  const merges = isObject(live) && schema['x-kubernetes-map-type'] !== 'atomic';
  if (merges && body === null && !equal(live, {})) return live;
  if (merges && isObject(body)) {
    const fields = entriesOf(body).map(([key, field]) => [
      key,
      overlay(fieldOf(schema, key) ?? {}, own(live, key), field),
    ]);
    return { ...live, ...Object.fromEntries(fields) };
  }
  const granular = schema['x-kubernetes-list-type'] === 'map' || schema['x-kubernetes-list-type'] === 'set';
  if (!granular || !Array.isArray(live) || !Array.isArray(body)) return body;
  const twinIn = (list: Json[], item: Json): Json | undefined =>
    list.find((other) => equal(idOf(schema, other), idOf(schema, item)));
  return [
    ...body.map((item) => overlay(objectAt(schema, 'items') ?? {}, twinIn(live, item), item)),
    ...live.filter((item) => twinIn(body, item) === undefined),
  ];
}

/** What an apply of `body` makes of `old`: the fields that git has dropped go, and those of other managers stay. */
export function applied(root: Schema, old: Json, managers: ManagedFields[], body: Resource): Json {
  // With no record of managers, every field is taken over.
  if (managers.length === 0) return body;
  // Field sets name an item by all of its keys, also those that git leaves to a default.
  const keyed = rebuild(root, body, (schema, value) =>
    Array.isArray(value) && keysOf(schema).length > 0
      ? value.map((item) => (isObject(item) ? { ...item, ...(idOf(schema, item) as JsonObject) } : item))
      : value,
  );
  const { ours, others } = fieldOwnersOf(managers, isOursOrYields);
  return overlay(root, prune(old, ours, others, keyed), body);
}
