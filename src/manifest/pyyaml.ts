// What YAML means to PyYAML's `safe_load`, once Python has written the result as JSON.
// A date, `=` and `<<` stay text. They have no other meaning to keep: Python fails on them.
import type { YamlDialect } from './dialect.js';
import { fromFloat, fromInteger, isInt64 } from './number.js';
import { type Scalar, spelt } from './plain.js';

const WORDS = new Map<string, Scalar>([
  ...spelt('yes Yes YES true True TRUE on On ON', true),
  ...spelt('no No NO false False FALSE off Off OFF', false),
  ...spelt('~ null Null NULL', null),
  ['', null],
]);

const INTEGER = /^[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FLOAT = /^(?:[-+]?\d[\d_]*\.|\.\d)[\d_]*(?:[eE][-+]\d+)?$/;
const BASE_60_FLOAT = /^[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
/** Under any other tag PyYAML fails, makes what JSON cannot hold, or reads the text by other rules. */
const TAG = /^tag:yaml\.org,2002:(?:str|int|bool|null|map|seq|merge)$/;
/** BigInt takes quadratic time. */
const MAX_DIGITS = 1000;

/** The places of a number in base 60, such as `1:30`. Any other number has one. */
function placesOf(text: string): string[] {
  return text.replace(/^[-+]|_/g, '').split(':');
}

function integerOf(text: string): bigint | undefined {
  if (text.length > MAX_DIGITS || /^[-+]?0[bx]_+$/.test(text)) return undefined;
  const [first = '', ...rest] = placesOf(text);
  const size = rest.reduce((sum, place) => sum * 60n + BigInt(place), BigInt(first.replace(/^0(?=\d)/, '0o')));
  const value = text[0] === '-' ? -size : size;
  return isInt64(value) ? value : undefined;
}

function floatOf(text: string): number | undefined {
  // From the last place on, so that it rounds as PyYAML's sum does.
  let [size, unit] = [0, 1n];
  for (const place of placesOf(text).reverse()) {
    size += Number(place) * Number(unit);
    if (!Number.isFinite(size)) return undefined;
    unit *= 60n;
  }
  return text[0] === '-' ? -size : size;
}

/** An unquoted scalar, with integers as bigint and floats as number. Undefined for a number that cannot be kept. */
export function pythonScalar(text: string): Scalar | undefined {
  if (WORDS.has(text)) return WORDS.get(text);
  if (INTEGER.test(text)) return integerOf(text);
  if (FLOAT.test(text) || BASE_60_FLOAT.test(text)) return floatOf(text);
  return NOT_FINITE.test(text) ? undefined : text;
}

function value(text: string): Scalar | undefined {
  const scalar = pythonScalar(text);
  if (typeof scalar === 'bigint') return fromInteger(scalar);
  return typeof scalar === 'number' ? fromFloat(scalar) : scalar;
}

/** Undefined where Python would write an exponent or a negative zero. */
function floatKey(float: number): string | undefined {
  const size = Math.abs(float);
  if (!Object.is(float, 0) && (size < 1e-4 || size >= 1e16)) return undefined;
  return Number.isInteger(float) ? `${float}.0` : String(float);
}

function key(text: string): string | undefined {
  const scalar = pythonScalar(text);
  if (scalar === undefined || scalar === null) return undefined;
  return typeof scalar === 'number' ? floatKey(scalar) : String(scalar);
}

export const PYYAML: YamlDialect = {
  value,
  badValue: 'a number must be finite, and an integer must fit in 64 bits; put the value in quotes',
  key,
  badKey: 'a key cannot be null, or a very large or very small number; put it in quotes',
  // To PyYAML, JSON is YAML, in which 1e3 is a string.
  jsonNumber: value,
  mergeOverrides: false,
  allowsTag: (tag) => TAG.test(tag),
};
