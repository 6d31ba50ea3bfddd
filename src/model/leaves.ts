import { entriesOf, isObject, type Json, type JsonObject, type Path, setOwn } from './json.js';

type Scalar = string | number | bigint | boolean;

export function eachLeaf(value: Json, visit: (leaf: Scalar, path: Path) => void, path: Path = []): void {
  if (Array.isArray(value)) for (const [i, item] of value.entries()) eachLeaf(item, visit, [...path, i]);
  else if (isObject(value)) for (const [key, member] of entriesOf(value)) eachLeaf(member, visit, [...path, key]);
  else if (value !== null) visit(value, path);
}

/** A copy with every key and string changed. */
export function mapText(value: Json, change: (text: string, path: Path) => Json, path: Path = []): Json {
  if (typeof value === 'string') return change(value, path);
  if (Array.isArray(value)) return value.map((item, i) => mapText(item, change, [...path, i]));
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const [key, member] of entriesOf(value))
    setOwn(copy, String(change(key, path)), mapText(member, change, [...path, key]));
  return copy;
}
