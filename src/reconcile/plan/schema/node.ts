import { at, type Json, listAt, objectAt, type Path, stringAt } from '../../../model/json.js';
import type { Schema } from './types.js';

// What one node of a schema says about its value.

function typeOf(value: Json): string {
  if (value === null) return 'null';
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 'integer' : 'number';
  if (Number.isInteger(value) && Math.abs(Number(value)) < 2 ** 63) return 'integer';
  return Array.isArray(value) ? 'array' : typeof value;
}

export const isWhole = (value: Json): value is number | bigint => typeOf(value) === 'integer';

/** The complaint about a value of the wrong type. */
export function typeFault(schema: Schema, value: Json): string | undefined {
  const type = stringAt(schema, 'type');
  const types = type ? [type] : schema['x-kubernetes-int-or-string'] ? ['integer', 'string'] : [];
  const fits = types.length === 0 || types.includes(typeOf(value)) || (type === 'number' && isWhole(value));
  return fits ? undefined : `must be of type ${types.join(' or ')}, not ${typeOf(value)}`;
}

export const isResource = (schema: Schema, path: Path): boolean =>
  path.length === 0 || schema['x-kubernetes-embedded-resource'] === true;

export const fieldOf = (schema: Schema, key: string): Schema | undefined =>
  objectAt(schema, 'properties', key) ?? objectAt(schema, 'additionalProperties');

export const keysOf = (list: Schema): string[] => listAt(list, 'x-kubernetes-list-map-keys').map(String);

/** What tells an item from the others in its list: its keys, or else all of it. */
export function idOf(list: Schema, item: Json): Json {
  const keys = keysOf(list);
  if (keys.length === 0) return item;
  return Object.fromEntries(
    keys.map((key) => [key, at(item, key) ?? at(list, 'items', 'properties', key, 'default') ?? null]),
  );
}
