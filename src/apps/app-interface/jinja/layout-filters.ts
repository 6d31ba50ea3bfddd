// The filters that lay text out for people, with the rules of Python's textwrap and pprint.
import { allowSize } from './budget.js';
import { type Builtin, builtin } from './builtin.js';
import { fail } from './error.js';
import { fixed } from './format.js';
import { reprOf, textOf } from './print.js';
import { floatOf } from './scalar-filters.js';
import { center, join, linesOf } from './strings.js';
import { asInteger, asString, Group, like, order, truthy, type Value } from './values.js';

const lengthOf = (text: string): number => [...text].length;

const SPACE = /([\t-\r ]+)/;
const [LETTER, WORD] = [String.raw`[\p{L}_]`, String.raw`[\p{L}\p{N}_]`];
const BEFORE_DASH = String.raw`[\p{L}\p{N}_!"'&.,?]`;
/** After a hyphen between letters, and on both sides of a dash that is written `--`. */
const HYPHEN_BREAK = new RegExp(
  [
    `(?<=${LETTER}{2}-|${LETTER}-${LETTER}-)(?=${LETTER}-?${LETTER})`,
    `(?<=${BEFORE_DASH})(?=-{2,40}${WORD})`,
    `(?=${WORD})(?<=${BEFORE_DASH}-{2,40})`,
  ].join('|'),
  'u',
);

function wrapLine(line: string, width: number, breakWords: boolean, atHyphens: boolean): string[] {
  const words = line.split(SPACE).flatMap((word) => (atHyphens ? word.split(HYPHEN_BREAK) : word));
  const waiting = words
    .filter(Boolean)
    .map((word) => [...word])
    .reverse();
  const isBlank = (chunk?: string[]): boolean => !!chunk && chunk.every((char) => /\s/.test(char));
  const lines: string[] = [];
  while (waiting.length > 0) {
    if (lines.length > 0 && isBlank(waiting.at(-1))) waiting.pop();
    const taken: string[][] = [];
    let room = width;
    let next = waiting.at(-1);
    for (; next && next.length <= room; next = waiting.at(-1)) {
      taken.push(next);
      room -= next.length;
      waiting.pop();
    }
    if (next && next.length > width && breakWords) {
      allowSize(next.length ** 2 / width / 512);
      const fits = next.slice(0, room);
      const hyphen = atHyphens ? fits.lastIndexOf('-') : -1;
      const isInside = hyphen > 0 && fits.slice(0, hyphen).some((char) => char !== '-');
      taken.push(next.splice(0, isInside ? hyphen + 1 : room));
    } else if (next && next.length > width && taken.length === 0) taken.push(waiting.pop() ?? []);
    if (isBlank(taken.at(-1))) taken.pop();
    if (taken.length > 0) lines.push(taken.flat().join(''));
  }
  return lines;
}

function wordwrap(
  text: Value,
  width: Value = 79n,
  breakWords: Value = true,
  separator: Value = null,
  atHyphens: Value = true,
): string {
  const end = asString(separator ?? '\n');
  const wrap = (line: string): string[] =>
    asInteger(width) > 0
      ? wrapLine(line, asInteger(width), truthy(breakWords), truthy(atHyphens))
      : fail('the width must be above 0');
  const paragraphs = linesOf(asString(text), false).map(wrap);
  return join(
    paragraphs.flatMap((lines) => (lines.length > 0 ? lines : '')),
    end,
  );
}

const PAGE_WIDTH = 80;

function withSortedKeys(value: Value): Value {
  if (value instanceof Group) return value;
  if (Array.isArray(value)) return like(value, value.map(withSortedKeys));
  if (!(value instanceof Map)) return value;
  return new Map([...value].sort(([a], [b]) => order(a, b)).map(([key, item]) => [key, withSortedKeys(item)]));
}

/** A long string as several literals. `after` is how many characters will follow the last. */
function literalsOf(text: string, width: number, after: number): string[] {
  return linesOf(text, true).flatMap((line, i, lines) => {
    const lastWidth = width - (i === lines.length - 1 ? after : 0);
    if (lengthOf(reprOf(line)) <= lastWidth) return reprOf(line);
    const parts = [''];
    const words = line.match(/\S+\s*|\s+/g) ?? [];
    for (const [j, word] of words.entries()) {
      const longer = parts.at(-1) + word;
      if (lengthOf(reprOf(longer)) > (j === words.length - 1 ? lastWidth : width)) parts.push(word);
      else parts[parts.length - 1] = longer;
    }
    return parts.filter(Boolean).map(reprOf);
  });
}

function pretty(value: Value, column: number, after: number): string {
  const plain = reprOf(value);
  if (lengthOf(plain) <= PAGE_WIDTH - column - after || value instanceof Group) return plain;
  const stacked = (parts: string[], end: string, margin: number): string =>
    join(parts, `${end}\n${' '.repeat(margin)}`);
  if (typeof value === 'string') {
    const brackets = column === 0 ? 1 : 0;
    const literals = literalsOf(value, PAGE_WIDTH - column - brackets, after + brackets);
    const text = stacked(literals, '', column + brackets);
    return literals.length < 2 ? plain : brackets ? `(${text})` : text;
  }
  if (!Array.isArray(value) && !(value instanceof Map)) return plain;
  const close = plain.endsWith(',)') ? ',)' : plain.slice(-1);
  const items: [string, Value][] = Array.isArray(value)
    ? value.map((item) => ['', item])
    : [...value].map(([key, item]) => [`${reprOf(key)}: `, item]);
  const parts = items.map(
    ([label, item], i) =>
      label + pretty(item, column + 1 + lengthOf(label), i === items.length - 1 ? after + close.length : 1),
  );
  return plain[0] + stacked(parts, ',', column + 1) + close;
}

function filesizeformat(value: Value, binary: Value = false): string {
  const bytes = floatOf(value) ?? fail('expected a number');
  const base = truthy(binary) ? 1024 : 1000;
  if (bytes < base) return bytes === 1 ? '1 Byte' : `${Math.trunc(bytes)} Bytes`;
  const prefixes = truthy(binary) ? [...'KMGTPEZY'].map((letter) => `${letter}i`) : [...'kMGTPEZY'];
  const power = prefixes.findIndex((_, i) => bytes < base ** (i + 2) || i === prefixes.length - 1);
  return `${fixed((base * bytes) / base ** (power + 2), 1)} ${prefixes[power]}B`;
}

export const LAYOUT_FILTERS: Record<string, Builtin> = {
  center: builtin('width?', (value, width = 80n) => center(textOf(value), width, ' ')),
  wordcount: builtin('', (value) => BigInt(textOf(value).match(/[\p{L}\p{N}_]+/gu)?.length ?? 0)),
  wordwrap: builtin('width? break_long_words? wrapstring? break_on_hyphens?', wordwrap),
  pprint: builtin('', (value) => pretty(withSortedKeys(value), 0, 0)),
  filesizeformat: builtin('binary?', filesizeformat),
};
