import { at, type Json, type Path } from '../model/json.js';
import { type Problem, TrueupError } from '../model/problem.js';
import type { YamlDialect } from './dialect.js';
import { readUsualYaml } from './fast-yaml.js';
import type { Places } from './general-yaml.js';
import { JsonStream } from './json-stream.js';
import { type AppBudget, checkSize } from './limits.js';
import { Reading } from './reading.js';
import { firstContent, type Span, splitDocuments, withLineFeeds } from './split.js';
import { decodeText } from './text.js';

export interface Document {
  value: Json;
  /** Where its content starts. */
  line: number;
}

interface Parsed {
  reading: Reading;
  documents: (Document & { span: Span })[];
}

function readJson(text: string, file: string, app?: AppBudget, dialect?: YamlDialect): Parsed {
  const reading = new Reading(text, file, app, dialect);
  const stream = new JsonStream(reading);
  const documents: Parsed['documents'] = [];
  while (stream.peek()) {
    reading.budget.spendOnDocument();
    const start = stream.at;
    const line = reading.lineAt(start);
    const value = stream.value();
    if (value !== null) documents.push({ value, line, span: { start, source: `${text.slice(start, stream.at)}\n` } });
  }
  return { reading, documents };
}

async function readYaml(text: string, file: string, app?: AppBudget, dialect?: YamlDialect): Promise<Parsed> {
  const reading = new Reading(withLineFeeds(text), file, app, dialect);
  const documents: Parsed['documents'] = [];
  for (const span of splitDocuments(reading)) {
    reading.budget.spendOnDocument();
    const content = firstContent(span.source);
    if (content < 0) continue;
    const line = reading.lineAt(span.start + content);
    let value = readUsualYaml(span.source, reading.budget, dialect);
    if (value === undefined) value = (await import('./general-yaml.js')).readAnyYaml(reading, span);
    if (value !== null) documents.push({ value, line, span });
  }
  return { reading, documents };
}

function hasCode(error: unknown, code: string): boolean {
  return error instanceof TrueupError && error.code === code;
}

/** As for kubectl, the content decides and not the file's name: what starts as JSON and is not may still be YAML. */
async function read(text: string, file: string, app?: AppBudget, dialect?: YamlDialect): Promise<Parsed> {
  checkSize(text.length, file);
  app?.spend(0, text.length, file);
  if (!/^\s*[{[]/.test(text)) return readYaml(text, file, app, dialect);
  try {
    return readJson(text, file, app, dialect);
  } catch (jsonError) {
    if (!hasCode(jsonError, 'bad-json')) throw jsonError;
    return readYaml(text, file, app, dialect).catch((yamlError: unknown) => {
      throw /^[\s[]*\{\s*"/.test(text) && !/^---/m.test(text) ? jsonError : yamlError;
    });
  }
}

/** The YAML or JSON documents of a file, less the empty ones, by default as kubectl reads them. Rejects with file and line. */
export async function parseDocuments(
  text: string,
  file: string,
  app?: AppBudget,
  dialect?: YamlDialect,
): Promise<{ documents: Document[]; warnings: Problem[] }> {
  const { reading, documents } = await read(text, file, app, dialect);
  return { documents: documents.map(({ value, line }) => ({ value, line })), warnings: reading.warnings };
}

/** For when Helm or kustomize has failed. Their own YAML errors give no plain cause, and often the wrong line. */
export async function firstSyntaxError(files: [path: string, bytes: Buffer][]): Promise<TrueupError | undefined> {
  for (const [path, bytes] of files) {
    try {
      await read(decodeText(bytes, path), path);
    } catch (error) {
      if (hasCode(error, 'bad-yaml') || hasCode(error, 'bad-json')) return error as TrueupError;
    }
  }
  return undefined;
}

/** Finds the line of a key or list item, following aliases and merges; undefined where the file has no such path. */
export type LineFinder = (documentIndex: number, path: Path) => number | undefined;

/** For text that `parseDocuments` takes. It parses once, however many lines are asked for. */
export async function lineFinder(text: string, dialect?: YamlDialect): Promise<LineFinder> {
  const [{ reading, documents }, { readAnyYaml }] = await Promise.all([
    read(text, '', undefined, dialect),
    import('./general-yaml.js'),
  ]);
  const places: Places = new WeakMap();
  const placed = new Map<Span, Json>();
  const place = (span: Span): Json => {
    try {
      return readAnyYaml(new Reading(reading.text, '', undefined, dialect), span, places);
    } catch (error) {
      // It is too large for the general parser, or JSON that is not YAML.
      if (error instanceof TrueupError) return null;
      throw error;
    }
  };
  return (documentIndex, path) => {
    const document = documents[documentIndex];
    if (!document || path.length === 0) return document?.line;
    if (!placed.has(document.span)) placed.set(document.span, place(document.span));
    const parent = at(placed.get(document.span), ...path.slice(0, -1));
    const offset = typeof parent === 'object' && parent ? places.get(parent)?.get(String(path.at(-1))) : undefined;
    return offset === undefined ? undefined : reading.lineAt(offset);
  };
}
