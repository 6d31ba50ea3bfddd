import type { Rendering } from '../model/app.js';
import { isObject, type Json, type JsonObject, type Path, stringAt } from '../model/json.js';
import { type Problem, placeOf, problemOf } from '../model/problem.js';
import { describe } from '../model/resource.js';
import type { YamlDialect } from './dialect.js';
import { IN_LFS, LFS_HEADER } from './lfs.js';
import { type AppBudget, checkSize } from './limits.js';
import { type Document, type LineFinder, lineFinder, parseDocuments } from './parse.js';
import { configuresTool, isEncrypted, isList, resemblesBody, resemblesManifest } from './recognize.js';
import { asResource, type Flaw, flawsOf, missing } from './shape.js';
import { decodeText } from './text.js';

const ENCRYPTED = 'it is still encrypted with SOPS, and is never applied so: give the app a sops_key_file';
const MAX_ERRORS = 100;

/** Something to report, or a sound object, at a path in a document. */
type Finding = (Flaw & { code: string }) | { path: Path; object: JsonObject };

function skipped(why: string): Finding {
  return { code: 'not-a-manifest', path: [], message: `skipped: ${why}` };
}

function bad(message: string, path: Path = []): Finding {
  return { code: 'bad-manifest', path, message };
}

function subjectOf(object: JsonObject): string {
  const [kind, name] = [stringAt(object, 'kind'), stringAt(object, 'metadata', 'name')];
  return kind && name ? `${describe({ kind, name, namespace: stringAt(object, 'metadata', 'namespace') })}: ` : '';
}

function* inList(list: JsonObject, path: Path): Generator<Finding> {
  const { items, apiVersion } = list;
  if (items === null) return;
  if (!Array.isArray(items)) {
    yield bad(items === undefined ? missing(list, 'items').message : 'items must be a list', path);
    return;
  }
  // The server leaves the type out of the items of a typed list.
  const kind = stringAt(list, 'kind')?.replace(/List$/, '');
  for (const [index, item] of items.entries()) {
    const place = [...path, 'items', index];
    if (!isObject(item)) yield bad(`items[${index}] is not an object`, place);
    else yield* inObject(kind && !item.kind && !item.apiVersion ? { ...item, apiVersion, kind } : item, place);
  }
}

function* inObject(object: JsonObject, path: Path): Generator<Finding> {
  if (isList(object)) return yield* inList(object, path);
  let sound = true;
  for (const flaw of flawsOf(object)) {
    sound = false;
    yield bad(`${subjectOf(object)}${flaw.message}`, [...path, ...flaw.path]);
  }
  if (sound) yield { object, path };
}

function inDocument(value: Json, amongManifests: boolean): Iterable<Finding> {
  if (resemblesManifest(value)) {
    if (configuresTool(value)) return [skipped('it configures a tool, and is not meant for a cluster')];
    return isEncrypted(value) ? [{ code: 'encrypted', path: [], message: ENCRYPTED }] : inObject(value, []);
  }
  if (Array.isArray(value) && value.some(resemblesManifest)) {
    return [bad('manifests cannot stand in a bare list: put "---" between them, or use kind: List')];
  }
  if (typeof value === 'string' && value.startsWith(LFS_HEADER)) {
    return [bad(IN_LFS)];
  }
  if (typeof value !== 'object') return [bad('the document is plain text, where a manifest has keys and values')];
  if (amongManifests && resemblesBody(value)) {
    return [bad('the document has no apiVersion and no kind: is a "---" in the middle of a manifest?')];
  }
  return [skipped('it has no apiVersion and no kind, so it is not a manifest')];
}

function collect(documents: readonly Document[], file: string, lineOf?: LineFinder): Rendering {
  const rendering: Rendering = { resources: [], errors: [], warnings: [] };
  const amongManifests = documents.some(({ value }) => resemblesManifest(value));
  for (const [index, { value, line }] of documents.entries()) {
    for (const finding of inDocument(value, amongManifests)) {
      if ('object' in finding) {
        rendering.resources.push({ resource: asResource(finding.object), source: file, line });
        continue;
      }
      if (rendering.errors.length === MAX_ERRORS) {
        rendering.errors.push({ code: 'bad-manifest', message: 'the rest of the file was not checked', source: file });
        return rendering;
      }
      const { code, message, path } = finding;
      const problem: Problem = {
        code,
        message,
        source: placeOf({ source: file, line: lineOf?.(index, path) ?? line }),
      };
      (code === 'not-a-manifest' ? rendering.warnings : rendering.errors).push(problem);
    }
  }
  return rendering;
}

/** The objects in parsed documents, with Lists opened. What is plainly no manifest is skipped with a warning. */
export function resourcesOf(documents: readonly Document[], file: string): Rendering {
  return collect(documents, file);
}

/** The objects in a YAML or JSON file. Bad input comes back in `errors`. */
export async function loadManifests(
  bytes: Uint8Array,
  file: string,
  app?: AppBudget,
  dialect?: YamlDialect,
): Promise<Rendering> {
  try {
    checkSize(bytes.length, file);
    const text = decodeText(bytes, file);
    const { documents, warnings } = await parseDocuments(text, file, app, dialect);
    let rendering = collect(documents, file);
    // The line of a single field costs a second, slower parse.
    if (rendering.errors.length > 0) rendering = collect(documents, file, await lineFinder(text, dialect));
    return { ...rendering, warnings: [...warnings, ...rendering.warnings] };
  } catch (error) {
    return { resources: [], errors: [{ source: file, ...problemOf(error) }], warnings: [] };
  }
}
