// From an app's places to the fields in its files.
import { posix } from 'node:path';
import { at, type Json, type JsonObject, listAt, objectAt, type Path, stringAt } from '../../model/json.js';
import type { Declaration, FieldUse, Place } from '../../model/places.js';
import { parentOf } from '../../render/files.js';
import { findInFile } from '../repository/files.js';
import type { Draft } from './draft.js';
import { asPartialObject, documentsIn, embedded, type Field, inside } from './field.js';
import { type Kustomized, type Patch, patchesIn, type References, readKustomized } from './kustomization.js';

/** Each list has the weakest first. */
export interface AppFields extends Kustomized {
  chart?: Extract<Place, { use: 'chart' }>;
  values: (Field & { use: 'values' | 'parameters' })[];
  imageStrings: Field[];
  chartVersions: Field[];
  settings: string[];
}

/** All that git says about one object. */
export interface ObjectFields {
  /** Where it is written out. Absent for what a chart or a generator makes. */
  written?: Field;
  patches: Patch[];
  /** Selects it in a new patch. Kustomize also knows an object by the name that it had before a prefix. */
  target: { kind: string; name: string };
}

function matchesWhole(pattern: string | undefined, texts: string[]): boolean {
  try {
    return pattern === undefined || texts.some((text) => new RegExp(`^(?:${pattern})$`).test(text));
  } catch {
    return false;
  }
}

/** It may say yes too often, since each edit is tried by rendering. */
function mayPatch({ body, target }: Patch, kind: string, names: string[]): boolean {
  if (target) return matchesWhole(stringAt(target, 'kind'), [kind]) && matchesWhole(stringAt(target, 'name'), names);
  const name = stringAt(body.value, 'metadata', 'name') ?? '';
  return stringAt(body.value, 'kind') === kind && names.some((each) => each === name || each.endsWith(`-${name}`));
}

export async function fieldsOfObject(draft: Draft, fields: Kustomized, object: Declaration): Promise<ObjectFields> {
  const { kind, source } = object;
  const found = findInFile(await draft.read(source), object);
  const document = found && (await documentsIn(draft, source, fields.sharedWith(source)))[found.index];
  const name = stringAt(found?.value, 'metadata', 'name') ?? object.name;
  return {
    written: document && inside(document, found.path),
    patches: fields.patches.filter((patch) => mayPatch(patch, kind, [name, object.name])),
    target: { kind, name },
  };
}

/** The body of a patch that is yet to be added to a list. */
export async function newPatch(list: Field, target: JsonObject): Promise<Field> {
  const [body] = await embedded(inside(inside(list, [listAt(list.value).length]), ['patch'], { target }));
  return { ...(body as Field), path: list.path };
}

/** The file from which a `configMapGenerator` takes a key of this ConfigMap. */
async function generatorInput(draft: Draft, { name, source }: Declaration, key: Json | undefined): Promise<Field[]> {
  const [kustomization] = await documentsIn(draft, source);
  const generators = listAt(kustomization?.value, 'configMapGenerator');
  const file = generators
    .filter((generator) => name.includes(stringAt(generator, 'name') ?? ''))
    .flatMap((generator) => listAt(generator, 'files').map((entry) => String(entry).split('=')))
    .find((parts) => posix.basename(parts[0] ?? '') === key)
    ?.at(-1);
  return file ? documentsIn(draft, posix.join(parentOf(source), file)) : [];
}

/** One field of a declaration: in the object, in each patch of it, and in a patch that the outermost overlay could add. */
async function declaredFields(
  draft: Draft,
  object: Declaration,
  use: FieldUse,
  path: Path,
  references: References,
): Promise<Field[]> {
  const outer = await readFields(draft, object.within ?? [], references);
  const { written, patches, target } = await fieldsOfObject(draft, outer, object);
  if (!written) return use === 'values-text' ? generatorInput(draft, object, path.at(-1)) : [];
  const bodies = patches.map(({ body }) => (Array.isArray(body.value) ? asPartialObject(body) : body));
  const start = { apiVersion: at(written.value, 'apiVersion'), kind: target.kind, metadata: { name: target.name } };
  const added = await Promise.all(outer.own.patches.map((list) => newPatch(list, target)));
  const fields = [written, ...bodies, ...added].map((field) => inside(field, path, start));
  // A merge patch replaces a list whole, so it cannot add to one item.
  const usable = fields.filter(
    ({ value }, i) => i === 0 || value !== undefined || !path.some((step) => typeof step === 'number'),
  );
  if (use === 'values') return usable;
  // Only a map is merged. A patch that sets a list or a text must start from the one that it replaces.
  const last = Math.max(
    0,
    usable.findLastIndex(({ value }) => value !== undefined),
  );
  const whole = usable.slice(last).map((field) => ({ ...field, value: usable[last]?.value }));
  return use === 'values-text' ? (await Promise.all(whole.map(embedded))).flat() : whole;
}

async function fieldsAt(draft: Draft, place: Extract<Place, { path: Path }>, references: References): Promise<Field[]> {
  if ('object' in place) return declaredFields(draft, place.object, place.use, place.path, references);
  const fields = (await documentsIn(draft, place.file)).map((document) => inside(document, place.path));
  return place.use === 'values-text' ? (await Promise.all(fields.map(embedded))).flat() : fields;
}

export async function readFields(draft: Draft, places: Place[], references: References): Promise<AppFields> {
  const fields: AppFields = {
    values: [],
    patches: [],
    images: [],
    imageStrings: [],
    chartVersions: [],
    settings: [],
    own: { patches: [], images: [] },
    sharedWith: () => undefined,
  };
  const addValues = (found: Field[], use: 'values' | 'parameters' = 'values'): void =>
    void fields.values.push(...found.map((field) => ({ ...field, use })));
  for (const [i, place] of places.entries()) {
    if (place.use === 'chart') fields.chart = place;
    else if (place.use === 'setting') fields.settings.push(place.name);
    else if (place.use === 'kustomization') {
      const { patches, images, own, sharedWith } = await readKustomized(draft, place.folder, references);
      fields.patches.push(...patches);
      fields.images.push(...images);
      // Any later one is a component.
      if (i === 0) Object.assign(fields, { own, sharedWith });
    } else if (!('path' in place)) {
      const documents = await documentsIn(draft, place.file);
      if (place.use === 'values-file') addValues(documents);
      else fields.patches.push(...documents.map((body) => ({ body, target: objectAt(body.value) ? undefined : {} })));
    } else {
      const found = await fieldsAt(draft, place, references);
      if (place.use === 'patches') for (const list of found) fields.patches.push(...(await patchesIn(draft, list)));
      if (place.use === 'images') fields.images.push(...found);
      if (place.use === 'patches' || place.use === 'images') fields.own[place.use].push(...found);
      else if (place.use === 'image-strings') fields.imageStrings.push(...found);
      else if (place.use === 'chart-version') fields.chartVersions.push(...found);
      else addValues(found, place.use === 'parameters' ? 'parameters' : 'values');
    }
  }
  return fields;
}
