import { createHmac, hash, randomUUID } from 'node:crypto';
import type { Json } from '../model/json.js';
import { fromJsonNumber } from './number.js';

// The server reads an apply body as YAML, which refuses these or takes them for line breaks.
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
const STRING_OR_LONG_NUMBER = new RegExp(`${STRING}|(?<![\\d.eE+-])-?[1-9]\\d{15,}(?![\\d.eE])`, 'g');
const STRING_AND_COLON = new RegExp(`${STRING}:?`, 'g');
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16,}\s*(?:[,\]}]|$)/;

/** YAML looks only 1,024 characters ahead for the colon after a key. */
export const LONGEST_PLAIN_KEY = 1000;

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;
// Without an escaped quote, a long key shows as a long run between two quotes.
const MAY_HOLD_LONG_KEY = new RegExp(`\\\\"|"[^"]{${LONGEST_PLAIN_KEY - 2}}`);

// Most strings need no escape, and this test is far cheaper than JSON.stringify.
function quoted(text: string): string {
  return NEEDS_NO_ESCAPE.test(text) ? `"${text}"` : JSON.stringify(text);
}

function write(value: Json, sorted: boolean): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => write(item, sorted)).join(',')}]`;
  const keys = Object.keys(value);
  if (sorted) keys.sort();
  let members = '';
  for (const key of keys) {
    const member = value[key];
    if (member !== undefined) members += `${members && ','}${quoted(key)}:${write(member, sorted)}`;
  }
  return `{${members}}`;
}

function stringify(value: Json): string {
  try {
    return JSON.stringify(value);
  } catch {
    // It holds a bigint.
    return write(value, false);
  }
}

/** JSON whose strings and numbers mean the same to a JSON parser and to the server's YAML parser. */
export function serialize(value: Json): string {
  return stringify(value).replace(UNSAFE_IN_YAML, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The output of `serialize` as the body of a server-side apply, where a very long key needs YAML's `? `. */
export function asApplyBody(json: string): string {
  if (!MAY_HOLD_LONG_KEY.test(json)) return json;
  return json.replace(STRING_AND_COLON, (token) =>
    token.length > LONGEST_PLAIN_KEY && token.endsWith(':') ? `? ${token}` : token,
  );
}

function parseExactly(text: string): Json {
  const mark = randomUUID();
  const marked = text.replace(STRING_OR_LONG_NUMBER, (token) => (token[0] === '"' ? token : `"${mark}${token}"`));
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? fromJsonNumber(value.slice(mark.length)) : value,
  );
}

/** `JSON.parse` with exact int64. Its error never quotes the text. */
export function parseJson(text: string): Json {
  try {
    const rounded: Json = JSON.parse(text);
    return /\d{16}/.test(text) && LONG_NUMBER.test(text) ? parseExactly(text) : rounded;
  } catch {
    throw new SyntaxError('not valid JSON');
  }
}

/** The same text for equal values, whatever the order of their keys. */
export function canonical(value: Json): string {
  return write(value, true);
}

/** SHA-256 in hex; with a key, its HMAC. */
export function digest(value: Json, key?: Buffer): string {
  const text = canonical(value);
  return key ? createHmac('sha256', key).update(text).digest('hex') : hash('sha256', text);
}
