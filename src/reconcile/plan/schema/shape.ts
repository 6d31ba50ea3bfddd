import { entriesOf, equal, isObject, type Json, type JsonObject, objectAt, type Path } from '../../../model/json.js';
import { didYouMean } from '../../../model/suggest.js';
import { OBJECT_FIELDS } from './metadata.js';
import { idOf, isResource, keysOf, typeFault } from './node.js';
import type { Findings, Schema } from './types.js';

interface Place {
  path: Path;
  /** Unknown fields pass anywhere below `x-kubernetes-preserve-unknown-fields`, but for metadata. */
  lax?: boolean;
  /** The object is a stored one, in which only a wrong type matters. */
  stored?: boolean;
}

function checkObject(schema: Schema, value: JsonObject, place: Place, findings: Findings): void {
  const resource = isResource(schema, place.path);
  const properties = { ...objectAt(schema, 'properties'), ...(resource && OBJECT_FIELDS) };
  const open = place.lax || schema.additionalProperties === true || Object.keys(properties).length === 0;
  for (const [key, field] of entriesOf(value)) {
    const known = objectAt(properties, key) ?? objectAt(schema, 'additionalProperties');
    const path = [...place.path, key];
    if (known)
      checkShape(known, field, { ...place, path, lax: place.lax && !(resource && key === 'metadata') }, findings);
    else if (!open && !place.stored) {
      findings.complain(path, `is an unknown field${didYouMean(key, Object.keys(properties))}`);
    }
  }
}

function checkList(schema: Schema, value: Json[], place: Place, findings: Findings): void {
  const items = objectAt(schema, 'items') ?? {};
  for (const [i, item] of value.entries()) checkShape(items, item, { ...place, path: [...place.path, i] }, findings);
  const keys = keysOf(schema);
  if (place.stored || (keys.length === 0 && schema['x-kubernetes-list-type'] !== 'set')) return;
  const ids = value.map((item) => idOf(schema, item));
  for (const [i, id] of ids.entries()) {
    const path = [...place.path, i];
    const first = ids.findIndex((other) => equal(other, id));
    if (keys.length === 0 && typeof id === 'object') {
      findings.complain(path, 'must be a string, number or boolean: the server cannot apply a set of anything else');
    } else if (first < i) {
      findings.complain(path, `${keys.length > 0 ? `has the same ${keys.join(' and ')} as` : 'repeats'} item ${first}`);
    }
  }
}

/** What the server asks of a document before it can merge it: known fields, right types and distinct list items. */
export function checkShape(schema: Schema, value: Json, place: Place, findings: Findings): void {
  if (value === null) return;
  // Whether a number is whole is asked later, with the rules.
  const fault = typeFault(schema, typeof value === 'number' && place.stored ? 0 : value);
  const inner = { ...place, lax: place.lax || schema['x-kubernetes-preserve-unknown-fields'] === true };
  if (fault) findings.complain(place.path, fault);
  else if (isObject(value)) checkObject(schema, value, inner, findings);
  else if (Array.isArray(value)) checkList(schema, value, inner, findings);
}
