import {
  at,
  entriesOf,
  equal,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
} from '../../../model/json.js';
import { checkObjectFields } from './metadata.js';
import { fieldOf, idOf, isResource, keysOf, typeFault } from './node.js';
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
}

function walkObject({ schema, live, path }: Node, value: JsonObject, walk: Walk): void {
  const resource = isResource(schema, path);
  if (resource) checkObjectFields(value, path, walk);
  for (const [key, field] of entriesOf(value)) {
    const known = fieldOf(schema, key);
    // The server drops the nulls in metadata.
    const kept =
      resource && key === 'metadata'
        ? Object.fromEntries(entriesOf(objectAt(field)).filter(([, part]) => part !== null))
        : field;
    if (known) walkNode({ schema: known, value: kept, live: at(live, key), path: [...path, key] }, walk);
  }
}

function walkList({ schema, live, path }: Node, value: Json[], walk: Walk): void {
  const items = objectAt(schema, 'items');
  if (!items) return;
  const unchanged = equal(value, live);
  const twins = keysOf(schema).length > 0 ? listAt(live) : [];
  for (const [i, item] of value.entries()) {
    const twin = unchanged ? item : twins.find((other) => equal(idOf(schema, other), idOf(schema, item)));
    walkNode({ schema: items, value: item, live: twin, path: [...path, i] }, walk);
  }
}

/** Checks a value, as the server would store it, against the rules of its schema. */
export function walkNode(node: Node, walk: Walk): void {
  const { schema, value, live, path } = node;
  // The server lets a value that does not change break a rule that came later.
  const changes = !equal(value, live);
  if (value === null && schema.nullable) {
    if (changes && listAt(schema, 'enum').length > 0) walk.complain(path, 'must not be null, since it has an enum');
    return;
  }
  const fault = typeFault(schema, value);
  if (fault) {
    if (changes) walk.complain(path, fault);
    return;
  }
  if (listAt(schema, 'x-kubernetes-validations').length > 0) walk.unjudged();
  // An apply that takes the last key from a map can leave a null in its place, which the server then refuses.
  if (changes && equal(value, {}) && isObject(live) && !schema.nullable) walk.unjudged();
  if (isObject(value)) walkObject(node, value, walk);
  else if (Array.isArray(value)) walkList(node, value, walk);
  if (changes) walk.checkValue(schema, value, path, walk);
}
