import { at, type Json, type Path } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';
import type { ManagedFields, Resource } from '../../model/resource.js';
import { childSet, type FieldSet, isEmpty } from '../../reconcile/index.js';

export interface Owner {
  manager: string;
  operation: string;
  subresource?: string;
  time?: string;
}

/** Follows a path into a managedFields entry. Gives the number of steps that matched, and the field set found there. */
function reach(entry: ManagedFields, live: Resource, path: Path): { depth: number; set: FieldSet } {
  let [set, value]: [FieldSet, Json | undefined] = [entry.fieldsV1 ?? {}, live];
  let depth = 0;
  for (const step of path) {
    const below = childSet(set, value, step);
    if (!below) break;
    [set, value] = [below, at(value, step)];
    depth++;
  }
  return { depth, set };
}

/**
 * Who owns the value at a path. A leaf of a set owns all that is below it (a selector, a list of arguments), unless it
 * was only an empty map that others, or the server's defaults, have since filled. `wasEmpty` may know of such a map.
 */
export function ownersOf(live: Resource, path: Path, wasEmpty?: (manager: string, path: Path) => boolean): Owner[] {
  const claims = (live.metadata.managedFields ?? []).map((entry) => ({ entry, ...reach(entry, live, path) }));
  const isLeaf = childrenOf(at(live, ...path)).length === 0;
  return claims
    .filter(({ entry, depth, set }) => {
      if (depth === path.length) return isLeaf || isEmpty(set) || '.' in set;
      if (depth === 0 || !isEmpty(set) || wasEmpty?.(entry.manager, path.slice(0, depth))) return false;
      return !claims.some((other) => other.depth > depth || (other.depth === depth && !isEmpty(other.set)));
    })
    .map(({ entry: { manager, operation, subresource, time } }) => ({ manager, operation, subresource, time }));
}
