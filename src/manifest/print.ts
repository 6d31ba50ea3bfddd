import { isObject, type Json, type Path } from '../model/json.js';
import { LONGEST_PLAIN_KEY, serialize } from './json.js';
import { plainValue } from './plain.js';

/** The path array is reused for the next line, so copy it to keep it. */
type Emit = (text: string, path: Path) => void;
type Trail = (string | number)[];

const FIRST_KEYS = ['apiVersion', 'kind', 'metadata'];
// Only an escape keeps these intact and visible.
const NEEDS_ESCAPE = /[^\t\n -~\u00a0-\u{10ffff}]|[\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff\p{Cs}]/u;
const NOT_PLAIN = /^[\s?:,[\]{}#&*!|>'"%@`]|^(-$|- |---|\.\.\.)|[\t\n]|: | #|[\s:]$/;
// Strings to kubectl, but something else to other YAML readers.
const MISLEADING = /^(=|<<|\d{4}-\d\d?-\d\d?([Tt ].*)?|[-+]?\d[\d_]*(:\d\d?)+(\.\d*)?)$/;

// Most strings are like this, and need none of the tests above.
const ORDINARY = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*$/i;

function inline(value: Json): string {
  if (typeof value !== 'string') return serialize(value);
  if (ORDINARY.test(value)) return value;
  const plain = plainValue(value) === value && !NOT_PLAIN.test(value) && !MISLEADING.test(value);
  return plain && !NEEDS_ESCAPE.test(value) ? value : serialize(value);
}

function suitsBlock(text: string): boolean {
  return text.includes('\n') && /\S/.test(text) && !NEEDS_ESCAPE.test(text);
}

function printBlock(text: string, lead: string, indent: string, path: Path, emit: Emit): void {
  const chomping = text.endsWith('\n\n') ? '+' : text.endsWith('\n') ? '' : '-';
  emit(`${lead}|${/^[ \t\n]/.test(text) ? '2' : ''}${chomping}`, path);
  for (const line of text.replace(/\n$/, '').split('\n')) emit(line && indent + line, path);
}

function rank(key: string): number {
  const index = FIRST_KEYS.indexOf(key);
  return index < 0 ? FIRST_KEYS.length : index;
}

function keysOf(value: Json): string[] {
  return isObject(value) ? Object.keys(value).filter((key) => value[key] !== undefined) : [];
}

function printEntry(key: string, value: Json, lead: string, indent: string, path: Trail, emit: Emit): void {
  let head = `${lead}${inline(key)}:`;
  if (head.length - lead.length > LONGEST_PLAIN_KEY) {
    emit(`${lead}? ${inline(key)}`, path);
    head = `${indent}:`;
  }
  const inner = `${indent}  `;
  const nested = Array.isArray(value) ? value.length > 0 : keysOf(value).length > 0;
  if (nested) emit(head, path);
  print(value, nested ? inner : `${head} `, inner, path, emit);
}

/** `lead` starts the value's first line, and `indent` the others. */
function print(value: Json, lead: string, indent: string, path: Trail, emit: Emit): void {
  const keys = keysOf(value).sort();
  if (isObject(value) && keys.length > 0) {
    // Only an object's own header goes first: `kind` inside a roleRef sorts like any key.
    if (keys.includes('metadata') || path.length === 0) keys.sort((a, b) => rank(a) - rank(b));
    keys.forEach((key, index) => {
      path.push(key);
      printEntry(key, value[key] as Json, index ? indent : lead, indent, path, emit);
      path.pop();
    });
  } else if (Array.isArray(value) && value.length > 0) {
    value.forEach((item, index) => {
      path.push(index);
      print(item, `${index ? indent : lead}- `, `${indent}  `, path, emit);
      path.pop();
    });
  } else if (typeof value === 'string' && path.length > 0 && suitsBlock(value)) {
    printBlock(value, lead, indent, path, emit);
  } else emit(lead + inline(value), path);
}

/** The lines of `toYaml`, each with the path of the innermost value that it belongs to. */
export function toYamlLines(value: Json): { text: string; path: Path }[] {
  const lines: { text: string; path: Path }[] = [];
  print(value, '', '', [], (text, path) => lines.push({ text, path: [...path] }));
  return lines;
}

/** Block YAML with sorted keys and a final newline, which kubectl reads back as the same value. */
export function toYaml(value: Json): string {
  let yaml = '';
  print(value, '', '', [], (text) => {
    yaml += `${text}\n`;
  });
  return yaml;
}
