import type { Settings } from '../../config/settings.js';
import type { AppDefinition } from '../../model/app.js';
import type { Listing, ListingContext, Provider } from '../types.js';
import { listSets, retire, withoutCollisions } from './app-sets.js';
import { appSource, INTEGRATION } from './app-source.js';
import { placementsOf } from './placement.js';

/** The apps of `[apps]` and `[app_sets]`, one for each cluster. Only app sets need git to be listed. */
async function list(context: ListingContext): Promise<Listing> {
  const { settings } = context;
  const sets = await listSets(context);
  const named = settings.apps.flatMap((app) => placementsOf(app, settings));
  const { placements, errors } = withoutCollisions(named, sets.placements);
  const clustersOf = new Map<string, string[]>();
  for (const { app, cluster } of placements) clustersOf.set(app.name, [...(clustersOf.get(app.name) ?? []), cluster]);
  return {
    apps: placements.map((placement) => appSource(placement, clustersOf, context)),
    errors: [...sets.errors, ...errors],
    retire: (orphan) => retire(orphan, sets, context),
  };
}

export const configProvider: Provider = {
  appNoun: 'an app of config.toml',
  use: ({ apps, appSets }) => ({
    sources: [...apps, ...appSets.map(({ app }) => app)].map(({ source }) => source),
    discoversApps: appSets.length > 0,
    discoversClusters: false,
  }),
  open: async () => ({ list }),
};

/** Whether the app comes from an `[apps]` table or from `--repo`, and so is known without reading git. */
export function isDeclared({ integration, origin }: Pick<AppDefinition, 'integration' | 'origin'>): boolean {
  return integration === INTEGRATION && !origin.set;
}

type DeclaredApp = Pick<AppDefinition, 'name' | 'cluster' | 'integration'> & { previousNames: string[] };

/** The apps of `[apps]` on one cluster. */
export function declaredApps({ apps }: Settings, cluster: string): DeclaredApp[] {
  return apps
    .filter(({ stages }) => stages.flat().includes(cluster))
    .map(({ name, policy }) => ({ name, cluster, integration: INTEGRATION, previousNames: policy.previousNames }));
}
