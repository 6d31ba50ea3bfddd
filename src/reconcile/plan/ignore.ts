import { parseJqPath } from '../../model/jq-path.js';
import { at, isObject, type Json, type JsonObject, type Path, parsePointer, setOwn } from '../../model/json.js';
import { childrenOf, isUnder } from '../../model/paths.js';
import type { IgnoreRule } from '../../model/policy.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { parseSelector } from '../../model/selector.js';
import { fits } from '../../model/wildcard.js';
import { leavesOf } from './field-set.js';
import type { Item, PlanInput } from './types.js';

/** The rules that count for this object now. */
export function rulesFor({ app, inventory }: Pick<PlanInput, 'app' | 'inventory'>, item: Item): IgnoreRule[] {
  const { id } = item;
  const isChanged = (inventory.entries.get(item.key)?.digest ?? item.digest) !== item.digest;
  const located = { ...item.resource, metadata: { ...item.resource.metadata, namespace: id.namespace } };
  return app.policy.ignore.filter(
    ({ group, kind, name, namespace, untilChanged, target }) =>
      (group === undefined
        ? !kind || kind === id.kind || kind === groupKind(id)
        : fits(group, id.group) && fits(kind ?? '*', id.kind)) &&
      fits(name ?? '*', id.name) &&
      fits(namespace ?? '*', id.namespace) &&
      !(untilChanged && isChanged) &&
      (!target || parseSelector(target)?.(located)),
  );
}

export function ignoresWhole(rules: IgnoreRule[]): boolean {
  return rules.some(({ pointers, managers, jq }) => !pointers?.length && !jq?.length && !managers?.length);
}

/** Patterns for the places in a live object that the rules cover. */
export function ignoredPaths(rules: IgnoreRule[], live: Resource): Path[] {
  const managers = rules.flatMap((rule) => rule.managers ?? []);
  const entries = (live.metadata.managedFields ?? []).filter(({ manager }) =>
    managers.some((pattern) => fits(pattern, manager)),
  );
  return [
    ...rules.flatMap((rule) => rule.pointers ?? []).map(parsePointer),
    ...rules.flatMap((rule) => rule.jq ?? []).flatMap((expression) => parseJqPath(expression)?.(live) ?? []),
    ...entries.flatMap((entry) => leavesOf(entry.fieldsV1 ?? {}, live)),
  ];
}

/**
 * The body with live values in the ignored places. They are sent rather than left out, since leaving out a field
 * that only we own deletes it.
 */
export function keepLive(body: Resource, live: Resource, ignored: Path[], isOurs: (path: Path) => boolean): Resource {
  function walk(wanted: Json | undefined, actual: Json | undefined, path: Path): Json | undefined {
    const covered = ignored.some((pattern) => isUnder(path, pattern));
    if (!covered && !ignored.some((pattern) => isUnder(path, pattern.slice(0, path.length)))) return wanted;
    if (wanted === undefined && !isOurs(path)) return undefined;
    if (isObject(actual) && (wanted === undefined || isObject(wanted))) {
      const result: JsonObject = {};
      for (const key of new Set([...childrenOf(wanted), ...childrenOf(actual)].map(([step]) => String(step)))) {
        const value = walk(at(wanted, key), at(actual, key), [...path, key]);
        if (value !== undefined) setOwn(result, key, value);
      }
      return wanted !== undefined || Object.keys(result).length > 0 ? result : undefined;
    }
    if (covered) return actual;
    if (!Array.isArray(wanted) || !Array.isArray(actual)) return wanted;
    return wanted.map((item, position) => {
      // An injected sidecar shifts positions, so named items are paired by name.
      const name = at(item, 'name');
      const named = (other: Json | undefined): boolean => at(other, 'name') === name;
      const index = name === undefined || named(actual[position]) ? position : actual.findIndex(named);
      return actual[index] === undefined ? item : (walk(item, actual[index], [...path, index]) ?? item);
    });
  }
  return ignored.length === 0 ? body : (walk(body, live, []) as Resource);
}
