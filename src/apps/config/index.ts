import type { Lister } from '../types.js';
import { listSets } from './app-sets.js';
import { appSource } from './app-source.js';
import { withoutCollisions } from './collisions.js';
import { placementsOf } from './placement.js';
import { retire } from './retire.js';

/** The apps of `[apps]` and `[app_sets]`, one for each cluster. Only app sets need git to be listed. */
export const listManifests: Lister = async (context) => {
  const { settings } = context;
  const sets = await listSets(context);
  const named = settings.apps.flatMap((app) => placementsOf(app, settings));
  const { placements, errors } = withoutCollisions(named, sets.placements);
  const clustersOf = new Map<string, string[]>();
  for (const { app, cluster } of placements) clustersOf.set(app.name, [...(clustersOf.get(app.name) ?? []), cluster]);
  return {
    apps: placements.map((placement) => appSource(placement, clustersOf, context)),
    errors: [...sets.errors, ...errors],
    retire: (stranded) => retire(stranded, sets, context),
  };
};
