// Puts an error on a line that the change touched, which is where a review shows it.
import type { ApiError } from '../../cluster/types.js';
import { lineFinder, parseDocuments } from '../../manifest/parse.js';
import { at, type Path, stringAt } from '../../model/json.js';
import { once, remember } from '../../model/memo.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { noLargerThan, type Tree, type TreeEntry } from '../../sources/tree.js';
import { pathOfField } from './faults.js';
import type { Located, Side, TouchedStep } from './types.js';

/** Of the files that changed, so many are read in search of an object's name. */
const MOST_FILES = 50;
const LARGEST_BYTES = 2 ** 20;

export type Pinpoint = (error: Problem, app: TouchedStep, object?: Located, refusal?: ApiError) => Promise<Problem>;

interface ChangedFile {
  path: string;
  text: string;
  /** The new lines, and those that stand where some were removed. */
  lines: number[];
}

/** The lines of the object's document, and of each refused field in it. Undefined if the file does not show it. */
async function documentOf(
  { text }: ChangedFile,
  { desired: { resource, line } }: Located,
  fields: Path[],
): Promise<{ from: number; to: number; marks: number[] } | undefined> {
  // A template is no YAML until it is rendered.
  const documents = (await parseDocuments(text, '').catch(() => undefined))?.documents ?? [];
  // kustomize may have added to the name.
  const isNamesake = ({ value }: (typeof documents)[number]): boolean =>
    at(value, 'kind') === resource.kind && resource.metadata.name.includes(stringAt(value, 'metadata', 'name') ?? '\n');
  const exact = documents.findIndex((document) => document.line === line);
  const index = exact < 0 ? documents.findIndex(isNamesake) : exact;
  const from = documents[index]?.line;
  if (from === undefined) return undefined;
  const lineOf = await lineFinder(text);
  // A field that is missing is marked by the nearest that holds it.
  const nearest = (path: Path): number => lineOf(index, path) ?? (path.length > 0 ? nearest(path.slice(0, -1)) : from);
  return { from, to: documents[index + 1]?.line ?? Number.POSITIVE_INFINITY, marks: fields.map(nearest) };
}

export function createPinpoint(trees: Record<Side, Tree>): Pinpoint {
  const changed = once(async () => {
    const [before, after] = await Promise.all([trees.base.list(''), trees.head.list('')]);
    const old = new Map(before.map((entry) => [entry.path, entry]));
    const differing = after.filter(({ path, id }) => old.get(path)?.id !== id);
    return { old, entries: new Map(differing.map((entry) => [entry.path, entry])) };
  });
  const files = new Map<string, Promise<ChangedFile>>();

  function read(entry: TreeEntry): Promise<ChangedFile> {
    return remember(files, entry.path, async () => {
      const old = (await changed()).old.get(entry.path);
      const [[before], [after]] = await Promise.all([trees.base.read(old ? [old] : []), trees.head.read([entry])]);
      const text = String(after);
      const { structuredPatch } = await import('diff');
      const patch = structuredPatch('', '', String(before ?? ''), text, '', '', { context: 0, timeout: 1000 });
      const last = text.trimEnd().split('\n').length;
      const lines = (patch?.hunks ?? []).flatMap(({ newStart, newLines }) =>
        Array.from({ length: newLines || 1 }, (_, i) => Math.max(1, Math.min(last, newStart + i - Number(!newLines)))),
      );
      return { path: entry.path, text, lines };
    });
  }

  /** The changed line of the object that is nearest to a refused field. */
  async function lineIn(file: ChangedFile, object: Located, fields: Path[]): Promise<number | undefined> {
    const document = await documentOf(file, object, fields);
    if (!document) return file.lines[0];
    const distance = (line: number): number => Math.min(1e9, ...document.marks.map((mark) => Math.abs(line - mark)));
    const within = file.lines.filter((line) => line >= document.from && line < document.to);
    return within.toSorted((a, b) => distance(a) - distance(b))[0];
  }

  return async (error, { touched: { inputs } }, object, refusal) => {
    const { entries } = await changed();
    const fields = refusal?.causes.flatMap(({ field }) => (field ? [pathOfField(field)] : [])) ?? [];
    const named = entries.get(object?.desired.source ?? error.source?.replace(/(:\d+)+$/, '') ?? '');
    const [own] = await noLargerThan(LARGEST_BYTES, named ? [named] : []);
    if (own && !object) return error;
    const line = own && object && (await lineIn(await read(own), object, fields));
    if (own && line) return { ...error, source: placeOf({ source: own.path, line }) };

    // A patch, a value or a definition elsewhere did it.
    const isInput = ({ path }: TreeEntry): boolean =>
      inputs.some((input) => ['', path].includes(input) || path.startsWith(`${input}/`));
    const searched = await noLargerThan(LARGEST_BYTES, [...entries.values()].filter(isInput).slice(0, MOST_FILES));
    const candidates = await Promise.all(searched.map(read));
    const naming = candidates.filter(({ path, text }) => object && path !== own?.path && text.includes(object.name));
    const [file] = [...naming, ...candidates];
    const there = file && ((object && (await lineIn(file, object, fields))) || file.lines[0]);
    return file ? { ...error, changedAt: placeOf({ source: file.path, line: there }) } : error;
  };
}
