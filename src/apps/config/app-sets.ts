import { NAME, NAME_HINT } from '../../config/fields.js';
import type { AppSetSettings, Settings } from '../../config/settings.js';
import type { AppSource } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import { gitPin } from '../../model/pin.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { expand } from '../../render/vars.js';
import type { Tree } from '../../sources/tree.js';
import type { ListingContext, OrphanedApp } from '../types.js';
import { definitionOf } from './app-source.js';
import { type Placement, placementsOf } from './placement.js';
import { parseGlob, type SetGlob } from './set-glob.js';

// Captures end up in namespace patterns, account names, refs and key paths, where these characters mean only themselves.
const PLAIN = /^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$/;

function stagesFor({ app }: AppSetSettings, { cluster }: StringMap): string[][] {
  if (cluster === undefined) return app.stages;
  const clusters = app.stages.flat();
  if (clusters.includes(cluster)) return [[cluster]];
  throw new TrueupError('bad-folder', `"${cluster}" is not one of its clusters${didYouMean(cluster, clusters)}`);
}

/** The app that a folder makes, on each of its clusters. */
function placementsFor(set: AppSetSettings, folder: string, captures: StringMap, settings: Settings): Placement[] {
  const odd = Object.values(captures).find((value) => !PLAIN.test(value));
  if (odd !== undefined) {
    const rule = 'lower-case letters and digits, with "-", "_" or "." between them';
    throw new TrueupError('bad-folder', `"${odd}" cannot name an app's folder: use ${rule}`);
  }
  const name = expand(set.app.name, captures);
  if (!NAME.test(name)) throw new TrueupError('bad-folder', `"${name}" cannot name an app: use ${NAME_HINT}`);
  // What `*` matched is unchecked, so the folder is escaped to be read as text.
  const path = set.app.path || folder.replaceAll('${', () => '$${');
  const app = { ...set.app, name, path, stages: stagesFor(set, captures) };
  return placementsOf(app, settings, captures).map((placement) => ({ ...placement, set: set.name, folder }));
}

async function foldersIn(tree: Tree, { root, depth }: SetGlob): Promise<Set<string>> {
  const folders = new Set<string>();
  for (const { path, type } of await tree.list(root)) {
    const steps = path.split('/');
    // A symlink counts as a folder, or replacing a folder with a symlink would look like its removal.
    const linked = type === 'symlink' && steps.length === depth && !/\.\w+$/.test(path);
    if (steps.length > depth || linked) folders.add(steps.slice(0, depth).join('/'));
  }
  return folders;
}

interface SetListing {
  placements: Placement[];
  errors: Problem[];
  /** For each set that could be read: at which commit, and the folders that match. */
  seen: Map<string, { commit: string; folders: Set<string> }>;
}

/** The placements of the last listing, by set and folder. */
export type KnownFolders = Map<string, Map<string, Placement[]>>;

export async function listSets(context: ListingContext, known: KnownFolders): Promise<SetListing> {
  const listing: SetListing = { placements: [], errors: [], seen: new Map() };
  for (const set of context.settings.appSets) {
    const fail = (error: unknown, source?: string): void => {
      const problem = problemOf(error);
      listing.errors.push({
        ...problem,
        message: `app set ${set.name}: ${problem.message}`,
        ...(source && { source }),
      });
    };
    const glob = parseGlob(set.glob);
    // A ref with a variable differs from app to app, so the source's own ref says which folders there are.
    const ref = set.app.ref?.includes('${') ? undefined : set.app.ref;
    try {
      const tree = await context.tree(set.app.source, ref);
      const folders = new Set<string>();
      const placed = new Map<string, Placement[]>();
      for (const folder of await foldersIn(tree, glob)) {
        const captures = glob.capture(folder);
        if (!captures) continue;
        folders.add(folder);
        try {
          const placements = known.get(set.name)?.get(folder) ?? placementsFor(set, folder, captures, context.settings);
          placed.set(folder, placements);
          listing.placements.push(...placements);
        } catch (error) {
          fail(error, folder);
        }
      }
      known.set(set.name, placed);
      listing.seen.set(set.name, { commit: tree.commit, folders });
    } catch (error) {
      fail(error);
    }
  }
  return listing;
}

function describe({ folder, set }: Placement): string {
  return `${folder} (app set ${set})`;
}

/** A folder never displaces an app that config.toml names. Folders that want the same name both lose. */
export function withoutCollisions(
  named: Placement[],
  fromSets: Placement[],
): { placements: Placement[]; errors: Problem[] } {
  const reserved = new Map(
    named.flatMap(({ app }) => [app.name, ...app.policy.previousNames].map((name) => [name, app.name] as const)),
  );
  const placements = [...named];
  const errors: Problem[] = [];
  for (const [name, claims] of groupBy(fromSets, ({ app }) => app.name)) {
    const folders = [...new Set(claims.map(describe))].join(' and ');
    const byCluster = new Map(claims.map((claim) => [claim.cluster, claim]));
    if (reserved.has(name)) {
      const message = `${folders} would be app ${name}, a name that [apps.${reserved.get(name)}] has; rename the folder`;
      const apps = [...new Set([name, reserved.get(name) ?? name])];
      errors.push({ code: 'name-collision', message, source: claims[0]?.folder, apps });
    } else if (byCluster.size < claims.length || claims.some(({ set }) => set !== claims[0]?.set)) {
      const error = new TrueupError('name-collision', `${folders} would each be app ${name}; rename a folder`);
      for (const claim of byCluster.values()) placements.push({ ...claim, error });
    } else {
      placements.push(...claims);
    }
  }
  return { placements, errors };
}

/**
 * For an app whose folder left a set with `prune_vanished`: an empty app with the same service account and prune guards.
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
