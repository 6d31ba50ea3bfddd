import { entriesOf, type Json, type JsonObject, listAt, objectAt, stringAt } from '../model/json.js';
import { didYouMean } from '../model/suggest.js';
import { fits } from '../model/wildcard.js';
import type { Fault } from './faults.js';
import { TREE_TOOLS } from './tree.js';

/** Those that hold a variable are checked once it has a value. */
function dependenciesOf(app: Json): string[] {
  return listAt(app, 'depends_on').filter((name): name is string => typeof name === 'string' && !name.includes('${'));
}

/** The names that app sets and the trees of other tools could give, as wildcard patterns. */
export function setPatterns(raw: JsonObject): string[] {
  if (TREE_TOOLS.some((tool) => raw[tool])) return ['*'];
  return entriesOf(objectAt(raw, 'app_sets')).map(([, set]) =>
    (stringAt(set, 'name') ?? '*').replace(/\$\{[^{}]*\}/g, '*'),
  );
}

function* unknownDependencies(raw: JsonObject, apps: Set<string>): Generator<Fault> {
  // Only the tree knows what apps app-interface makes.
  if (raw.app_interface) return;
  const patterns = setPatterns(raw);
  for (const section of ['apps', 'app_sets']) {
    for (const [name, app] of entriesOf(objectAt(raw, section))) {
      for (const needed of dependenciesOf(app)) {
        if (apps.has(needed) || patterns.some((pattern) => fits(pattern, needed))) continue;
        const message = `names "${needed}", which is not an app${didYouMean(needed, apps)}`;
        yield { path: [section, name, 'depends_on'], message };
      }
    }
  }
}

function cycles(needs: Map<string, string[]>): Fault[] {
  const faults: Fault[] = [];
  const done = new Set<string>();
  const trail: string[] = [];
  const visit = (name: string): void => {
    if (done.has(name)) return;
    if (trail.includes(name)) {
      const cycle = [...trail.slice(trail.indexOf(name)), name].join(' -> ');
      faults.push({ path: ['apps', name, 'depends_on'], message: `makes a cycle: ${cycle}` });
      return;
    }
    trail.push(name);
    for (const needed of needs.get(name) ?? []) visit(needed);
    trail.pop();
    done.add(name);
  };
  for (const name of needs.keys()) visit(name);
  return faults;
}

export function dependencyFaults(raw: JsonObject): Fault[] {
  const needs = new Map(entriesOf(objectAt(raw, 'apps')).map(([name, app]) => [name, dependenciesOf(app)]));
  return [...unknownDependencies(raw, new Set(needs.keys())), ...cycles(needs)];
}
