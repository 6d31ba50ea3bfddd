import { type AppDefinition, type AppRef, appKey } from '../model/app.js';
import { remember } from '../model/memo.js';
import { TrueupError } from '../model/problem.js';

/** Gives the error for an app that is in a circle of dependencies, or leads to one. */
export function cycleCheck(
  find: (app: AppRef) => AppDefinition | undefined,
): (app: AppDefinition) => TrueupError | undefined {
  const cycles = new Map<string, AppRef[] | undefined>();
  const cycleFrom = (app: AppDefinition, trail: AppDefinition[]): AppRef[] | undefined => {
    const start = trail.findIndex((other) => appKey(other) === appKey(app));
    if (start >= 0) return [...trail.slice(start), app].map(({ name, cluster }) => ({ name, cluster }));
    return remember(cycles, appKey(app), () =>
      app.after
        .flatMap((ref) => find(ref) ?? [])
        .map((other) => cycleFrom(other, [...trail, app]))
        .find(Boolean),
    );
  };
  return (app) => {
    const cycle = cycleFrom(app, []);
    const names = cycle?.map(({ name }) => name).join(' -> ');
    return cycle && new TrueupError('cycle', `depends_on goes round in a circle: ${names}`, undefined, cycle.slice(1));
  };
}
