import { keyName } from '../../../config/faults.js';
import { entriesOf, isObject, type Json, type JsonObject, own } from '../../../model/json.js';
import type { StringMap } from '../../../model/resource.js';
import { attempt, Fault, type FilePosition, invalidateField, within } from './fault.js';

export interface Context {
  /** Gets every fault, whether or not anything ever reads the field. */
  faults: Fault[];
  /** The document at a `$ref`, which may not be filled in yet. */
  follow(ref: string, schema: string, place: FilePosition): object;
  /** Checks a provider's path, and gives it from the repository's root. */
  resource(path: string, place: FilePosition): string;
}

/** Checks a value and gives it typed, or throws a Fault. Null counts as absent. */
export type Shape<T> = (value: Json | undefined, place: FilePosition, context: Context) => T;

export type Fields = Record<string, Shape<unknown>>;
export type Read<F extends Fields> = { readonly [K in keyof F]: ReturnType<F[K]> } & {
  place: FilePosition;
  raw: JsonObject;
};

/** Records a fault. The message continues the field's name. */
export function flag(context: Context, place: FilePosition, message: string, code = 'bad-data'): Fault {
  const fault = new Fault(code, `${keyName(place.path)} ${message}`, place);
  context.faults.push(fault);
  return fault;
}

export function checked<T extends Json>(expected: string, fits: (value: Json) => boolean): Shape<T> {
  return (value, place, context) => {
    if (value === undefined || value === null) throw flag(context, place, 'is missing');
    if (!fits(value)) throw flag(context, place, `must be ${expected}`);
    return value as T;
  };
}

export function matching(pattern: RegExp, expected: string): Shape<string> {
  return checked(expected, (value) => typeof value === 'string' && pattern.test(value));
}

export function oneOf<const T extends string>(...choices: T[]): Shape<T> {
  return checked(`one of ${choices.join(', ')}`, (value) => choices.includes(value as T));
}

export const text = matching(/./s, 'a string');
export const object = checked<JsonObject>('a mapping', isObject);
/** False when absent. */
export const bool = or(
  checked<boolean>('true or false', (value) => typeof value === 'boolean'),
  false,
);

export function or<T, Fallback>(shape: Shape<T>, fallback: Fallback): Shape<T | Fallback> {
  return (value, place, context) => (value === undefined || value === null ? fallback : shape(value, place, context));
}

export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return or(shape, undefined);
}

/** For a list, whose absence would otherwise read as the removal of all that it held. */
export function required<T>(shape: Shape<T>): Shape<T> {
  const given = checked('given', () => true);
  return (value, place, context) => shape(given(value, place, context), place, context);
}

const writtenVersion = checked<number | string>('a version: a whole number, or LATEST', (value) =>
  typeof value === 'object' ? false : /^(\d{1,9}|latest)$/i.test(String(value)),
);

/** A secret's version. Undefined is the newest, which qontract-reconcile also writes as 0 or LATEST. */
export const secretVersion: Shape<number | undefined> = (...args) =>
  Number(optional(writtenVersion)(...args)) || undefined;

function allSound<T>(items: (T | Fault)[]): T[] {
  for (const item of items) if (item instanceof Fault) throw item;
  return items as T[];
}

/** A list in which a broken item leaves the others usable. */
export function mixedList<T>(item: Shape<T>): Shape<(T | Fault)[]> {
  const items = or(checked<Json[]>('a list', Array.isArray), []);
  return (value, place, context) =>
    items(value, place, context).map((each, i) => attempt(() => item(each, within(place, i), context)));
}

export function list<T>(item: Shape<T>): Shape<T[]> {
  return (...args) => allSound(mixedList(item)(...args));
}

const quoted = matching(/^/, 'a string: put it in quotes');

export const strings: Shape<StringMap> = (value, place, context) => {
  const entries = entriesOf(object(value ?? {}, place, context));
  allSound(entries.map(([key, each]) => attempt(() => quoted(each, within(place, key), context))));
  return (value ?? {}) as StringMap;
};

/** Whether two names differ by case, by `_` and `-`, or by one slip of a finger. */
function isSlip(typed: string, meant: string): boolean {
  if (Math.abs(typed.length - meant.length) > 3) return false;
  const [a = '', b = ''] = [typed, meant].map((name) => name.toLowerCase().replace(/[-_]/g, ''));
  let i = 0;
  while (i < a.length && a[i] === b[i]) i++;
  const agree = (skipA: number, skipB: number): boolean => a.slice(i + skipA) === b.slice(i + skipB);
  return agree(1, 1) || agree(1, 0) || agree(0, 1) || (a[i] === b[i + 1] && a[i + 1] === b[i] && agree(2, 2));
}

/** Checks each field by itself: reading one that is broken throws its Fault. */
export function fill(into: object, fields: Fields, raw: JsonObject, place: FilePosition, context: Context): void {
  const unknown = Object.keys(raw).filter((key) => !Object.hasOwn(fields, key));
  Object.assign(into, { place, raw });
  for (const [key, shape] of Object.entries(fields)) {
    const given = own(raw, key);
    // Other fields are accepted, but a misspelt one would read as the removal of all that it holds.
    const slip = given === undefined ? unknown.find((other) => isSlip(other, key)) : undefined;
    const value = slip
      ? flag(context, within(place, slip), `is not a known field (did you mean "${key}"?)`)
      : attempt(() => shape(given, within(place, key), context));
    if (value instanceof Fault) invalidateField(into, key, value);
    else Object.assign(into, { [key]: value });
  }
}

export function record<F extends Fields>(fields: F): Shape<Read<F>> {
  return (value, place, context) => {
    const into = {};
    fill(into, fields, object(value, place, context), place, context);
    return into as Read<F>;
  };
}

const pointer = checked<{ $ref: string }>(
  'a reference such as {$ref: /path/file.yml}',
  (value) => isObject(value) && typeof value.$ref === 'string',
);

export function ref<T>(schema: string): Shape<T> {
  return (value, place, context) => context.follow(pointer(value, place, context).$ref, schema, place) as T;
}

export function recordOrRef<F extends Fields>(fields: F, schema: string): Shape<Read<F>> {
  return (value, ...rest) =>
    (isObject(value) && '$ref' in value ? ref<Read<F>>(schema) : record(fields))(value, ...rest);
}
