import { at, isObject, type Json, type Path, stringAt } from '../model/json.js';
import { childrenOf } from '../model/paths.js';
import { quantity } from '../reconcile/index.js';

const QUANTITIES = ['limits', 'requests', 'overhead', 'sizeLimit', 'divisor'];
// The server adds nothing to these, so whatever git has dropped must be gone.
const FREE_MAPS = ['labels', 'annotations', 'nodeSelector', 'limits'];

/** The server rewrites `0.5` as `500m`, rounds up to a thousandth, and leaves out or fills in what is empty. */
function sameScalar(live: Json | undefined, wanted: Json, path: Path): boolean {
  if (live === wanted || wanted === null || (!wanted && !live)) return true;
  if (!path.slice(-2).some((step) => QUANTITIES.includes(String(step)))) return false;
  return Math.abs(quantity(live) - quantity(wanted)) < 0.001;
}

/** Names, where every item has one of its own; else positions. */
function keysOf(list: Json | undefined): string[] | undefined {
  const names = Array.isArray(list) ? list.map((item) => stringAt(item, 'name')) : [];
  return names.every((name) => name !== undefined) && new Set(names).size === names.length ? names : undefined;
}

/**
 * The places where a live pod template does not hold what git wants, or still holds what git had `before`.
 * What the server or another controller has added is no fault.
 */
export function unmet(live: Json | undefined, wanted: Json, before: Json | undefined, path: Path = []): Path[] {
  if (!Array.isArray(wanted) && !isObject(wanted)) return sameScalar(live, wanted, path) ? [] : [path];
  const named = Array.isArray(wanted) && [wanted, live, before].every(keysOf);
  const children = (value: Json | undefined): Map<string | number, Json> =>
    new Map(childrenOf(value).map(([step, child]) => [named ? String(at(child, 'name')) : step, child]));
  const [has, wants, had] = [children(live), children(wanted), children(before)];
  const strict = Array.isArray(wanted) || FREE_MAPS.includes(String(path.at(-1)));
  const left = [...had].flatMap(([step, old]): Path[] => {
    if (wants.has(step) || !has.has(step)) return [];
    const here = [...path, step];
    if (strict) return [here];
    return Array.isArray(old) || isObject(old) ? unmet(has.get(step), Array.isArray(old) ? [] : {}, old, here) : [];
  });
  return [
    ...left,
    ...[...wants].flatMap(([step, child]) => unmet(has.get(step), child, had.get(step), [...path, step])),
  ];
}
