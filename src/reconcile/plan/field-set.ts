import { serialize } from '../../manifest/json.js';
import {
  at,
  entriesOf,
  equal,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  own,
  type Path,
  setOwn,
} from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';
import type { ManagedFields, Resource } from '../../model/resource.js';

/** A `fieldsV1` tree. `f:` names a field, `k:` a list item by its keys, `v:` one by its value, `.` the node itself. */
export type FieldSet = JsonObject;

export function isEmpty(set: FieldSet): boolean {
  return Object.keys(set).length === 0;
}

// Git may leave out a port's protocol, the one list key with a default.
const keyIn = (item: Json, key: string): Json | undefined => at(item, key) ?? (key === 'protocol' ? 'TCP' : undefined);

function selects(element: string, item: Json, index: number): boolean {
  if (element.startsWith('i:')) return Number(element.slice(2)) === index;
  if (element.startsWith('v:')) return equal(JSON.parse(element.slice(2)), item);
  if (!element.startsWith('k:')) return false;
  return entriesOf(JSON.parse(element.slice(2))).every(([key, value]) => equal(keyIn(item, key), value));
}

/** The key or position in `value` that an element of a set names. */
function stepFor(element: string, value: Json | undefined): string | number | undefined {
  if (element.startsWith('f:')) return at(value, element.slice(2)) === undefined ? undefined : element.slice(2);
  const index = Array.isArray(value) ? value.findIndex((item, i) => selects(element, item, i)) : -1;
  return index < 0 ? undefined : index;
}

function elementFor(set: FieldSet, parent: Json | undefined, step: string | number): string | undefined {
  if (!Array.isArray(parent)) return `f:${step}`;
  return Object.keys(set).find((element) => selects(element, parent[Number(step)] ?? null, Number(step)));
}

/** The part of a set that covers one child of `parent`. An empty set is a leaf: the child is owned whole. */
export function childSet(set: FieldSet, parent: Json | undefined, step: string | number): FieldSet | undefined {
  const element = elementFor(set, parent, step);
  return element === undefined ? undefined : objectAt(set, element);
}

/** Whether the set holds the value at a path, something under it, or a list or map that is owned whole and contains it. */
export function owns(set: FieldSet | undefined, live: Resource | undefined, path: Path): boolean {
  let [node, value]: [FieldSet | undefined, Json | undefined] = [set, live];
  for (const [depth, step] of path.entries()) {
    if (!node) return false;
    if (isEmpty(node)) return Array.isArray(value) || (isObject(value) && isAtomicMap(live, path.slice(0, depth)));
    [node, value] = [childSet(node, value, step), at(value, step)];
  }
  return node !== undefined;
}

/** A map that was set empty is a leaf too, but then whoever filled it holds its keys. */
export function isAtomicMap(live: Resource | undefined, path: Path): boolean {
  const holdsKeys = ({ fieldsV1 }: ManagedFields): boolean => {
    const node = path.reduce<FieldSet | undefined>(
      (set, step, i) => set && childSet(set, at(live, ...path.slice(0, i)), step),
      fieldsV1,
    );
    return !isEmpty(node ?? {});
  };
  return path.length > 0 && path[0] !== 'metadata' && !live?.metadata.managedFields?.some(holdsKeys);
}

export function setOf(paths: string[][]): FieldSet {
  return union(paths.map((path) => path.reduceRight((below: FieldSet, step) => ({ [`f:${step}`]: below }), {})));
}

export function union(sets: FieldSet[]): FieldSet {
  const result: FieldSet = {};
  for (const element of new Set(sets.flatMap((set) => Object.keys(set)))) {
    const below = sets.map((set) => objectAt(set, element)).filter((set) => set !== undefined);
    const merged = union(below);
    // A leaf in one set is the node itself, which needs spelling out once it has children.
    result[element] = !isEmpty(merged) && below.some(isEmpty) ? { '.': {}, ...merged } : merged;
  }
  return result;
}

/** Splits a set into the leaves that `keep` picks by their path in `object`, and the rest. */
export function split(
  set: FieldSet,
  object: Json | undefined,
  keep: (path: Path) => boolean,
  path: Path = [],
): { kept: FieldSet; rest: FieldSet } {
  const kept: FieldSet = {};
  const rest: FieldSet = {};
  for (const [element, below] of entriesOf(set)) {
    if (element === '.' || !isObject(below)) continue;
    const step = stepFor(element, object) ?? element.slice(2);
    const here = [...path, step];
    if (Object.keys(below).every((key) => key === '.')) {
      (keep(here) ? kept : rest)[element] = below;
      continue;
    }
    const parts = split(below, at(object, step), keep, here);
    if (!isEmpty(parts.kept)) kept[element] = parts.kept;
    if (!isEmpty(parts.rest)) rest[element] = parts.rest;
  }
  // The node itself stays with whoever keeps something inside it.
  if ('.' in set) (isEmpty(kept) ? rest : kept)['.'] = {};
  return { kept, rest };
}

/** The paths in `object` of a set's leaves. */
export function leavesOf(set: FieldSet, object: Json): Path[] {
  const leaves: Path[] = [];
  split(set, object, (path) => leaves.push(path) > 0);
  return leaves;
}

/** For one child: its part of `released`, its part of `others`, and what the body has in its place. */
function stakesIn(
  value: Json,
  step: string | number,
  released: FieldSet,
  others: FieldSet | undefined,
  body: Json | undefined,
): { below?: FieldSet; held?: FieldSet; wanted?: Json } {
  const element = elementFor(released, value, step);
  if (element === undefined) return {};
  const wantedStep = stepFor(element, body);
  return {
    below: objectAt(released, element),
    held: others && childSet(others, value, step),
    wanted: wantedStep === undefined ? undefined : at(body, wantedStep),
  };
}

/** Removes the fields that only `released` owns and that `body` does not set, as server-side apply does. */
export function prune(value: Json, released: FieldSet, others: FieldSet | undefined, body: Json | undefined): Json {
  const left = childrenOf(value).flatMap(([step, child]): [string | number, Json][] => {
    const { below, wanted, held } = stakesIn(value, step, released, others, body);
    if (!below) return [[step, child]];
    return wanted === undefined && !held ? [] : [[step, prune(child, below, held, wanted)]];
  });
  if (Array.isArray(value)) return left.map(([, child]) => child);
  return isObject(value) ? Object.fromEntries(left) : value;
}

/** Empties the maps and lists whose every entry `prune` would remove, and changes nothing else. */
export function hollow(value: Json, released: FieldSet, others: FieldSet | undefined, body: Json | undefined): Json {
  const children = childrenOf(value);
  if (children.length === 0) return value;
  const rest = childrenOf(body).length === 0 ? prune(value, released, others, body) : value;
  if (childrenOf(rest).length === 0) return rest;
  const entries = children.map(([step, child]): [string | number, Json] => {
    const { below, wanted, held } = stakesIn(value, step, released, others, body);
    return [step, below && (wanted !== undefined || held) ? hollow(child, below, held, wanted) : child];
  });
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

/** `live` with `body` merged in as an apply would. `known`, everyone's fields, tells keyed lists from atomic ones. */
export function overlay(live: Json | undefined, body: Json, known: FieldSet | undefined): Json {
  if (!known || isEmpty(known))
    return known || !isObject(live) || !isObject(body) ? body : mergeKeys(live, body, undefined);
  if (isObject(live) && isObject(body)) return mergeKeys(live, body, known);
  if (!Array.isArray(live) || !Array.isArray(body)) return body;
  const matched = new Set<number>();
  const merged = body.map((item, i) => {
    const element = elementFor(known, body, i) ?? elementLike(known, item);
    const index = element === undefined ? undefined : stepFor(element, live);
    if (element === undefined || typeof index !== 'number') return item;
    matched.add(index);
    return overlay(live[index], item, objectAt(known, element));
  });
  return [...merged, ...live.filter((_, i) => !matched.has(i))];
}

/** The element that would name an item which nobody holds yet, going by the keys of the set's other items. */
function elementLike(set: FieldSet, item: Json): string | undefined {
  const sample = Object.keys(set).find((element) => element.startsWith('k:'));
  const keys = sample && Object.keys(JSON.parse(sample.slice(2))).map((key) => [key, keyIn(item, key)]);
  return keys ? `k:${serialize(Object.fromEntries(keys))}` : undefined;
}

function mergeKeys(live: JsonObject, body: JsonObject, known: FieldSet | undefined): JsonObject {
  const result = { ...live };
  for (const [key, value] of entriesOf(body))
    setOwn(result, key, overlay(own(live, key), value, objectAt(known, `f:${key}`)));
  return result;
}
