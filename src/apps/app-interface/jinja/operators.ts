import { allowSearch, allowSize } from './budget.js';
import { fail } from './error.js';
import { percentFormat } from './format.js';
import { textOf } from './print.js';
import { asInteger, asKey, asString, isNumber, itemsOf, like, order, same, typeOf, type Value } from './values.js';

function onFloats(operator: string, a: number, b: number): number {
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*') return a * b;
  if (operator === '**') return a ** b;
  if (operator === '/') return a / b;
  // Python's remainder has the divisor's sign, and its quotient is made to fit the remainder.
  const rest = a % b;
  const wraps = rest !== 0 && rest < 0 !== b < 0;
  if (operator === '%') return wraps ? rest + b : rest || 0 * Math.sign(b);
  const quotient = (a - rest) / b - (wraps ? 1 : 0);
  return quotient ? Math.floor(quotient) + (quotient - Math.floor(quotient) > 0.5 ? 1 : 0) : 0 * (a / b);
}

function onIntegers(operator: string, a: bigint, b: bigint): Value {
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*') return a * b;
  // Scaled, so that integers past 2 ** 53 are rounded once.
  if (operator === '/' && a) return Number((a << 400n) / b) / 2 ** 400;
  if (operator === '/' || (operator === '**' && b < 0n)) return onFloats(operator, Number(a), Number(b));
  if (operator === '**') return b > 256n ? fail('the template makes a number that is too large') : a ** b;
  const remainder = ((a % b) + b) % b;
  return operator === '%' ? remainder : (a - remainder) / b;
}

function repeated(sequence: string | Value[], count: Value): Value {
  const times = sequence.length && Math.max(0, asInteger(count));
  allowSize(sequence.length * times);
  return typeof sequence === 'string'
    ? sequence.repeat(times)
    : like(sequence, new Array<Value[]>(times).fill(sequence).flat());
}

export function calculate(operator: string, a: Value, b: Value): Value {
  if (operator === '~') return textOf(a) + textOf(b);
  if (isNumber(a) && isNumber(b)) {
    if (!b && ['/', '//', '%'].includes(operator)) fail('division by zero');
    if (typeof a === 'number' || typeof b === 'number') return onFloats(operator, Number(a), Number(b));
    return onIntegers(operator, BigInt(a), BigInt(b));
  }
  if (operator === '%' && typeof a === 'string') return percentFormat(a, b);
  if (operator === '+' && typeof a === 'string' && typeof b === 'string') return a + b;
  if (operator === '+' && Array.isArray(a) && Array.isArray(b) && typeOf(a) === typeOf(b)) return like(a, [...a, ...b]);
  if (operator === '*' && (typeof a === 'string' || Array.isArray(a))) return repeated(a, b);
  if (operator === '*' && (typeof b === 'string' || Array.isArray(b))) return repeated(b, a);
  return fail(`cannot use "${operator}" on ${typeOf(a)} and ${typeOf(b)}`);
}

export function withSign(value: Value, negative: boolean): Value {
  if (!isNumber(value)) fail(`expected a number, but got ${typeOf(value)}`);
  const number = typeof value === 'boolean' ? BigInt(value) : value;
  return negative ? -number : number;
}

function contains(container: Value, item: Value): boolean {
  if (container instanceof Map) return container.has(asKey(item));
  if (typeof container !== 'string') return itemsOf(container).some((other) => same(other, item));
  allowSearch(container, asString(item));
  return container.includes(asString(item));
}

export function compare(operator: string, a: Value, b: Value): boolean {
  if (operator === '==' || operator === '!=') return same(a, b) === (operator === '==');
  if (operator === 'in' || operator === 'not in') return contains(b, a) === (operator === 'in');
  const sign = order(a, b);
  return sign === 0 ? operator.endsWith('=') : operator.startsWith(sign < 0 ? '<' : '>');
}
