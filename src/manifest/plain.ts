import { fromFloat, fromInteger, INT64_MAX, isInt64 } from './number.js';

// What an unquoted scalar means to kubectl, which follows neither YAML 1.1 nor 1.2.

export type Scalar = null | boolean | number | bigint | string;

export function spelt(words: string, value: Scalar): [string, Scalar][] {
  return words.split(' ').map((word) => [word, value]);
}

const WORDS = new Map<string, Scalar>([
  ...spelt('y Y yes Yes YES true True TRUE on On ON', true),
  ...spelt('n N no No NO false False FALSE off Off OFF', false),
  ...spelt('~ null Null NULL', null),
  ...spelt('.nan .NaN .NAN', Number.NaN),
  ...spelt('.inf .Inf .INF +.inf +.Inf +.INF', Number.POSITIVE_INFINITY),
  ...spelt('-.inf -.Inf -.INF', Number.NEGATIVE_INFINITY),
  ['', null],
]);

const SMALL_DECIMAL = /^[1-9]\d{0,14}$/;
const INTEGER = /^([-+]?)(0x0*[\da-f]{1,16}|0b0*[01]{1,64}|0o?0*[0-7]{1,22}|0|[1-9]\d{0,19})$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const FRACTION = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;

function integerOf(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, '$10b')) ?? [];
  if (digits === undefined) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const value = sign === '-' ? -size : size;
  return isInt64(value) || (!sign && size < 2n ** 64n) ? value : undefined;
}

/** Integers come back as bigint and floats as number. */
function resolve(text: string): Scalar {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  const first = text.charAt(0);
  if (first > '9' || first < '+') return text;
  if (first === '.' && !FRACTION.test(text)) return text;
  const bare = text.replaceAll('_', '');
  const integer = integerOf(bare);
  if (integer !== undefined) return integer;
  return FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : text;
}

/** Undefined for `.inf` and `.nan`, which JSON cannot hold. */
export function plainValue(text: string): Scalar | undefined {
  if (SMALL_DECIMAL.test(text)) return Number(text);
  const value = resolve(text);
  if (typeof value === 'bigint') return fromInteger(value);
  if (typeof value === 'number') return Number.isFinite(value) ? fromFloat(value) : undefined;
  return value;
}

/** kubectl names a float key by the shortest digits of its 32-bit value, in Go's `%g` layout. */
function floatKey(value: number): string {
  const single = Math.fround(value);
  if (Number.isNaN(single)) return '.nan';
  if (!Number.isFinite(single)) return single > 0 ? '.inf' : '-.inf';
  if (Object.is(single, -0)) return '-0';
  let places = 0;
  while (Math.fround(Number(single.toExponential(places))) !== single) places++;
  const shortest = single.toExponential(places);
  const exponent = Number(shortest.split('e')[1]);
  return exponent < -4 || exponent >= 6 ? shortest.replace(/(e[-+])(\d)$/, '$10$2') : String(Number(shortest));
}

/** Undefined for what kubectl refuses as a key: null, and integers past int64. */
export function plainKey(text: string): string | undefined {
  const value = resolve(text);
  if (value === null || (typeof value === 'bigint' && value > INT64_MAX)) return undefined;
  return typeof value === 'number' ? floatKey(value) : String(value);
}
