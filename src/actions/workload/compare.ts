import { withoutVolatile } from '../../model/app.js';
import { at, isObject, type Json, type Path, stringAt } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';
import type { Resource } from '../../model/resource.js';
import { quantity } from '../../reconcile/index.js';
import type { AppObject } from '../repository/objects.js';
import { templatesIn } from './pod-template.js';

const QUANTITIES = ['limits', 'requests', 'overhead', 'sizeLimit', 'divisor'];
// The server adds no defaults to these maps, so a key that git dropped must be gone from the live object.
const UNDEFAULTED_MAPS = ['labels', 'annotations', 'nodeSelector', 'limits'];

/** The server rewrites `0.5` as `500m`, rounds up to a thousandth, and leaves out or fills in what is empty. */
function sameScalar(live: Json | undefined, wanted: Json, path: Path): boolean {
  if (live === wanted || wanted === null || (!wanted && !live)) return true;
  if (!path.slice(-2).some((step) => QUANTITIES.includes(String(step)))) return false;
  return Math.abs(quantity(live) - quantity(wanted)) < 0.001;
}

/** The names of a list's items, if each has a unique one. */
function keysOf(list: Json | undefined): string[] | undefined {
  const names = Array.isArray(list) ? list.map((item) => stringAt(item, 'name')) : [];
  return names.every((name) => name !== undefined) && new Set(names).size === names.length ? names : undefined;
}

/**
 * The paths at which a live pod template lacks what git wants, or still has what git dropped since `before`.
 * Fields that the server or another controller added are ignored.
 */
export function differingPaths(
  live: Json | undefined,
  wanted: Json,
  before: Json | undefined,
  path: Path = [],
): Path[] {
  if (!Array.isArray(wanted) && !isObject(wanted)) return sameScalar(live, wanted, path) ? [] : [path];
  const named = Array.isArray(wanted) && [wanted, live, before].every(keysOf);
  const children = (value: Json | undefined): Map<string | number, Json> =>
    new Map(childrenOf(value).map(([step, child]) => [named ? String(at(child, 'name')) : step, child]));
  const [has, wants, had] = [children(live), children(wanted), children(before)];
  const strict = Array.isArray(wanted) || UNDEFAULTED_MAPS.includes(String(path.at(-1)));
  const left = [...had].flatMap(([step, old]): Path[] => {
    if (wants.has(step) || !has.has(step)) return [];
    const here = [...path, step];
    if (strict) return [here];
    return Array.isArray(old) || isObject(old)
      ? differingPaths(has.get(step), Array.isArray(old) ? [] : {}, old, here)
      : [];
  });
  return [
    ...left,
    ...[...wants].flatMap(([step, child]) => differingPaths(has.get(step), child, had.get(step), [...path, step])),
  ];
}

/** `differingPaths` for each pod template of an object. */
export function templateDifferences(live: Resource, wanted: AppObject, before?: Resource): Path[] {
  return templatesIn(wanted.resource).flatMap((path) =>
    differingPaths(at(live, ...path), at(withoutVolatile(wanted), ...path) as Json, at(before, ...path), path),
  );
}
