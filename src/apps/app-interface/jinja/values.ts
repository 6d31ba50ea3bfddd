import { entriesOf, type Json } from '../../../model/json.js';
import { fail, TemplateError } from './error.js';

/** Python's types: an int is a bigint and a float is a number. */
export type Scalar = null | boolean | bigint | number | string;

/**
 * All that a template can hold. A dict is a Map and a tuple is a frozen array. No JavaScript property is ever looked
 * up by a name from a template, which is what keeps it away from prototypes and the host.
 */
export type Value = Scalar | Value[] | Dict | Callable | Undefined | Unreadable;
export type Dict = Map<Scalar, Value>;
export type Named = Map<string, Value>;
export type Callable = (positional: Value[], named: Named) => Value;

/** It can be tested for and given a default. Any other use fails. */
export class Undefined {
  constructor(readonly why: string) {}
}

/** Data that is broken in git. Reading it fails, and no `default` hides that. */
export class Unreadable {
  constructor(readonly error: Error) {}
}

/** A dict that prints as JSON, for fields that qontract-reconcile hands to templates as JSON text. */
export class JsonDict extends Map<Scalar, Value> {}

/** What `namespace()` makes: the one thing that `set a.b` can change. */
export class Attributes extends Map<Scalar, Value> {}

/** An item that `groupby` makes: a tuple whose two parts have names too. */
export class Group extends Array<Value> {
  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }
}

export function fromJson(json: Json, fromNumber: (number: number) => Value = wholeAsInteger): Value {
  if (typeof json === 'number') return fromNumber(json);
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map((item) => fromJson(item, fromNumber));
  return new Map(entriesOf(json).map(([key, value]) => [key, fromJson(value, fromNumber)]));
}

function wholeAsInteger(number: number): Value {
  return Number.isSafeInteger(number) ? BigInt(number) : number;
}

export function tupleOf(...items: Value[]): Value[] {
  return Object.freeze(items) as Value[];
}

/** A tuple if `model` is one, else a list. */
export function like(model: Value[], items: Value[]): Value[] {
  return Object.isFrozen(model) ? (Object.freeze(items) as Value[]) : items;
}

export function defined(value: Value): Exclude<Value, Undefined | Unreadable> {
  if (value instanceof Undefined) throw new TemplateError(value.why);
  if (value instanceof Unreadable) throw value.error;
  return value;
}

export function typeOf(value: Value): string {
  const known = defined(value);
  if (known === null) return 'None';
  if (Array.isArray(known)) return Object.isFrozen(known) ? 'a tuple' : 'a list';
  if (known instanceof Map) return 'a dict';
  return typeof known === 'bigint' ? 'an integer' : `a ${typeof known}`;
}

export function truthy(value: Value): boolean {
  const known = defined(value);
  if (Array.isArray(known)) return known.length > 0;
  return known instanceof Map ? known.size > 0 : Boolean(known);
}

export function isNumber(value: Value): value is bigint | number | boolean {
  return typeof value === 'bigint' || typeof value === 'number' || typeof value === 'boolean';
}

export function asString(value: Value): string {
  return typeof value === 'string' ? value : fail(`expected a string, but got ${typeOf(value)}`);
}

export function asNumber(value: Value): number {
  return isNumber(value) ? Number(value) : fail(`expected a number, but got ${typeOf(value)}`);
}

export function asInteger(value: Value): number {
  return typeof value === 'number' ? fail('expected an integer, but got a fraction') : asNumber(value);
}

export function asDict(value: Value): Dict {
  return value instanceof Map ? value : fail(`expected a dict, but got ${typeOf(value)}`);
}

export function asKey(value: Value): Scalar {
  return value === null || typeof value === 'string' || isNumber(value)
    ? value
    : fail(`${typeOf(value)} cannot be a key`);
}

/** What a loop over it would see, as a new list. */
export function itemsOf(value: Value): Value[] {
  if (Array.isArray(value) || typeof value === 'string') return [...value];
  return value instanceof Map ? [...value.keys()] : fail(`cannot loop over ${typeOf(value)}`);
}

export function pairsOf(value: Value): Value[][] {
  return [...asDict(value)].map(([key, item]) => tupleOf(key, item));
}

export function same(a: Value, b: Value): boolean {
  const [left, right] = [defined(a), defined(b)];
  if (isNumber(left) && isNumber(right)) return left <= right && left >= right;
  if (Array.isArray(left) && Array.isArray(right)) {
    return (
      typeOf(left) === typeOf(right) && left.length === right.length && left.every((x, i) => same(x, right[i] ?? null))
    );
  }
  if (!(left instanceof Map && right instanceof Map)) return left === right;
  return left.size === right.size && [...left].every(([key, x]) => right.has(key) && same(x, right.get(key) ?? null));
}

export function order(a: Value, b: Value): number {
  if ((isNumber(a) && isNumber(b)) || (typeof a === 'string' && typeof b === 'string'))
    return a < b ? -1 : a > b ? 1 : 0;
  if (!Array.isArray(a) || !Array.isArray(b) || typeOf(a) !== typeOf(b))
    fail(`cannot compare ${typeOf(a)} with ${typeOf(b)}`);
  const differs = a.findIndex((item, i) => i < b.length && !same(item, b[i] ?? null));
  return differs < 0 ? a.length - b.length : order(a[differs] ?? null, b[differs] ?? null);
}
