// The ways to change a container with no chart: in its manifest, in a patch, or in kustomize's `images`.
import {
  at,
  equal,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
  stringAt,
  toPointer,
} from '../../model/json.js';
import { formatImage, parseImage } from '../workload/image.js';
import { containersIn } from '../workload/pod-template.js';
import { asPartialObject, type Field, inside, put } from './field.js';
import { type AppFields, newPatch, type ObjectFields } from './places.js';
import type { Candidate } from './values.js';
import { containerWith, currentText, entryNamed, type Want } from './wants.js';

/** Only the lines that differ are written, so the whole field can be given. */
function setting(field: Field, value: Json | undefined, more: Partial<Candidate> = {}): Candidate[] {
  return equal(field.value, value) ? [] : [{ field, draft: () => field.write(value), ...more }];
}

/** An entry of `images` that gives the wanted image. It keeps leaving to the base what it left before, where it can. */
function imageEntry(entry: JsonObject, want: Want): JsonObject {
  const [from, to] = [parseImage(currentText(want) ?? ''), parseImage(want.to ?? '')];
  const keepsVersion = !entry.newTag && !entry.digest && from.tag === to.tag && from.digest === to.digest;
  return {
    ...entry,
    newName: entry.newName || to.name !== from.name ? to.name : undefined,
    ...(!keepsVersion && { newTag: to.tag || undefined, digest: to.digest || undefined }),
  };
}

function imagesEntries({ images, imageStrings }: AppFields, want: Want): Candidate[] {
  const { name } = parseImage(currentText(want) ?? '');
  const entries = images.flatMap((list) =>
    listAt(list.value).flatMap((entry, i) =>
      [stringAt(entry, 'name'), stringAt(entry, 'newName')].includes(name)
        ? setting(inside(list, [i]), imageEntry(objectAt(entry) ?? {}, want))
        : [],
    ),
  );
  const strings = imageStrings.flatMap((list) =>
    listAt(list.value).flatMap((entry, i) => {
      const [first = '', renamed] = String(entry).split('=');
      if (parseImage(renamed ?? first).name !== name) return [];
      return setting(inside(list, [i]), imageString(renamed ? first : name, want, !!renamed));
    }),
  );
  return [...entries, ...strings].reverse();
}

function imageString(name: string, { to = '' }: Want, renames = false): string {
  return renames || parseImage(to).name !== name ? `${name}=${to}` : formatImage(parseImage(to));
}

function newImagesEntries({ own, imageStrings }: AppFields, want: Want): Candidate[] {
  const { name } = parseImage(currentText(want) ?? '');
  const append = (list: Field, entry: Json): Candidate[] =>
    setting(list, [...listAt(list.value), entry], { widens: true });
  return [
    ...own.images.flatMap((list) => (entryNamed(list.value, name) ? [] : append(list, imageEntry({ name }, want)))),
    ...imageStrings.flatMap((list) => append(list, imageString(name, want))),
  ];
}

/** The wanted container in a manifest or a merge patch, where it may have another position than in the rendering. */
function containerField(object: Field, { container }: Want): Field | undefined {
  const list = container.path.slice(0, -1);
  const index = listAt(object.value, ...list).findIndex((each) => stringAt(each, 'name') === container.name);
  return index < 0 ? undefined : inside(object, [...list, index]);
}

function sets(container: Json | undefined, { variable }: Want): boolean {
  return (variable ? entryNamed(at(container, 'env'), variable) : at(container, 'image')) !== undefined;
}

/** A container of a merge patch. What the patch does not mention stays as the base has it, so a removal must be said. */
function patchedContainer(container: JsonObject, want: Want): JsonObject {
  const { variable: name, to } = want;
  if (!name) return containerWith(container, want);
  const hasValueFrom =
    at(entryNamed(at(want.object.resource, ...want.container.path, 'env'), name), 'valueFrom') !== undefined;
  const entry =
    to === undefined ? { name, $patch: 'delete' } : { name, value: to, ...(hasValueFrom && { valueFrom: null }) };
  const env = listAt(container, 'env');
  const old = entryNamed(env, name);
  return { ...container, env: old ? env.map((each) => (each === old ? entry : each)) : [...env, entry] };
}

function editsOfMergePatch(body: Field, want: Want): Candidate[] {
  const field = containerField(body, want);
  const container = objectAt(field?.value);
  if (!field || !container || !sets(container, want)) return [];
  const [plain, explicit] = [containerWith(container, want), patchedContainer(container, want)];
  return [...setting(field, plain), ...(equal(plain, explicit) ? [] : setting(field, explicit))];
}

function editsOfJsonPatch(body: Field, want: Want): Candidate[] {
  const { variable, to, container } = want;
  const field = inside(asPartialObject(body), container.path);
  if (!variable) return at(field.value, 'image') === undefined ? [] : setting(inside(field, ['image']), to);
  const whole = sets(field.value, want) ? setting(field, containerWith(objectAt(field.value) ?? {}, want)) : [];
  const text = inside(field, ['env', String(indexOfVariable(want)), 'value']);
  const operations = listAt(body.value).flatMap((operation, i) => {
    if (stringAt(operation, 'value', 'name') !== variable) return [];
    return setting(
      inside(body, [i]),
      to === undefined ? undefined : { ...objectAt(operation), value: { name: variable, value: to } },
    );
  });
  return [...operations, ...whole, ...(text.value !== undefined && to !== undefined ? setting(text, to) : [])];
}

function indexOfVariable({ object, container, variable }: Want): number {
  return listAt(object.resource, ...container.path, 'env').findLastIndex(
    (entry) => stringAt(entry, 'name') === variable,
  );
}

/** A merge patch with the change added. It names the containers before this one too, or kustomize would reorder them. */
function mergePatchWith(patch: Json | undefined, want: Want): Json | undefined {
  const { object, container } = want;
  const path = container.path.slice(0, -1);
  const written = listAt(patch, ...path);
  const names = listAt(object.resource, ...path).map((each) => stringAt(each, 'name'));
  const listed = names.flatMap((name, i) => {
    const entry = objectAt(entryNamed(written, name)) ?? (i <= Number(container.path.at(-1)) ? { name } : undefined);
    return entry ? [name === container.name ? patchedContainer(entry, want) : entry] : [];
  });
  return put(patch, path, listed);
}

/** For a custom kind, whose lists a merge patch would replace. The test fails the build if the base ever reorders them. */
function jsonPatchFor(want: Want): Json[] {
  const { object, container, variable: name, to } = want;
  const operation = (op: string, path: Path, value?: Json): Json => ({
    op,
    path: toPointer([...container.path, ...path]),
    value,
  });
  const test = operation('test', ['name'], container.name);
  if (!name) return [test, operation('add', ['image'], to)];
  const index = indexOfVariable(want);
  const entry = { name, value: to };
  if (index >= 0) {
    const change = to === undefined ? operation('remove', ['env', index]) : operation('replace', ['env', index], entry);
    return [test, operation('test', ['env', index, 'name'], name), change];
  }
  const hasList = Array.isArray(at(object.resource, ...container.path, 'env'));
  return [test, hasList ? operation('add', ['env', '-'], entry) : operation('add', ['env'], [entry])];
}

/** The places that set the field now, the strongest first. */
export function existingSetters(fields: AppFields, { patches }: ObjectFields, want: Want): Candidate[] {
  const edits = patches
    .toReversed()
    .flatMap(({ body }) => (Array.isArray(body.value) ? editsOfJsonPatch : editsOfMergePatch)(body, want));
  return [...(want.variable ? [] : imagesEntries(fields, want)), ...edits];
}

export function manifestEdits({ written }: ObjectFields, want: Want): Candidate[] {
  const sameName = (written ? containersIn(written.value ?? null) : []).find(
    ({ name }) => name === want.container.name,
  );
  const field = written && (containerField(written, want) ?? (sameName && inside(written, sameName.path)));
  return field ? setting(field, containerWith(objectAt(field.value) ?? {}, want)) : [];
}

/** Overrides to add: an entry of `images`, a line in a patch that the object has, or a new patch. */
export async function newOverrides(
  fields: AppFields,
  { patches, target }: ObjectFields,
  want: Want,
): Promise<Candidate[]> {
  const widens = { widens: true };
  const start = { apiVersion: want.object.resource.apiVersion, kind: target.kind, metadata: { name: target.name } };
  const extended = patches
    .toReversed()
    .flatMap(({ body }) => (objectAt(body.value) ? setting(body, mergePatchWith(body.value, want), widens) : []));
  const bodies = await Promise.all(fields.own.patches.map((list) => newPatch(list, target)));
  const added = bodies.flatMap((body) =>
    [mergePatchWith(start, want), jsonPatchFor(want)].flatMap((patch) => setting(body, patch, widens)),
  );
  return [...(want.variable ? [] : newImagesEntries(fields, want)), ...extended, ...added];
}
