// What YAML means to PyYAML's `safe_load`, once Python has written the result as JSON.
// A date, `!!binary`, `=` and `<<` are text. They have no other meaning to keep: Python fails on them.
import { STANDARD, type YamlDialect } from './dialect.js';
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
/** Under a tag, Python's own `int` and `float` read the digits, and they take more spellings. */
const TAGGED_OCTAL = /^[-+]?0[oO][0-7]+$/;
const TAGGED_FLOAT = /^[-+]?(?:\d+:)*(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
/** Under any other tag PyYAML fails, or makes a collection of another shape than the one written. */
const TAG = /^(?:!|tag:yaml\.org,2002:(?:str|int|float|bool|null|binary|timestamp|map|seq|merge))$/;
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

/** A scalar, with integers as bigint and floats as number. Undefined for a number that cannot be kept. */
export function pythonScalar(text: string, tag?: string): Scalar | undefined {
  if (tag === `${STANDARD}float`) {
    const digits = text.replaceAll('_', '');
    return TAGGED_FLOAT.test(digits) ? floatOf(digits) : undefined;
  }
  if (tag === `${STANDARD}int`) {
    const digits = text.replaceAll('_', '');
    return INTEGER.test(digits) || TAGGED_OCTAL.test(digits) ? integerOf(digits) : undefined;
  }
  if (WORDS.has(text)) return WORDS.get(text);
  if (INTEGER.test(text)) return integerOf(text);
  if (FLOAT.test(text) || BASE_60_FLOAT.test(text)) return floatOf(text);
  return NOT_FINITE.test(text) ? undefined : text;
}

function value(text: string, tag?: string): Scalar | undefined {
  const scalar = pythonScalar(text, tag);
  if (typeof scalar === 'bigint') return fromInteger(scalar);
  return typeof scalar === 'number' ? fromFloat(scalar) : scalar;
}

/** A float as Python writes it. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return String(value).toLowerCase().replace('inity', '');
  if (Object.is(value, -0)) return '-0.0';
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return value.toExponential().replace(/(e[-+])(\d)$/, '$10$2');
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

function key(text: string, tag?: string): string | undefined {
  const scalar = pythonScalar(text, tag);
  if (scalar === undefined) return undefined;
  return typeof scalar === 'number' ? floatText(scalar) : String(scalar);
}

export const PYYAML: YamlDialect = {
  value,
  badValue: 'a number must be finite, and an integer must fit in 64 bits; put the value in quotes',
  key,
  badKey: 'a number must be finite, and an integer must fit in 64 bits; put the key in quotes',
  // To PyYAML, JSON is YAML, in which 1e3 is a string.
  jsonNumber: value,
  mergeOverrides: false,
  bareTagResolves: true,
  allowsTag: (tag) => TAG.test(tag),
};
