import type { AppInterfaceSettings } from '../config/app-interface.js';
import { appKey } from '../model/app.js';
import { problemOf, TrueupError, UsageError } from '../model/problem.js';
import { listManifests } from './config/index.js';
import type { Lister, Listing, ListingContext } from './types.js';

/** A tree that cannot be read must not stop the other apps. */
async function listIntegrations(context: ListingContext, settings: AppInterfaceSettings): Promise<Listing> {
  const { listAppInterface } = await import('./app-interface/index.js');
  return listAppInterface(context, settings).catch((error: unknown) => {
    if (!(error instanceof TrueupError) || error instanceof UsageError) throw error;
    return { apps: [], errors: [problemOf(error)] };
  });
}

/** Every app: those of config.toml, then those of the app-interface integrations. */
export const listApps: Lister = async (context) => {
  const { appInterface } = context.settings;
  if (!appInterface) return listManifests(context);
  const [manifests, integrations] = await Promise.all([
    listManifests(context),
    listIntegrations(context, appInterface),
  ]);
  const taken = new Set(manifests.apps.map(appKey));
  const contested = new Set(integrations.apps.filter((app) => taken.has(appKey(app))).map(appKey));
  // They would share one inventory, and each would prune the other's objects.
  const collisions = manifests.apps
    .filter((app) => contested.has(appKey(app)))
    .map(({ name, cluster }) => ({
      code: 'name-collision',
      message: `the app ${name} on ${cluster} has the name of an app-interface integration; rename it`,
    }));
  return {
    ...integrations,
    apps: [...manifests.apps, ...integrations.apps].filter((app) => !contested.has(appKey(app))),
    errors: [...manifests.errors, ...integrations.errors, ...collisions],
    retire: (stranded) => manifests.retire?.(stranded) ?? integrations.retire?.(stranded),
  };
};
