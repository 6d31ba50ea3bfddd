import { groupBy } from '../model/memo.js';
import type { Problem } from '../model/problem.js';
import type { Section } from './group.js';
import { safeName } from './safe.js';
import { count, series } from './words.js';

const MOST_NAMED = 3;

/** One error, and all the apps that have it on these clusters. */
interface SharedError {
  problem: Problem;
  apps: string[];
  clusters: string[];
}

/** A cluster that is down fails each of its apps in the same words, which are worth reading once. */
export function errorsAcross(sections: Section[]): SharedError[] {
  const all = sections.flatMap(({ name, errors }) =>
    errors.map(({ first, clusters }) => ({ name, problem: first, clusters })),
  );
  const groups = groupBy(all, ({ problem: { code, message, source }, clusters }) =>
    JSON.stringify([code, message, source, clusters]),
  );
  return [...groups.values()].flatMap((group) => {
    const apps = [...new Set(group.map(({ name }) => name))];
    return group.slice(0, 1).map(({ problem, clusters }) => ({ problem, apps, clusters }));
  });
}

export function isWidespread({ apps }: SharedError): boolean {
  return apps.length > MOST_NAMED;
}

/** `shop and web`, or `40 apps (a, b, c, ...)`. */
export function appNames(error: SharedError): string {
  const names = error.apps.slice(0, MOST_NAMED).map(safeName);
  return isWidespread(error) ? `${count(error.apps.length, 'app')} (${names.join(', ')}, ...)` : series(names);
}
