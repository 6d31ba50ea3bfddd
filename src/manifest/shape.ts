import { entriesOf, isObject, type Json, type JsonObject, type Path } from '../model/json.js';
import type { Resource } from '../model/resource.js';
import { misspelling } from './recognize.js';

// Only what trueup itself relies on is checked here. The server judges the rest.

/** Something wrong at a place in a document. */
export interface Flaw {
  path: Path;
  message: string;
}

export function missing(object: JsonObject, key: string, parent: Path = []): Flaw {
  const typed = Object.hasOwn(object, key) ? undefined : misspelling(object, key);
  const message = `${[...parent, key].join('.')} is missing`;
  if (typed === undefined) return { path: parent, message };
  return { path: [...parent, typed], message: `${message} (is ${JSON.stringify(typed)} a misspelling of it?)` };
}

function notString(value: Json, path: Path, name: string): Flaw {
  if (typeof value === 'object') return { path, message: `${name} must be a string, not a mapping or a list` };
  const type = typeof value === 'boolean' ? 'a boolean' : 'a number';
  return { path, message: `${name} must be a string, but YAML reads it as ${type}: put it in quotes` };
}

// Each of these becomes a step of a URL.
const PATH_STEP = /^(?!\.\.?$)[^/%]+$/;
const FORMS: Record<string, [RegExp, string]> = {
  apiVersion: [/^([a-z\d][a-z\d.-]*\/)?[a-z\d][a-z\d-]*$/, 'must be "version" or "group/version", in lower case'],
  kind: [/^[A-Za-z][A-Za-z\d-]*$/, 'must be one word, such as "Deployment"'],
  name: [PATH_STEP, 'cannot be "." or "..", nor hold "/" or "%"'],
  generateName: [PATH_STEP, 'cannot be "." or "..", nor hold "/" or "%"'],
  namespace: [PATH_STEP, 'cannot be "." or "..", nor hold "/" or "%"'],
};

function isAbsent(value: Json | undefined): value is undefined | null | '' {
  return value === undefined || value === null || value === '';
}

function* stringFlaws(object: JsonObject, key: string, parent: Path, needed: boolean): Generator<Flaw> {
  const value = object[key];
  const path = [...parent, key];
  const [form, complaint] = FORMS[key] ?? [];
  if (isAbsent(value)) {
    if (needed) yield missing(object, key, parent);
  } else if (typeof value !== 'string') yield notString(value, path, path.join('.'));
  else if (form && !form.test(value)) yield { path, message: `${path.join('.')} ${complaint}` };
}

function* stringMapFlaws(metadata: JsonObject, field: string): Generator<Flaw> {
  const map = metadata[field] ?? {};
  if (!isObject(map)) yield { path: ['metadata', field], message: `metadata.${field} must be a mapping` };
  for (const [key, value] of isObject(map) ? entriesOf(map) : []) {
    if (typeof value === 'string' || value === null) continue;
    yield notString(value, ['metadata', field, key], `metadata.${field}[${JSON.stringify(key)}]`);
  }
}

export function* flawsOf(object: JsonObject): Generator<Flaw> {
  yield* stringFlaws(object, 'apiVersion', [], true);
  yield* stringFlaws(object, 'kind', [], true);
  const { metadata } = object;
  if (!isObject(metadata)) {
    yield isAbsent(metadata)
      ? missing(object, 'metadata')
      : { path: ['metadata'], message: 'metadata must be a mapping' };
    return;
  }
  yield* stringFlaws(metadata, 'name', ['metadata'], isAbsent(metadata.generateName));
  yield* stringFlaws(metadata, 'generateName', ['metadata'], false);
  yield* stringFlaws(metadata, 'namespace', ['metadata'], false);
  yield* stringMapFlaws(metadata, 'labels');
  yield* stringMapFlaws(metadata, 'annotations');
  const finalizers = metadata.finalizers ?? [];
  if (!Array.isArray(finalizers) || finalizers.some((name) => typeof name !== 'string')) {
    yield { path: ['metadata', 'finalizers'], message: 'metadata.finalizers must be a list of strings' };
  }
}

/** An object with no flaws, as the server would take it: a null in metadata is absent, and a null label is empty. */
export function asResource(object: JsonObject): Resource {
  const written = isObject(object.metadata) ? object.metadata : {};
  const metadata: JsonObject = Object.fromEntries(entriesOf(written).filter(([, value]) => value !== null));
  metadata.name ??= '';
  if (metadata.namespace === '') delete metadata.namespace;
  for (const field of ['labels', 'annotations']) {
    const map = metadata[field];
    if (isObject(map) && Object.values(map).includes(null)) {
      metadata[field] = Object.fromEntries(entriesOf(map).map(([key, value]) => [key, value ?? '']));
    }
  }
  return { ...object, metadata } as Resource;
}
