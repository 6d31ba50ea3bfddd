import { at, entriesOf, equal, isObject, type Json, type JsonObject, own, type Path, setOwn } from './json.js';

function put(root: Json | undefined, path: Path, value: Json | undefined): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const child = put(at(root, step), rest, value);
  if (Array.isArray(root)) return root.toSpliced(Number(step), 1, ...(child === undefined ? [] : [child]));
  const copy: JsonObject = isObject(root) ? { ...root } : {};
  if (child === undefined) delete copy[step];
  else setOwn(copy, String(step), child);
  return copy;
}

/** A copy with one value set, or removed when it is undefined. All else is shared with the original. */
export function withValue<T extends JsonObject>(root: T, path: Path, value: Json | undefined): T {
  return at(root, ...path) === value ? root : (put(root, path, value) as T);
}

export function childrenOf(value: Json | undefined): [string | number, Json][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? entriesOf(value) : [];
}

/** The paths that exist and fit a pattern, in which a step of `*` matches every key or position. */
export function expand(root: Json | undefined, pattern: Path, prefix: Path = []): Path[] {
  const [step, ...rest] = pattern;
  if (root === undefined) return [];
  if (step === undefined) return [prefix];
  const steps = step === '*' ? childrenOf(root).map(([key]) => key) : [Array.isArray(root) ? Number(step) : step];
  return steps.flatMap((key) => expand(at(root, key), rest, [...prefix, key]));
}

/** Whether the path is at or under the pattern. */
export function isUnder(path: Path, pattern: Path): boolean {
  return pattern.length <= path.length && pattern.every((step, i) => step === '*' || String(step) === String(path[i]));
}

/** The deepest paths at which two values differ. */
export function changedPaths(a: Json | undefined, b: Json | undefined, prefix: Path = []): Path[] {
  if (equal(a, b)) return [];
  const steps = new Set([...childrenOf(a), ...childrenOf(b)].map(([key]) => key));
  const below = [...steps].flatMap((key) => changedPaths(at(a, key), at(b, key), [...prefix, key]));
  return below.length > 0 ? below : [prefix];
}

/** The RFC 7386 patch that turns one object into another. */
export function mergePatchBetween(from: JsonObject, to: JsonObject): JsonObject {
  const patch: JsonObject = {};
  for (const [key] of entriesOf(from)) if (own(to, key) === undefined) setOwn(patch, key, null);
  for (const [key, value] of entriesOf(to)) {
    const old = own(from, key);
    if (!equal(old, value))
      setOwn(patch, key, isObject(old) && isObject(value) ? mergePatchBetween(old, value) : value);
  }
  return patch;
}

export function applyMergePatch<T extends JsonObject>(root: T, patch: JsonObject): T {
  return entriesOf(patch).reduce((result, [key, value]) => {
    const old = own(result, key);
    return withValue(
      result,
      [key],
      isObject(value) ? applyMergePatch(isObject(old) ? old : {}, value) : (value ?? undefined),
    );
  }, root);
}

/** As Helm merges values: maps key by key, and anything else whole. Unlike in a merge patch, a null stays. */
export function mergeDeep(under: JsonObject, over: JsonObject): JsonObject {
  const merged = { ...under };
  for (const [key, value] of entriesOf(over)) {
    const old = own(under, key);
    setOwn(merged, key, isObject(old) && isObject(value) ? mergeDeep(old, value) : value);
  }
  return merged;
}
