import { groupBy } from '../model/memo.js';
import type { AppOutcome, Change } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { describe } from '../model/resource.js';
import { type Fate, fateOf, verbOf } from './fate.js';
import { safeName } from './safe.js';
import { series } from './words.js';

const MOST_CLUSTER_NAMES = 20;

/** Something that is the same on several clusters. */
export interface Shared<T> {
  first: T;
  all: T[];
  clusters: string[];
}

export interface FatedChange extends Change {
  fate: Fate;
  /** Such as `would update`. */
  verb: string;
}

/** One app, across the clusters on which there is something to say. */
export interface Section {
  name: string;
  apps: AppOutcome[];
  changes: Shared<FatedChange>[];
  errors: Shared<Problem>[];
  warnings: Shared<Problem>[];
}

export function share<T>(
  apps: AppOutcome[],
  itemsOf: (app: AppOutcome) => T[],
  keyOf: (item: T) => unknown,
): Shared<T>[] {
  const [only, other] = apps;
  if (only && !other) return itemsOf(only).map((item) => ({ first: item, all: [item], clusters: [only.cluster] }));
  const groups = new Map<string, Shared<T>>();
  for (const app of apps) {
    const seen = new Map<string, number>();
    for (const item of itemsOf(app)) {
      // Twins on one cluster, such as a hook that runs before and after, stay two.
      const key = JSON.stringify(keyOf(item));
      const nth = (seen.get(key) ?? 0) + 1;
      seen.set(key, nth);
      const group = groups.get(`${nth}${key}`) ?? { first: item, all: [], clusters: [] };
      groups.set(`${nth}${key}`, group);
      group.all.push(item);
      group.clusters.push(app.cluster);
    }
  }
  return [...groups.values()];
}

/** The lines round a change and the file that it comes from often differ by cluster, and do not make it another change. */
function essenceOf({ diff, source: _source, error: _error, ...rest }: FatedChange): unknown {
  return [Object.entries(rest).sort(), diff.split('\n').filter((line) => /^[+-]/.test(line))];
}

/** Says so when the diff that stands for all is not quite the diff of each. */
export function contextNote({ first, all, clusters }: Shared<FatedChange>): string | undefined {
  const body = (diff: string): string => diff.replace(/^@@.*?@@/gm, '');
  if (all.every(({ diff }) => diff === first.diff || body(diff) === body(first.diff))) return undefined;
  return `the unchanged lines shown are those on ${safeName(clusters[0] ?? '')}`;
}

export function sourceOf({ all }: Shared<FatedChange>): string {
  const [first, ...others] = new Set(all.flatMap(({ source }) => source ?? []));
  return safeName(first ?? '') + (others.length ? ` and ${others.length} more` : '');
}

/** `prod`, `eu and us`, or `4 clusters (a, b, c, d)`. Of a fleet it names the first few; the JSON report has all. */
export function clusterNames(clusters: string[]): string {
  const names = clusters.slice(0, MOST_CLUSTER_NAMES).map(safeName);
  const more = clusters.length > names.length ? ` and ${clusters.length - names.length} more` : '';
  return names.length > 3 ? `${clusters.length} clusters (${names.join(', ')}${more})` : series(names);
}

const problemKey = ({ code, message, source }: Problem): unknown => [code, message, source];

/** Every error once, each naming its object where it has one. */
function errorsOf({ errors, changes }: AppOutcome): Problem[] {
  const key = (problem: Problem): string => JSON.stringify(problemKey(problem));
  const attached = new Set(changes.flatMap(({ error }) => (error ? key(error) : [])));
  const named = changes.flatMap(({ error, ...object }) => {
    if (!error) return [];
    const message = error.message.includes(object.name)
      ? error.message
      : `${safeName(describe(object))}: ${error.message}`;
    return { ...error, message, source: error.source ?? object.source };
  });
  return [...named, ...errors.filter((error) => !attached.has(key(error)))];
}

export function isQuiet({ ok, state, health, reason, holds, changes, errors, warnings }: AppOutcome): boolean {
  const remarks = (holds?.length ?? 0) + changes.length + errors.length + warnings.length;
  return ok && state === 'synced' && (health === 'healthy' || health === 'unknown') && !reason && !remarks;
}

export function sectionsOf(
  apps: AppOutcome[],
  { dryRun, annotating }: { dryRun: boolean; annotating?: boolean },
): Section[] {
  const fated = (app: AppOutcome): FatedChange[] =>
    app.changes.map((change) => {
      const fate = fateOf(change, app, dryRun);
      return { ...change, fate, verb: verbOf(change.action, fate, annotating) };
    });
  return [...groupBy(apps, ({ name }) => name)].map(([name, apps]) => ({
    name,
    apps,
    changes: share(apps, fated, essenceOf),
    errors: share(apps, errorsOf, problemKey),
    warnings: share(apps, (app) => app.warnings, problemKey),
  }));
}
