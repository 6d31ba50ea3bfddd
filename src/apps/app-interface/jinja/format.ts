import { allowSize } from './budget.js';
import { fail } from './error.js';
import { reprOf, textOf } from './print.js';
import { asDict, asNumber, isNumber, type Named, type Value } from './values.js';

interface Layout {
  type: string;
  fill: string;
  align: string;
  plus: boolean;
  width: number;
  precision?: number;
}

const RADIX: Record<string, number> = { d: 10, i: 10, x: 16, X: 16, o: 8, b: 2 };

/** Python rounds an exact half to the even digit, and JavaScript away from zero. */
export function fixed(value: number, places: number): string {
  if (places > 40) fail('at most 40 decimal places are supported');
  if (Object.is(value, -0)) return `-${fixed(0, places)}`;
  // From here on `toFixed` gives an exponent.
  if (Number.isFinite(value) && Math.abs(value) >= 1e21) return BigInt(value) + fixed(0, places).slice(1);
  const [whole, fraction = ''] = value.toFixed(100).split('.');
  const cut = places ? `${whole}.${fraction.slice(0, places)}` : `${whole}`;
  return /^50*$/.test(fraction.slice(places)) && /[02468]$/.test(cut) ? cut : value.toFixed(places);
}

function converted(value: Value, { type, precision }: Layout): string {
  if (type === 's') return [...textOf(value)].slice(0, precision).join('');
  if (type === 'r') return reprOf(value);
  if (type === 'f') return fixed(asNumber(value), precision ?? 6);
  const radix = RADIX[type] ?? fail(`the format "${type}" is not supported`);
  const digits = (typeof value === 'bigint' ? value : Math.trunc(asNumber(value))).toString(radix);
  return type === 'X' ? digits.toUpperCase() : digits;
}

function laidOut(value: Value, layout: Layout): string {
  const { fill, align, plus, width } = layout;
  allowSize(width);
  const text = converted(value, layout).replace(/^(?=\d)/, plus ? '+' : '');
  const gap = Math.max(0, width - [...text].length);
  if (align === '=') return text.replace(/^[-+]?/, (sign) => sign + fill.repeat(gap));
  const left = align === '<' ? 0 : align === '>' ? gap : Math.floor(gap / 2);
  return fill.repeat(left) + text + fill.repeat(gap - left);
}

/** `replace`, for replacements that could add up to more than a value may hold. */
function substitute(text: string, pattern: RegExp, replacement: (groups: (string | undefined)[]) => string): string {
  let size = 0;
  return text.replace(pattern, (...groups) => {
    const piece = replacement(groups);
    size += piece.length;
    allowSize(size);
    return piece;
  });
}

/** Python's `format % values`. */
export function percentFormat(format: string, values: Value): string {
  const queue = Array.isArray(values) && Object.isFrozen(values) ? values : [values];
  let used = 0;
  const text = substitute(format, /%(?:\((\w*)\))?([-+0]{0,3})(\d*)(?:\.(\d+))?(.?)/gs, (groups) => {
    const [, key, flags = '', width, precision, type = ''] = groups;
    if (type === '%') return '%';
    const value = key === undefined ? queue[used++] : asDict(values).get(key);
    if (value === undefined) fail('the format string has more places than values');
    const zeros = flags.includes('0') && !flags.includes('-') && type !== 's';
    return laidOut(value, {
      type,
      fill: zeros ? '0' : ' ',
      align: zeros ? '=' : flags.includes('-') ? '<' : '>',
      plus: flags.includes('+'),
      width: Number(width),
      precision: precision === undefined ? undefined : Number(precision),
    });
  });
  if (used < queue.length && !(values instanceof Map)) fail('the format string has fewer places than values');
  return text;
}

/** Python's `str.format`. */
export function braceFormat(format: string, positional: Value[], named: Named): string {
  let used = 0;
  return substitute(format, /\{\{|\}\}|\{([^{}]*)\}/g, ([whole = '', field]) => {
    if (field === undefined) return whole.slice(1);
    const parts = /^(\w*)(?::(?:(.)?([<>^]))?(\+)?(0)?(\d*)(?:\.(\d+))?([a-zX])?)?$/.exec(field);
    const [, key = '', fill, align, plus, zeros, width, precision, type] = parts ?? fail(`${whole} is not supported`);
    const value = /^\d*$/.test(key) ? positional[key ? Number(key) : used++] : named.get(key);
    if (value === undefined) fail(`the format string has no value for ${whole}`);
    return laidOut(value, {
      type: type ?? (precision && isNumber(value) ? 'g' : 's'),
      fill: fill ?? zeros ?? ' ',
      align: align ?? (!isNumber(value) ? '<' : zeros ? '=' : '>'),
      plus: Boolean(plus),
      width: Number(width ?? 0),
      precision: precision === undefined ? undefined : Number(precision),
    });
  });
}
