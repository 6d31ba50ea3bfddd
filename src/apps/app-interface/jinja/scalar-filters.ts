import { allowSize } from './budget.js';
import { type Builtin, builtin } from './builtin.js';
import { fail } from './error.js';
import { fixed, percentFormat } from './format.js';
import { safeJsonOf, textOf } from './print.js';
import { capitalize, replace, strip } from './strings.js';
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

function floatOf(value: Value): number | undefined {
  if (isNumber(value)) return Number(value);
  const text = typeof defined(value) === 'string' ? textOf(value).trim() : '';
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

function integer(value: Value, fallback: Value = 0n, base: Value = 10n): Value {
  if (typeof value === 'bigint') return value;
  if (typeof value === 'string' && base === 10n && /^-?\d{1,70}$/.test(value)) return BigInt(value);
  const number = typeof value === 'string' && base !== 10n ? Number.parseInt(value, asInteger(base)) : floatOf(value);
  return number !== undefined && Number.isFinite(number) ? BigInt(Math.trunc(number)) : fallback;
}

function round(value: Value, precision: Value = 0n, method: Value = 'common'): Value {
  const places = asInteger(precision);
  if (places < 0) fail('a negative precision is not supported');
  if (method === 'common') return typeof value === 'bigint' ? value : Number(fixed(asNumber(value), places));
  if (method !== 'ceil' && method !== 'floor') fail('the method must be common, ceil or floor');
  return (method === 'ceil' ? Math.ceil : Math.floor)(asNumber(value) * 10 ** places) / 10 ** places;
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };
const escaped = builtin('', (value) => textOf(value).replace(/[&<>"']/g, (char) => ENTITIES[char] ?? char));

const fallback = builtin('default_value? boolean?', (value, other = '', whenEmpty = false) =>
  value instanceof Undefined || (truthy(whenEmpty) && !truthy(value)) ? other : value,
);

export const SCALAR_FILTERS: Record<string, Builtin> = {
  default: fallback,
  d: fallback,
  escape: escaped,
  e: escaped,
  string: builtin('', textOf),
  safe: builtin('', textOf),
  upper: builtin('', (value) => textOf(value).toUpperCase()),
  lower: builtin('', (value) => textOf(value).toLowerCase()),
  capitalize: builtin('', (value) => capitalize(textOf(value))),
  title: builtin('', (value) => textOf(value).replace(/[^-\s({[<]+/g, capitalize)),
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
