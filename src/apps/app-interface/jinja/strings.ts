import { allowSearch, allowSize } from './budget.js';
import { type Builtin, builtin, table } from './builtin.js';
import { fail } from './error.js';
import { braceFormat } from './format.js';
import { asInteger, asString, itemsOf, truthy, tupleOf, type Value } from './values.js';

export function strip(text: string, chars: Value, sides: 'left' | 'right' | 'both'): string {
  const unwanted = chars === null ? undefined : new Set(asString(chars));
  const all = [...text];
  const stays = (char: string): boolean => (unwanted ? !unwanted.has(char) : /\S/.test(char));
  const start = sides === 'right' ? 0 : all.findIndex(stays);
  return start < 0 ? '' : all.slice(start, sides === 'left' ? undefined : all.findLastIndex(stays) + 1).join('');
}

export function join(parts: string[], separator: string): string {
  allowSize(parts.length * separator.length);
  return parts.join(separator);
}

function pieces(text: string, separator: Value): string[] {
  allowSearch(text, asString(separator));
  return text.split(asString(separator) || fail('the separator is empty'));
}

export function replace(text: string, old: string, fresh: string, count: number): string {
  const parts = old ? pieces(text, old) : ['', ...text, ''];
  const changed = count < 0 ? parts.length : count + 1;
  return [join(parts.slice(0, changed), fresh), ...parts.slice(changed)].join(old);
}

export function upperFirst(text: string): string {
  return text.toLowerCase().replace(/^./su, (first) => first.toUpperCase());
}

/** In title case, a letter whose capital is two letters keeps only the first one so: ß becomes Ss. */
export function capitalize(text: string): string {
  return upperFirst(text).replace(/(?<=^\p{Lu})\p{Lu}+/u, (rest) => rest.toLowerCase());
}

function split(text: string, separator: Value, limit: number): string[] {
  if (separator === null) {
    const words = [...text.matchAll(/\S+/g)];
    const rest = words[limit];
    const all = words.map(([word]) => word);
    return rest ? [...all.slice(0, limit), text.slice(rest.index)] : all;
  }
  const parts = pieces(text, separator);
  if (limit < 0 || limit >= parts.length) return parts;
  return [...parts.slice(0, limit), parts.slice(limit).join(asString(separator))];
}

export function reversed(text: string): string {
  return [...text].reverse().join('');
}

function splitFromRight(text: string, separator: Value, limit: number): string[] {
  const mirrored = separator === null ? null : reversed(asString(separator));
  return split(reversed(text), mirrored, limit).map(reversed).reverse();
}

function choices(value: Value): string[] {
  return Array.isArray(value) ? value.map(asString) : [asString(value)];
}

function padding(text: string, width: Value, fill: Value): string {
  const gap = Math.max(0, asInteger(width) - [...text].length);
  allowSize(gap * asString(fill).length);
  return asString(fill).repeat(gap);
}

export function center(text: string, width: Value, fill: Value): string {
  const gap = [...padding(text, width, fill)];
  // Python puts an odd space on the left when the width is odd too.
  const left = Math.floor(gap.length / 2) + (gap.length % 2) * (asInteger(width) % 2);
  return gap.slice(0, left).join('') + text + gap.slice(left).join('');
}

export function linesOf(text: string, keepEnds: boolean): string[] {
  const lines = text.match(/[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n/g) ?? [];
  return keepEnds ? lines : lines.map((line) => strip(line, '\r\n', 'right'));
}

/** Python's `textwrap.dedent`. */
export function dedent(text: string): string {
  const lines = text.split('\n').map((line) => (/^[ \t]*$/.test(line) ? '' : line));
  const margins = lines.filter(Boolean).map((line) => /^[ \t]*/.exec(line)?.[0] ?? '');
  const [first = '', last = first] = [margins.sort()[0], margins.at(-1)];
  let shared = 0;
  while (shared < first.length && first[shared] === last[shared]) shared++;
  return lines.map((line) => line.slice(shared)).join('\n');
}

export const STRING_METHODS = table<Builtin<string>>({
  upper: builtin('', (text) => text.toUpperCase()),
  lower: builtin('', (text) => text.toLowerCase()),
  capitalize: builtin('', capitalize),
  title: builtin('', (text) => text.replace(/\p{L}+/gu, capitalize)),
  strip: builtin('chars?', (text, chars = null) => strip(text, chars, 'both')),
  lstrip: builtin('chars?', (text, chars = null) => strip(text, chars, 'left')),
  rstrip: builtin('chars?', (text, chars = null) => strip(text, chars, 'right')),
  split: builtin('sep? maxsplit?', (text, sep = null, limit = -1n) => split(text, sep, asInteger(limit))),
  rsplit: builtin('sep? maxsplit?', (text, sep = null, limit = -1n) => splitFromRight(text, sep, asInteger(limit))),
  splitlines: builtin('keepends?', (text, keep = false) => linesOf(text, truthy(keep))),
  partition: builtin('sep', (text, sep) => {
    const [head = '', tail] = split(text, asString(sep), 1);
    return tupleOf(head, tail === undefined ? '' : sep, tail ?? '');
  }),
  join: builtin('iterable', (text, parts) => join(itemsOf(parts).map(asString), text)),
  replace: builtin('old new count?', (text, old, fresh, count = -1n) =>
    replace(text, asString(old), asString(fresh), asInteger(count)),
  ),
  startswith: builtin('prefix', (text, prefix) => choices(prefix).some((choice) => text.startsWith(choice))),
  endswith: builtin('suffix', (text, suffix) => choices(suffix).some((choice) => text.endsWith(choice))),
  removeprefix: builtin('prefix', (text, p) => (text.startsWith(asString(p)) ? text.slice(asString(p).length) : text)),
  removesuffix: builtin('suffix', (text, s) =>
    s && text.endsWith(asString(s)) ? text.slice(0, -asString(s).length) : text,
  ),
  find: builtin('sub', (text, sub) => {
    const [head = '', tail] = pieces(text, sub);
    return tail === undefined ? -1n : BigInt([...head].length);
  }),
  count: builtin('sub', (text, sub) => BigInt(pieces(text, sub).length - 1)),
  isdigit: builtin('', (text) => /^\p{Nd}+$/u.test(text)),
  isalpha: builtin('', (text) => /^\p{L}+$/u.test(text)),
  isalnum: builtin('', (text) => /^[\p{L}\p{N}]+$/u.test(text)),
  zfill: builtin('width', (text, width) => text.replace(/^[-+]?/, (sign) => sign + padding(text, width, '0'))),
  center: builtin('width fillchar?', (text, width, fill = ' ') => center(text, width, fill)),
  ljust: builtin('width fillchar?', (text, width, fill = ' ') => text + padding(text, width, fill)),
  rjust: builtin('width fillchar?', (text, width, fill = ' ') => padding(text, width, fill) + text),
  format: braceFormat,
});
