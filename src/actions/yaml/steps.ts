import { diffArrays } from 'diff';
import { canonical } from '../../manifest/json.js';
import { entriesOf, equal, isObject, type Json, type JsonObject, own, type Path, stringAt } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';

/** One change to a document. Its path holds once the steps before it are done. */
export type Step =
  | { verb: 'replace'; path: Path; value: Json }
  /** `after` is the key that a new key follows. */
  | { verb: 'insert'; path: Path; value: Json; after?: string }
  | { verb: 'remove'; path: Path };

// Removals come last, so that no collection is empty on the way.

function mapSteps(from: JsonObject, to: JsonObject, path: Path): Step[] {
  const entries = entriesOf(to);
  const kept = entries.flatMap(([key, value], i): Step[] => {
    const old = own(from, key);
    if (old !== undefined) return stepsBetween(old, value, [...path, key]);
    return [{ verb: 'insert', path: [...path, key], value, after: entries[i - 1]?.[0] }];
  });
  const gone = entriesOf(from).filter(([key]) => own(to, key) === undefined);
  return [...kept, ...gone.map(([key]): Step => ({ verb: 'remove', path: [...path, key] }))];
}

function listSteps(from: Json[], to: Json[], path: Path): Step[] {
  const byPosition = from.length === to.length && to.every((item) => stringAt(item, 'name') === undefined);
  const keyOf = (item: Json, i: number): string => (byPosition ? `${i}` : (stringAt(item, 'name') ?? canonical(item)));
  const steps: Step[] = [];
  const removals: Step[] = [];
  let [old, fresh, position] = [0, 0, 0];
  for (const { added, removed, count } of diffArrays(from.map(keyOf), to.map(keyOf))) {
    for (let i = 0; i < count; i++) {
      const here = [...path, position++];
      if (added) steps.push({ verb: 'insert', path: here, value: to[fresh] as Json });
      else if (removed) removals.unshift({ verb: 'remove', path: here });
      else steps.push(...stepsBetween(from[old] as Json, to[fresh] as Json, here));
      if (!added) old++;
      if (!removed) fresh++;
    }
  }
  return [...steps, ...removals];
}

/** The smallest steps that turn one value into another. List items are paired by name where they have one. */
export function stepsBetween(from: Json, to: Json, path: Path = []): Step[] {
  if (equal(from, to)) return [];
  if (childrenOf(from).length > 0 && childrenOf(to).length > 0) {
    if (isObject(from) && isObject(to)) return mapSteps(from, to, path);
    if (Array.isArray(from) && Array.isArray(to)) return listSteps(from, to, path);
  }
  return [{ verb: 'replace', path, value: to }];
}
