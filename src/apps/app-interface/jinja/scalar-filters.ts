import { allowSize } from './budget.js';
import { type Builtin, builtin } from './builtin.js';
import { fail } from './error.js';
import { fixed, percentFormat } from './format.js';
import { safeJsonOf, textOf } from './print.js';
import { capitalize, replace, strip, upperFirst } from './strings.js';
import {
  asInteger,
  asNumber,
  defined,
  isNumber,
  itemsOf,
  pairsOf,
  truthy,
  tupleOf,
  Undefined,
  type Value,
} from './values.js';

/** Python's `urllib.parse.quote`. */
export function quote(text: string, safe: string): string {
  const kept = new Set(safe);
  return text.replace(/[^\w.~-]/gu, (char) =>
    kept.has(char) && char < '\x80' ? char : Buffer.from(char).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

function urlencode(value: Value): string {
  if (!(value instanceof Map) && !Array.isArray(value)) return quote(textOf(value), '/');
  const encode = (part: Value): string => quote(textOf(part), '').replaceAll('%20', '+');
  return (value instanceof Map ? pairsOf(value) : value).map((pair) => itemsOf(pair).map(encode).join('=')).join('&');
}

function indent(value: Value, width: Value = 4n, first: Value = false, blank: Value = false): string {
  const lines = textOf(value).split(/\r\n?|\n/);
  allowSize(lines.length * (typeof width === 'string' ? width.length : asInteger(width)));
  const margin = typeof width === 'string' ? width : ' '.repeat(Math.max(0, asInteger(width)));
  return lines.map((line, i) => ((i === 0 ? truthy(first) : line || truthy(blank)) ? margin + line : line)).join('\n');
}

function truncate(
  value: Value,
  length: Value = 255n,
  mid: Value = false,
  end: Value = '...',
  leeway: Value = 5n,
): string {
  const chars = [...textOf(value)];
  if (chars.length <= asInteger(length) + asInteger(leeway)) return textOf(value);
  const kept = chars.slice(0, Math.max(0, asInteger(length) - textOf(end).length)).join('');
  return (truthy(mid) || !kept.includes(' ') ? kept : kept.slice(0, kept.lastIndexOf(' '))) + textOf(end);
}

/** Without the spaces and the `_` between digits that Python allows in a number. */
function numeral(text: string, digit: string): string {
  return text.trim().replace(new RegExp(`(?<=${digit})_(?=${digit})`, 'gi'), '');
}

export function floatOf(value: Value): number | undefined {
  if (isNumber(value)) return Number(value);
  const text = typeof defined(value) === 'string' ? numeral(textOf(value), '\\d') : '';
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

const PREFIXES: Record<string, number> = { '0b': 2, '0o': 8, '0x': 16 };
const MOST_DIGITS = 300;

/** Python's `int(text, base)`. Base 0 goes by the prefix. */
function parseInteger(text: string, base: number): bigint | undefined {
  const [, sign, all = ''] = /^([-+]?)([\da-z]+)$/.exec(numeral(text, '[\\da-z]').toLowerCase()) ?? [];
  const prefixed = PREFIXES[all.slice(0, 2)];
  const radix = base || prefixed || 10;
  const digits = [...(prefixed === radix ? all.slice(2) : all)].map((digit) => Number.parseInt(digit, radix));
  if (digits.length === 0 || digits.some(Number.isNaN)) return undefined;
  if (digits.length > MOST_DIGITS) fail('the template makes a number that is too large');
  const size = digits.reduce((sum, digit) => sum * BigInt(radix) + BigInt(digit), 0n);
  return sign === '-' ? -size : size;
}

function integer(value: Value, fallback: Value = 0n, base: Value = 10n): Value {
  const exact = typeof value === 'string' ? parseInteger(value, asInteger(base)) : value;
  if (typeof exact === 'bigint') return exact;
  const number = floatOf(value);
  return number !== undefined && Number.isFinite(number) ? BigInt(Math.trunc(number)) : fallback;
}

/** To tens, hundreds and so on. An exact half goes to the even neighbour. */
function roundWhole(value: bigint | number, zeros: number): Value {
  if (zeros > MOST_DIGITS) fail('the template makes a number that is too large');
  const size = value < 0 ? -value : value;
  const [unit, whole] = [10n ** BigInt(zeros), typeof size === 'bigint' ? size : BigInt(Math.trunc(size))];
  const [below, half] = [whole - (whole % unit), unit / 2n];
  const isUp = size > below + half || (size >= below + half && (below / unit) % 2n === 1n);
  const rounded = isUp ? below + unit : below;
  if (typeof value === 'bigint') return value < 0 ? -rounded : rounded;
  return Math.sign(value) * Number(rounded);
}

function round(value: Value, precision: Value = 0n, method: Value = 'common'): Value {
  const [places, number] = [asInteger(precision), asNumber(value)];
  if (method === 'common') {
    if (!Number.isFinite(number)) return number;
    const exact = typeof value === 'number' ? value : BigInt(value as bigint | boolean);
    if (places < 0) return roundWhole(exact, -places);
    return typeof exact === 'bigint' ? exact : Number(fixed(exact, places));
  }
  if (method !== 'ceil' && method !== 'floor') fail('the method must be common, ceil or floor');
  // Python rounds to an integer here, which has no negative zero.
  return ((method === 'ceil' ? Math.ceil : Math.floor)(number * 10 ** places) + 0) / 10 ** places;
}

const fallback = builtin('default_value? boolean?', (value, other = '', whenEmpty = false) =>
  value instanceof Undefined || (truthy(whenEmpty) && !truthy(value)) ? other : value,
);

export const SCALAR_FILTERS: Record<string, Builtin> = {
  default: fallback,
  d: fallback,
  string: builtin('', textOf),
  upper: builtin('', (value) => textOf(value).toUpperCase()),
  lower: builtin('', (value) => textOf(value).toLowerCase()),
  capitalize: builtin('', (value) => capitalize(textOf(value))),
  title: builtin('', (value) => textOf(value).replace(/[^-\s({[<]+/g, upperFirst)),
  trim: builtin('chars?', (value, chars = null) => strip(textOf(value), chars, 'both')),
  replace: builtin('old new count?', (value, old, fresh, count = null) =>
    replace(textOf(value), textOf(old), textOf(fresh), asInteger(count ?? -1n)),
  ),
  indent: builtin('width? first? blank?', indent),
  truncate: builtin('length? killwords? end? leeway?', truncate),
  format: (value, positional, named) =>
    percentFormat(textOf(value), named.size ? new Map(named) : tupleOf(...positional)),
  tojson: builtin('indent?', (value, width = null) =>
    safeJsonOf(value, width === null ? undefined : Math.max(0, asInteger(width))),
  ),
  urlencode: builtin('', urlencode),
  int: builtin('default? base?', integer),
  float: builtin('default?', (value, other = 0) => floatOf(value) ?? other),
  abs: builtin('', (value) => (typeof value === 'bigint' ? (value < 0n ? -value : value) : Math.abs(asNumber(value)))),
  round: builtin('precision? method?', round),
};
