import { parse, TomlError } from 'smol-toml';
import { entriesOf, isObject, type Json, type JsonObject, type Path, toPointer } from '../model/json.js';
import { UsageError } from '../model/problem.js';

/** The schema would take a TOML date for an empty table. No key accepts a date, so it becomes null, which is refused. */
function withoutDates(value: unknown): Json {
  if (value instanceof Date) return null;
  if (Array.isArray(value)) return value.map(withoutDates);
  if (!isObject(value)) return value as Json;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutDates(member)]));
}

function read(text: string): JsonObject {
  return withoutDates(parse(text, { integersAsBigInt: 'asNeeded' })) as JsonObject;
}

function hintFor(line: string): string {
  if (/^(<{7}|={7}|>{7})/.test(line)) return ' (the line is a merge conflict marker)';
  if (line.startsWith('```')) return ' (the line is a Markdown code fence)';
  if (/[\u2018\u2019\u201c\u201d]/.test(line)) return ' (the line has curly quotes)';
  if (/[\u00a0\u200b\ufeff]/.test(line)) return ' (the line has a no-break or zero-width space)';
  if (/^\s*[\w.-]+:(\s|$)/.test(line)) return ' (TOML has key = "value", not key: value)';
  if (/=\s*"[^"]*\\[^"\\nt]/.test(line)) return ' (put a value with backslashes in single quotes)';
  return /=\s*(?!true|false)[A-Za-z./~*]/.test(line) ? ' (a string needs quotes)' : '';
}

export function parseToml(text: string, file: string): JsonObject {
  try {
    return read(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of its message is an excerpt, which may hold a secret.
    const cause = error.message.replace(/^Invalid TOML document: |\n.*/gs, '');
    const hint = hintFor(text.split('\n')[error.line - 1] ?? '');
    throw new UsageError('bad-config', `not valid TOML: ${cause}${hint}`, `${file}:${error.line}`);
  }
}

const TOKEN = /"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\n]*|[[\]{}\n]/gs;

/** Each header and each assignment of a valid document. */
function* statements(text: string): Generator<{ text: string; line: number }> {
  let [start, line, depth] = [0, 1, 0];
  for (const { 0: token, index } of `${text}\n`.matchAll(TOKEN)) {
    if (token === '[' || token === '{') depth++;
    if (token === ']' || token === '}') depth--;
    if (token !== '\n' || depth > 0) continue;
    const statement = text.slice(start, index);
    yield { text: statement, line };
    line += statement.split('\n').length;
    start = index + 1;
  }
}

/** For a valid document: the line where a key is set, or else where the nearest table around it starts. */
export function lineFinder(text: string): (path: Path) => number | undefined {
  const lines = new Map<string, number>();
  const lastIndex = new Map<string, number>();
  const note = (path: Path, line: number, value?: Json): void => {
    if (!lines.has(toPointer(path))) lines.set(toPointer(path), line);
    if (isObject(value)) for (const [key, member] of entriesOf(value)) note([...path, key], line, member);
  };
  const enter = (path: Path, header: Json, line: number): Path => {
    const [entry] = isObject(header) ? entriesOf(header) : [];
    if (!entry) return path;
    const inner = [...path, entry[0]];
    const pointer = toPointer(inner);
    if (Array.isArray(entry[1])) lastIndex.set(pointer, (lastIndex.get(pointer) ?? -1) + 1);
    note(inner, line);
    const index = lastIndex.get(pointer);
    if (index !== undefined) note([...inner, index], line);
    return enter(index === undefined ? inner : [...inner, index], entry[1], line);
  };
  let table: Path = [];
  for (const statement of statements(text)) {
    const parsed = read(statement.text);
    if (statement.text.trimStart().startsWith('[')) table = enter([], parsed, statement.line);
    else note(table, statement.line, parsed);
  }
  const find = (path: Path): number | undefined =>
    path.length === 0 ? undefined : (lines.get(toPointer(path)) ?? find(path.slice(0, -1)));
  return find;
}
