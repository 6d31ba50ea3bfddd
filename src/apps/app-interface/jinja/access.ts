import { type Builtin, builtin, table } from './builtin.js';
import { fail } from './error.js';
import { reprOf } from './print.js';
import { STRING_METHODS } from './strings.js';
import {
  Attributes,
  asDict,
  asInteger,
  asKey,
  type Callable,
  type Dict,
  defined,
  Group,
  itemsOf,
  like,
  pairsOf,
  same,
  typeOf,
  Undefined,
  Unreadable,
  type Value,
} from './values.js';

/** What a method needs from the rendering that calls it. */
interface Meter {
  weigh<T extends Value>(value: T): T;
  /** Told when a value changes in place. */
  mutated(): void;
}

function changeable(list: Value[]): Value[] {
  return Object.isFrozen(list) ? fail('a tuple cannot be changed') : list;
}

function readable(value: Value): Value {
  return value instanceof Unreadable ? defined(value) : value;
}

const DICT_METHODS = table<Builtin<Dict>>({
  items: builtin<Dict>('', pairsOf),
  keys: builtin('', (dict) => [...dict.keys()]),
  values: builtin('', (dict) => [...dict.values()]),
  get: builtin('key default?', (dict, key, fallback = null) =>
    dict.has(asKey(key)) ? readable(dict.get(asKey(key)) ?? null) : fallback,
  ),
  copy: builtin('', (dict) => new Map(dict)),
  update: (dict, [other = new Map()], named) => {
    for (const [key, value] of [...asDict(other), ...named]) dict.set(key, value);
    return null;
  },
});

const LIST_METHODS = table<Builtin<Value[]>>({
  index: builtin('value', (list, value) => {
    const position = list.findIndex((item) => same(item, value));
    return position < 0 ? fail(`${reprOf(value)} is not in the list`) : BigInt(position);
  }),
  count: builtin('value', (list, value) => BigInt(list.filter((item) => same(item, value)).length)),
  append: builtin('value', (list, value) => {
    changeable(list).push(value);
    return null;
  }),
  extend: builtin('iterable', (list, values) => {
    for (const value of itemsOf(values)) changeable(list).push(value);
    return null;
  }),
});

const MUTATORS = ['append', 'extend', 'update'];

function bound<T extends Value>(
  methods: Map<string, Builtin<T>>,
  subject: T,
  name: string,
  meter: Meter,
): Callable | undefined {
  const method = methods.get(name);
  if (!method) return undefined;
  return (positional, named) => {
    if (MUTATORS.includes(name)) meter.mutated();
    else if (name !== 'get') meter.weigh(subject);
    return method(subject, positional, named);
  };
}

/** `subject[key]`. */
export function itemOf(subject: Value, key: Value): Value {
  const known = defined(subject);
  let found: Value | undefined;
  if (known instanceof Group && typeof key === 'string') found = known[['grouper', 'list'].indexOf(key)];
  else if (known instanceof Map) found = known.get(asKey(key));
  else if (typeof key === 'bigint' && Array.isArray(known)) found = known.at(Number(key));
  else if (typeof key === 'bigint' && typeof known === 'string') found = [...known].at(Number(key));
  return found === undefined ? new Undefined(`${typeOf(known)} has no ${reprOf(key)}`) : readable(found);
}

/** `subject.name`: as in Jinja2, a method goes before a key. */
export function attributeOf(subject: Value, name: string, meter: Meter): Value {
  let method: Callable | undefined;
  if (typeof subject === 'string') method = bound(STRING_METHODS, subject, name, meter);
  else if (Array.isArray(subject)) method = bound(LIST_METHODS, subject, name, meter);
  else if (subject instanceof Map && !(subject instanceof Attributes))
    method = bound(DICT_METHODS, subject, name, meter);
  return method ?? itemOf(subject, name);
}

/** The filter `attr`, which never finds a key of a dict. */
export function attributeAlone(subject: Value, name: string, meter: Meter): Value {
  const isDict = subject instanceof Map && !(subject instanceof Attributes);
  return attributeOf(isDict && !DICT_METHODS.has(name) ? new Map() : subject, name, meter);
}

export function sliceOf(subject: Value, [from = null, to = null, by = null]: Value[]): Value {
  if (typeof subject !== 'string' && !Array.isArray(subject)) fail(`cannot slice ${typeOf(subject)}`);
  const all = itemsOf(subject);
  const step = by === null ? 1 : asInteger(by) || fail('the step of a slice cannot be zero');
  const [least, most] = step > 0 ? [0, all.length] : [-1, all.length - 1];
  const clamped = (bound: Value, fallback: number): number => {
    if (bound === null) return fallback;
    const position = asInteger(bound);
    return Math.max(least, Math.min(most, position < 0 ? position + all.length : position));
  };
  const end = clamped(to, step > 0 ? most : least);
  const taken: Value[] = [];
  for (let i = clamped(from, step > 0 ? least : most); step > 0 ? i < end : i > end; i += step)
    taken.push(all[i] ?? null);
  return typeof subject === 'string' ? taken.join('') : like(subject, taken);
}
