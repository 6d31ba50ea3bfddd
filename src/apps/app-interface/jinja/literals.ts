import type { Scalar } from './values.js';

export const CONSTANTS = new Map<string, Scalar>([
  ['true', true],
  ['True', true],
  ['false', false],
  ['False', false],
  ['none', null],
  ['None', null],
]);

const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([0-7]{1,3})|(.))/gs;
const LETTERS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', '\n': '' };

export function stringLiteral(quoted: string): string {
  return quoted.slice(1, -1).replace(ESCAPE, (whole, x, u, wide, octal, char: string) => {
    if (octal) return String.fromCodePoint(Number.parseInt(octal, 8));
    if (char === undefined) return String.fromCodePoint(Number.parseInt(x ?? u ?? wide, 16));
    return LETTERS[char] ?? (`\\'"`.includes(char) ? char : whole);
  });
}

export function numberLiteral(text: string): bigint | number {
  const digits = text.replaceAll('_', '');
  return /^(0x[\da-f]+|0o\d+|0b\d+|\d+)$/i.test(digits) ? BigInt(digits) : Number(digits);
}
