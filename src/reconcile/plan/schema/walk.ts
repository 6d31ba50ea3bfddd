import {
  at,
  entriesOf,
  equal,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  own,
  type Path,
  setOwn,
  stringAt,
} from '../../../model/json.js';
import { didYouMean } from '../../../model/suggest.js';
import { checkMetadata, OBJECT_FIELDS } from './metadata.js';
import type { Findings, Schema } from './types.js';
import type { ValueCheck } from './values.js';

export interface Walk extends Findings {
  checkValue: ValueCheck;
}

/** A value, its schema, and what the live object has in the same place. */
interface Node {
  schema: Schema;
  value: Json;
  live: Json | undefined;
  path: Path;
  /** An apply lets unknown fields pass anywhere below `x-kubernetes-preserve-unknown-fields`, but for metadata. */
  lax?: boolean;
}

function typeOf(value: Json): string {
  if (value === null) return 'null';
  if (typeof value === 'bigint' || (Number.isInteger(value) && Math.abs(Number(value)) < 2 ** 63)) return 'integer';
  return Array.isArray(value) ? 'array' : typeof value;
}

function typesOf(schema: Schema): string[] {
  if (schema['x-kubernetes-int-or-string']) return ['integer', 'string'];
  const type = stringAt(schema, 'type');
  return type === 'number' ? ['number', 'integer'] : type ? [type] : [];
}

function walkObject({ schema, live, path, lax }: Node, value: JsonObject, walk: Walk): JsonObject {
  const isResource = path.length === 0 || schema['x-kubernetes-embedded-resource'] === true;
  const properties = { ...objectAt(schema, 'properties'), ...(isResource && OBJECT_FIELDS) };
  const open = lax || schema.additionalProperties === true || Object.keys(properties).length === 0;
  const stored: JsonObject = {};
  for (const [key, field] of entriesOf(value)) {
    const known = objectAt(properties, key) ?? objectAt(schema, 'additionalProperties');
    if (known)
      setOwn(
        stored,
        key,
        walkNode(
          {
            schema: known,
            value: field,
            live: at(live, key),
            path: [...path, key],
            lax: lax && !(isResource && key === 'metadata'),
          },
          walk,
        ),
      );
    else if (open) setOwn(stored, key, field);
    else walk.complain([...path, key], `is an unknown field${didYouMean(key, Object.keys(properties))}`);
  }
  for (const [key, field] of entriesOf(properties)) {
    const fallback = at(field, 'default');
    if (fallback === undefined || own(stored, key) !== undefined || !isObject(field)) continue;
    setOwn(
      stored,
      key,
      walkNode({ schema: field, value: fallback, live: fallback, path: [...path, key], lax: true }, walk),
    );
  }
  if (isResource) {
    for (const key of ['apiVersion', 'kind']) if (!value[key]) walk.complain([...path, key], 'is required');
    checkMetadata(value.metadata, [...path, 'metadata'], walk);
  }
  return stored;
}

function walkList({ schema, live, path, lax }: Node, value: Json[], walk: Walk): Json[] {
  const items = objectAt(schema, 'items');
  if (!items) return value;
  const keys = listAt(schema, 'x-kubernetes-list-map-keys').map(String);
  const idOf = (item: Json): Json =>
    keys.length > 0 ? keys.map((key) => at(item, key) ?? at(items, 'properties', key, 'default') ?? null) : item;
  const liveItems = listAt(live);
  const unchanged = equal(value, live);
  const stored = value.map((item, i) => {
    const twin = keys.length > 0 ? liveItems.find((other) => equal(idOf(other), idOf(item))) : undefined;
    return walkNode({ schema: items, value: item, live: unchanged ? item : twin, path: [...path, i], lax }, walk);
  });
  if (keys.length > 0 || schema['x-kubernetes-list-type'] === 'set') {
    const ids = stored.map(idOf);
    ids.forEach((id, i) => {
      const first = ids.findIndex((other) => equal(other, id));
      const what = keys.length > 0 ? `has the same ${keys.join(' and ')} as` : 'repeats';
      if (first < i) walk.complain([...path, i], `${what} item ${first}`);
    });
  }
  return stored;
}

/** Checks a value, and gives it back as the server would store it: with defaults. */
export function walkNode(node: Node, walk: Walk): Json {
  const { schema, live, path } = node;
  const value = node.value === null && !schema.nullable ? (schema.default ?? null) : node.value;
  if (value === null && schema.nullable) return value;
  const types = typesOf(schema);
  if (types.length > 0 && !types.includes(typeOf(value))) {
    walk.complain(path, `must be of type ${schema.type ?? types.join(' or ')}, not ${typeOf(value)}`);
    return value;
  }
  if (listAt(schema, 'x-kubernetes-validations').length > 0) walk.unjudged();
  const inner = { ...node, lax: node.lax || schema['x-kubernetes-preserve-unknown-fields'] === true };
  const stored = isObject(value)
    ? walkObject(inner, value, walk)
    : Array.isArray(value)
      ? walkList(inner, value, walk)
      : value;
  // The server lets a value that does not change break a rule that came later.
  if (!equal(stored, live)) walk.checkValue(schema, stored, path, walk);
  return stored;
}
