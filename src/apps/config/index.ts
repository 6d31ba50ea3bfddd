import type { Settings } from '../../config/settings.js';
import type { AppDefinition } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import type { Listing, ListingContext, Provider } from '../types.js';
import { type KnownFolders, listSets, retire, withoutCollisions } from './app-sets.js';
import { appSource, INTEGRATION } from './app-source.js';
import { type Placement, placementsOf } from './placement.js';

/** The apps of `[apps]` and `[app_sets]`, one for each cluster. Only app sets need git to be listed. */
async function list(context: ListingContext, named: Placement[], known: KnownFolders): Promise<Listing> {
  const sets = await listSets(context, known);
  const { placements, errors } = withoutCollisions(named, sets.placements);
  const clustersOf = new Map<string, Set<string>>();
  for (const { app, cluster } of placements) remember(clustersOf, app.name, () => new Set()).add(cluster);
  const siblings = { clustersOf, stagesBefore: new Map(), resolved: new Map() };
  return {
    apps: placements.map((placement) => appSource(placement, siblings, context)),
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
  async open(settings) {
    // A placement follows from the settings and a folder's name alone, so all listings of a session share it.
    const named = settings.apps.flatMap((app) => placementsOf(app, settings));
    const known: KnownFolders = new Map();
    return { list: (context) => list(context, named, known) };
  },
};

/** Whether the app comes from an `[apps]` table or from `--repo`, and so is known without reading git. */
export function isDeclared({ integration, origin }: Pick<AppDefinition, 'integration' | 'origin'>): boolean {
  return integration === INTEGRATION && !origin.set;
}

type DeclaredApp = Pick<AppDefinition, 'name' | 'cluster' | 'integration'> & { previousNames: string[] };

/** The apps of `[apps]` on one cluster. */
export function declaredApps({ apps }: Settings, cluster: string): DeclaredApp[] {
  return apps
    .filter(({ stages }) => stages.some((stage) => stage.includes(cluster)))
    .map(({ name, policy }) => ({ name, cluster, integration: INTEGRATION, previousNames: policy.previousNames }));
}
