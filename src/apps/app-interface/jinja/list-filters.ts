import { itemOf } from './access.js';
import { allowSize } from './budget.js';
import { type Builtin, builtin } from './builtin.js';
import { fail } from './error.js';
import { calculate } from './operators.js';
import { reprOf, textOf } from './print.js';
import { join, reversed } from './strings.js';
import {
  asInteger,
  asString,
  Group,
  isNumber,
  itemsOf,
  type Named,
  order,
  pairsOf,
  same,
  truthy,
  Undefined,
  type Value,
} from './values.js';

/** Runs another filter or a test by name, at the rendering's expense. */
export type Apply = (kind: 'filter' | 'test', name: string, subject: Value, positional: Value[], named: Named) => Value;

/** Follows `a.b.0`; None is the item itself. */
function dig(item: Value, attribute: Value): Value {
  if (attribute === null) return item;
  const steps = textOf(attribute).split('.');
  return steps.reduce((value, step) => itemOf(value, /^\d+$/.test(step) ? BigInt(step) : step), item);
}

function sortKey(item: Value, caseSensitive: Value, attribute: Value): Value {
  const key = dig(item, attribute);
  return typeof key === 'string' && !truthy(caseSensitive) ? key.toLowerCase() : key;
}

function sort(list: Value, reverse: Value = false, caseSensitive: Value = false, attribute: Value = null): Value[] {
  const attributes = typeof attribute === 'string' ? attribute.split(',') : [attribute];
  const items = itemsOf(list);
  allowSize(items.length * attributes.length);
  return items
    .map((item) => ({ item, key: attributes.map((one) => sortKey(item, caseSensitive, one)) }))
    .sort((a, b) => (truthy(reverse) ? order(b.key, a.key) : order(a.key, b.key)))
    .map(({ item }) => item);
}

function unique(list: Value, caseSensitive: Value = false, attribute: Value = null): Value[] {
  const seen = new Set<string>();
  // 1, 1.0 and True are one value.
  const idOf = (key: Value): string => reprOf(isNumber(key) && Number.isInteger(Number(key)) ? BigInt(key) : key);
  return itemsOf(list).filter((item) => seen.size < seen.add(idOf(sortKey(item, caseSensitive, attribute))).size);
}

function batch(list: Value, count: Value, filler: Value = null): Value[] {
  const [items, size] = [itemsOf(list), asInteger(count)];
  if (size < 1) fail('a batch needs at least one item');
  allowSize(filler === null ? 0 : size);
  while (filler !== null && items.length % size) items.push(filler);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

function slice(list: Value, slices: Value, filler: Value = null): Value[] {
  const [items, length] = [itemsOf(list), asInteger(slices)];
  if (length < 1) fail('there must be at least one slice');
  allowSize(length);
  const longer = items.length % length;
  const start = (i: number): number => i * Math.floor(items.length / length) + Math.min(i, longer);
  return Array.from({ length }, (_, i) => [
    ...items.slice(start(i), start(i + 1)),
    ...(filler !== null && i >= longer ? [filler] : []),
  ]);
}

function groupby(list: Value, attribute: Value, fallback: Value = null, caseSensitive: Value = false): Value[] {
  const keyed = itemsOf(list).map((item) => {
    const found = dig(item, attribute);
    const grouper = found instanceof Undefined && fallback !== null ? fallback : found;
    return { item, grouper, key: sortKey(grouper, caseSensitive, null) };
  });
  const groups: { grouper: Value; key: Value; items: Value[] }[] = [];
  for (const { item, grouper, key } of keyed.sort((a, b) => order(a.key, b.key))) {
    const last = groups.at(-1);
    if (last && same(last.key, key)) last.items.push(item);
    else groups.push({ grouper, key, items: [item] });
  }
  return groups.map(({ grouper, items }) => Object.freeze(Group.of<Value>(grouper, items)) as Value[]);
}

function head(items: Value[]): Value {
  return items.length ? (items[0] ?? null) : new Undefined('the sequence is empty');
}

function selecting(apply: Apply, keep: boolean, byAttribute: boolean): Builtin {
  return (list, positional, named) => {
    const [attribute = null, test, ...args] = byAttribute ? positional : [null, ...positional];
    return itemsOf(list).filter((item) => {
      const subject = dig(item, attribute);
      return truthy(test === undefined ? subject : apply('test', asString(test), subject, args, named)) === keep;
    });
  };
}

function mapping(apply: Apply): Builtin {
  const byAttribute = builtin('attribute default?', (item, attribute, fallback = null) => {
    const value = dig(item, attribute);
    return value instanceof Undefined && fallback !== null ? fallback : value;
  });
  return (list, [filter, ...args], named) =>
    itemsOf(list).map((item) =>
      filter === undefined ? byAttribute(item, [], named) : apply('filter', asString(filter), item, args, named),
    );
}

const length = builtin('', (list) => BigInt(itemsOf(list).length));

export const LIST_FILTERS: Record<string, Builtin> = {
  length,
  count: length,
  list: builtin('', itemsOf),
  first: builtin('', (list) => head(itemsOf(list))),
  last: builtin('', (list) => head(itemsOf(list).slice(-1))),
  reverse: builtin('', (list) => (typeof list === 'string' ? reversed(list) : itemsOf(list).reverse())),
  join: builtin('d? attribute?', (list, separator = '', attribute = null) =>
    join(
      itemsOf(list).map((item) => textOf(dig(item, attribute))),
      textOf(separator),
    ),
  ),
  sort: builtin('reverse? case_sensitive? attribute?', sort),
  unique: builtin('case_sensitive? attribute?', unique),
  min: builtin('case_sensitive? attribute?', (list, exact, attribute) => head(sort(list, false, exact, attribute))),
  max: builtin('case_sensitive? attribute?', (list, exact, attribute) => head(sort(list, true, exact, attribute))),
  sum: builtin('attribute? start?', (list, attribute = null, start = 0n) => {
    const terms = itemsOf(list).map((item) => dig(item, attribute));
    if (Array.isArray(start)) return [start, ...terms.map(itemsOf)].flat();
    return terms.reduce((total, term) => calculate('+', total, term), start);
  }),
  batch: builtin('linecount fill_with?', batch),
  slice: builtin('slices fill_with?', slice),
  groupby: builtin('attribute default? case_sensitive?', groupby),
  random: () => fail('the filter "random" is not supported: a preview would differ from its apply'),
  items: builtin('', (dict) => (dict instanceof Undefined ? [] : pairsOf(dict))),
  dictsort: builtin('case_sensitive? by? reverse?', (dict, exact = false, by = 'key', reverse = false) =>
    sort(pairsOf(dict), reverse, exact, by === 'value' ? 1n : 0n),
  ),
};

/** The filters that run other filters and tests. */
export function higherFilters(apply: Apply): Record<string, Builtin> {
  return {
    map: mapping(apply),
    select: selecting(apply, true, false),
    reject: selecting(apply, false, false),
    selectattr: selecting(apply, true, true),
    rejectattr: selecting(apply, false, true),
  };
}
