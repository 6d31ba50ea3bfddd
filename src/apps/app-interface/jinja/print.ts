import { floatText } from '../../../manifest/pyyaml.js';
import { allowSize } from './budget.js';
import { fail } from './error.js';
import { defined, JsonDict, order, typeOf, type Value } from './values.js';

/** Python's `str`. */
export function textOf(value: Value): string {
  if (typeof value === 'string') return value;
  return value instanceof JsonDict ? jsonOf(value, { sorted: false }) : reprOf(value);
}

/** Python's `repr`. */
export function reprOf(value: Value): string {
  const known = defined(value);
  if (known === null) return 'None';
  if (typeof known === 'boolean') return known ? 'True' : 'False';
  if (typeof known === 'bigint') return String(known);
  if (typeof known === 'number') return floatText(known);
  if (typeof known === 'string') return quoted(known);
  if (typeof known === 'function') fail('cannot print a function: call it, or use [...] for a key of that name');
  if (known instanceof Map) return `{${[...known].map((pair) => pair.map(reprOf).join(': ')).join(', ')}}`;
  const items = known.map(reprOf).join(', ');
  return Object.isFrozen(known) ? `(${items}${known.length === 1 ? ',' : ''})` : `[${items}]`;
}

const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\' };

function hexOf(char: string, digits: number): string {
  return char.charCodeAt(0).toString(16).padStart(digits, '0');
}

function quoted(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/[\\\p{Cc}]/gu, (char) => SHORT_ESCAPES[char] ?? `\\x${hexOf(char, 2)}`);
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}

/** Python's `json.dumps`. */
export function jsonOf(root: Value, { sorted, indent }: { sorted: boolean; indent?: number }): string {
  let padding = 0;

  function wrap(open: string, parts: string[], close: string, depth: number): string {
    if (indent === undefined || parts.length === 0) return open + parts.join(', ') + close;
    padding += indent * (depth + 1) * parts.length;
    allowSize(padding);
    const [outer, inner] = [depth, depth + 1].map((level) => `\n${' '.repeat(indent * level)}`);
    return open + inner + parts.join(`,${inner}`) + outer + close;
  }

  function write(value: Value, depth: number): string {
    if (typeof value === 'string') return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${hexOf(char, 4)}`);
    if (value === null || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
    if (typeof value === 'number') return floatText(value);
    if (Array.isArray(value))
      return wrap(
        '[',
        value.map((item) => write(item, depth + 1)),
        ']',
        depth,
      );
    if (!(value instanceof Map)) fail(`cannot write ${typeOf(value)} as JSON`);
    const pairs = sorted ? [...value].sort(([a], [b]) => order(a, b)) : [...value];
    return wrap(
      '{',
      pairs.map(([key, item]) => `${write(String(key), 0)}: ${write(item, depth + 1)}`),
      '}',
      depth,
    );
  }

  return write(root, 0);
}

/** Jinja2's `tojson`, which also escapes what is special in HTML. */
export function safeJsonOf(value: Value, indent?: number): string {
  return jsonOf(value, { sorted: true, indent }).replace(/[<>&']/g, (char) => `\\u${hexOf(char, 4)}`);
}
