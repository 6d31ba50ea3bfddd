/** JSON as Kubernetes stores it. An integer is a bigint only when a double cannot hold it exactly. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

/** A key whose value is undefined counts as absent. */
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Keys and list positions from the root of a value. */
export type Path = readonly (string | number)[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads an own key, so that "constructor" and "__proto__" are keys like any other. */
export function own(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Plain assignment of "__proto__" would swap the prototype and lose the key. */
export function setOwn(object: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function at(root: Json | undefined, ...path: Path): Json | undefined {
  let value = root;
  for (const step of path) {
    if (Array.isArray(value)) value = /^\d+$/.test(String(step)) ? value[Number(step)] : undefined;
    else if (isObject(value)) value = own(value, String(step));
    else return undefined;
  }
  return value;
}

export function stringAt(root: Json | undefined, ...path: Path): string | undefined {
  const value = at(root, ...path);
  return typeof value === 'string' ? value : undefined;
}

export function numberAt(root: Json | undefined, ...path: Path): number | undefined {
  const value = at(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

export function objectAt(root: Json | undefined, ...path: Path): JsonObject | undefined {
  const value = at(root, ...path);
  return isObject(value) ? value : undefined;
}

/** The list at a path; empty when there is none. */
export function listAt(root: Json | undefined, ...path: Path): Json[] {
  const value = at(root, ...path);
  return Array.isArray(value) ? value : [];
}

export function entriesOf(object: JsonObject | undefined): [string, Json][] {
  return Object.entries(object ?? {}).filter((entry): entry is [string, Json] => entry[1] !== undefined);
}

export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const entries = entriesOf(a);
  return entries.length === entriesOf(b).length && entries.every(([key, value]) => equal(value, own(b, key)));
}

/** The steps of an RFC 6901 pointer. */
export function parsePointer(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function toPointer(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
