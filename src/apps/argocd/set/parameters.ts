// A generator yields sets of parameters. In the plain syntax each is flat and all strings; with Go templates it is nested.
import { entriesOf, type Json, type JsonObject } from '../../../model/json.js';
import { childrenOf } from '../../../model/paths.js';
import type { StringMap } from '../../../model/resource.js';

export type Parameters = JsonObject;

/** As Go's `%v` prints what it read from YAML, where every number is a float. */
function printed(value: Json): string {
  if (value === null) return '<nil>';
  if (typeof value !== 'number' && typeof value !== 'bigint') return String(value);
  const size = Math.abs(Number(value));
  if (size === 0 || (size >= 1e-4 && size < 1e6)) return String(value);
  return Number(value)
    .toExponential()
    .replace(/(?<=e[-+])\d$/, '0$&');
}

export function flattened(value: JsonObject): StringMap {
  const entries = (member: Json, name: string): [string, string][] =>
    typeof member === 'object' && member !== null
      ? childrenOf(member).flatMap(([step, child]) => entries(child, `${name}.${step}`))
      : [[name, printed(member)]];
  return Object.fromEntries(entriesOf(value).flatMap(([key, member]) => entries(member, key)));
}

/** As a name of an object. */
export function normalized(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^a-z0-9.-]/gu, '-')
    .slice(0, 253)
    .replace(/^[-.]+|[-.]+$/g, '');
}
