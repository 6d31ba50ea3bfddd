import type { AppSource } from '../../model/app.js';
import { gitPin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import type { ListingContext, OrphanedApp } from '../types.js';
import { placementsFor, type SetListing } from './app-sets.js';
import { definitionOf } from './app-source.js';
import { parseGlob } from './set-glob.js';

/**
 * An empty app, under the account and guards that it had, for one whose folder left a set with `prune_vanished`.
 * An app dropped by a change to config.toml (the glob, the name, the source, the clusters) is only an orphan.
 */
export function retire(orphan: OrphanedApp, sets: SetListing, context: ListingContext): AppSource | undefined {
  const { origin } = orphan;
  const set = context.settings.appSets.find(({ name }) => name === origin.set);
  const seen = set && sets.seen.get(set.name);
  if (!set?.pruneVanished || !seen || origin.url !== context.urlOf(set.app.source)) return undefined;
  const { folder = '' } = origin;
  const captures = parseGlob(set.glob).capture(folder);
  // A set that matches nothing at all is more often a moved parent folder than a wish to delete every app.
  if (!captures || seen.folders.has(folder) || seen.folders.size === 0) return undefined;
  try {
    const was = placementsFor(set, folder, captures, context.settings).find(
      ({ app, cluster, error }) => app.name === orphan.name && cluster === orphan.cluster && !error,
    );
    return (
      was && {
        ...definitionOf(was, context),
        ending: 'retire',
        policy: { ...was.app.policy, allowEmpty: true },
        resolve: async () => ({
          revision: seen.commit,
          pins: [gitPin(origin.url, seen.commit)],
          render: async () => ({ resources: [], errors: [], warnings: [] }),
        }),
      }
    );
  } catch (error) {
    if (error instanceof TrueupError) return undefined;
    throw error;
  }
}
