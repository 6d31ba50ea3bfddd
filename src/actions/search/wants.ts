// What an edit is to change, and what else it turns out to change.
import type { App } from '../../model/app.js';
import { withoutVolatile } from '../../model/app.js';
import { at, equal, type Json, type JsonObject, listAt, objectAt, type Path, stringAt } from '../../model/json.js';
import { changedPaths, withValue } from '../../model/paths.js';
import { describe, keyOf } from '../../model/resource.js';
import type { OtherUse } from '../edit/types.js';
import { type AppObject, abbreviationsOf, objectIn, objectsOf } from '../repository/objects.js';
import { withEnv } from '../workload/containers.js';
import { parseImage, piecesOf } from '../workload/image.js';
import { type ContainerLocation, containersIn } from '../workload/pod-template.js';
import { formatPath } from './field.js';

/** One container's image, or one of its variables. */
export interface Want {
  object: AppObject;
  container: ContainerLocation;
  /** Absent: the image. */
  variable?: string;
  /** Undefined removes the variable. */
  to: string | undefined;
  /** It has this value, and is listed only so that it does not change. */
  isKept?: boolean;
}

export function describeWant({ object, container, variable }: Want): string {
  return `${variable ? `the variable ${variable}` : 'the image'} of container ${container.name} in ${describe(object)}`;
}

export function entryNamed(list: Json | undefined, name: string | undefined): Json | undefined {
  return listAt(list).findLast((entry) => stringAt(entry, 'name') === name);
}

function valueIn(container: Json | undefined, { variable }: Want): Json | undefined {
  return variable ? entryNamed(at(container, 'env'), variable) : at(container, 'image');
}

/** The image, or the variable's value, before the edit. */
export function currentText(want: Want): string | undefined {
  const value = valueIn(at(want.object.resource, ...want.container.path), want);
  return want.variable ? stringAt(value, 'value') : stringAt(value);
}

export function containerWith(container: JsonObject, { variable, to }: Want): JsonObject {
  return variable ? withEnv(container, new Map([[variable, to]])) : { ...container, image: to };
}

/** A Job cannot change, so a chart may give it a new name with each image. */
export function counterpartIn(app: App, object: AppObject): AppObject | undefined {
  const sameFile = (): AppObject[] =>
    objectsOf(app).filter(({ kind, source }) => kind === 'Job' && source === object.source);
  return objectIn(app, object) ?? (object.kind === 'Job' && sameFile().length === 1 ? sameFile()[0] : undefined);
}

export function containerIn(app: App, { object, container }: Want): JsonObject | undefined {
  const resource = counterpartIn(app, object)?.resource;
  const found = objectAt(resource, ...container.path);
  return found?.name === container.name ? found : undefined;
}

function has(container: JsonObject | undefined, want: Want): boolean {
  return !!container && equal(valueIn(containerWith(container, want), want), valueIn(container, want));
}

/** The variables that a variable's `$(NAME)` can refer to are those before it, and a merge patch moves it to the front. */
function expands(container: JsonObject, { variable, to = '' }: Want): string[] {
  const names = listAt(container, 'env').map((entry) => stringAt(entry, 'name'));
  const earlier = names.slice(0, names.lastIndexOf(variable));
  return [...to.matchAll(/\$\(([^)]+)\)/g)].flatMap(([, name = '']) => (earlier.includes(name) ? name : []));
}

export function isMet(app: App, want: Want): boolean {
  const container = containerIn(app, want);
  if (!container || !has(container, want)) return false;
  const asked = containerWith(objectAt(want.object.resource, ...want.container.path) ?? {}, want);
  return !want.variable || equal(expands(container, want), expands(asked, want));
}

/** As a label or a name would have it. */
function simplified(text: string): string {
  return text.toLowerCase().replace(/[^a-z0-9]/g, '-');
}

/** Whether two values differ only as the wanted ones do. It makes no difference where in a longer text they stand. */
function followsWants(wants: Want[], before: App, after: App): (a: Json | undefined, b: Json | undefined) => boolean {
  const pairs = wants.flatMap((want) => {
    const [from = '', to = ''] = [currentText(want), want.to];
    return want.variable ? [[from, to]] : piecesOf(from).map((piece, i) => [piece, piecesOf(to)[i] ?? '']);
  });
  const commits = abbreviationsOf(before.revision).map((form, i) => [form, abbreviationsOf(after.revision)[i] ?? '']);
  const moved = [...pairs, ...commits].filter(([from, to]) => from && to && from !== to);
  const texts = moved
    .flat()
    .map(simplified)
    .sort((a, b) => b.length - a.length);
  const pattern = new RegExp(texts.join('|') || '$^', 'g');
  const outline = (value: Json): string => simplified(String(value)).replace(pattern, '*');
  const isScalar = (value: Json | undefined): value is Json => value !== undefined && typeof value !== 'object';
  return (a, b) => {
    if (moved.some(([from, to]) => String(a) === from && String(b) === to)) return isScalar(a) && isScalar(b);
    return typeof a === 'string' && typeof b === 'string' && outline(a).includes('*') && outline(a) === outline(b);
  };
}

function isChecksum(path: Path, ...values: (Json | undefined)[]): boolean {
  return path.at(-2) === 'annotations' && values.every((value) => /^[0-9a-f]{32,}$/.test(stringAt(value) ?? ''));
}

/** Each object beside its new self. */
function paired(before: App, after: App): [AppObject | undefined, AppObject | undefined][] {
  const fresh = new Map(objectsOf(after).map((object) => [keyOf(object), object]));
  const pairs = objectsOf(before).map((object): [AppObject, AppObject | undefined] => {
    const match = fresh.get(keyOf(object)) ?? counterpartIn(after, object);
    return [object, match && fresh.delete(keyOf(match)) ? match : undefined];
  });
  return [...pairs, ...[...fresh.values()].map((object): [undefined, AppObject] => [undefined, object])];
}

/** The object without the variables that the edit is about, since adding one to a list would seem to change all after it. */
function withoutVariables(object: JsonObject, wants: Want[]): JsonObject {
  const names = new Set(wants.flatMap(({ variable }) => variable ?? []));
  return (names.size > 0 ? containersIn(object) : []).reduce((rest, { path }) => {
    const env = listAt(rest, ...path, 'env').filter((entry) => !names.has(stringAt(entry, 'name') ?? ''));
    return withValue(rest, [...path, 'env'], env.length > 0 ? env : undefined);
  }, object);
}

interface Effects {
  uses: OtherUse[];
  /** The first thing that changes and should not. */
  unasked?: string;
}

/** All that differs between two renderings, but for the wanted fields that have their wanted values. */
export function effectsOf(before: App, after: App, wants: Want[]): Effects {
  const follows = followsWants(wants, before, after);
  const uses: OtherUse[] = [];
  for (const [old, fresh] of paired(before, after)) {
    if (!old || !fresh)
      return { uses, unasked: `it would ${old ? 'remove' : 'add'} ${describe((old ?? fresh) as AppObject)}` };
    const [a, b] = [withoutVolatile(old), withoutVolatile(fresh)];
    if (equal(a, b)) continue;
    const object = describe(old);
    const unasked = (field: string): Effects => ({ uses, unasked: `it would also change ${field} of ${object}` });
    const own = wants.filter((want) => keyOf(want.object) === keyOf(old));
    for (const { name, path } of containersIn(b)) {
      const [was, now] = [objectAt(a, ...path), objectAt(b, ...path) as JsonObject];
      for (const variable of new Set(wants.map((want) => want.variable))) {
        const alike = wants.filter((want) => want.variable === variable);
        if (equal(valueIn(was, alike[0] as Want), valueIn(now, alike[0] as Want))) continue;
        const field = `${variable ? `the variable ${variable}` : 'the image'} in container ${name}`;
        const wanted = own.find((want) => want.variable === variable && equal([...want.container.path], [...path]));
        const isAsked = (wanted ? [wanted] : alike.filter(({ isKept }) => !isKept)).some((want) => has(now, want));
        if (!isAsked && (wanted || variable || !follows(was?.image, now.image))) return unasked(field);
        const isOther =
          !isAsked && !alike.some(({ to = '' }) => parseImage(to).name === parseImage(String(now.image)).name);
        if (!wanted) uses.push({ object, field, ...(isOther && { otherImage: true }) });
      }
    }
    const images = new Set(containersIn(b).map(({ path }) => formatPath([...path, 'image'])));
    const [restA, restB] = [withoutVariables(a, wants), withoutVariables(b, wants)];
    for (const path of changedPaths(restA, restB)) {
      const [from, to, field] = [at(restA, ...path), at(restB, ...path), formatPath(path)];
      if (images.has(field) && wants.some(({ variable }) => !variable)) continue;
      const isNewName = field === 'metadata.name';
      if (!isNewName && !follows(from, to) && !isChecksum(path, from, to)) return unasked(field);
      uses.push({ object, field });
    }
  }
  return { uses };
}
