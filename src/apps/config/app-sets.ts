import { NAME, NAME_HINT } from '../../config/fields.js';
import type { AppSetSettings, Settings } from '../../config/settings.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { expand } from '../../render/vars.js';
import type { Tree } from '../../sources/tree.js';
import type { ListingContext } from '../types.js';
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
export function placementsFor(
  set: AppSetSettings,
  folder: string,
  captures: StringMap,
  settings: Settings,
): Placement[] {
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
    // A link in a folder's place counts, or turning a folder into one would look like its removal.
    const linked = type === 'symlink' && steps.length === depth && !/\.\w+$/.test(path);
    if (steps.length > depth || linked) folders.add(steps.slice(0, depth).join('/'));
  }
  return folders;
}

export interface SetListing {
  placements: Placement[];
  errors: Problem[];
  /** For each set that could be read: at which commit, and the folders that match. */
  seen: Map<string, { commit: string; folders: Set<string> }>;
}

export async function listSets(context: ListingContext): Promise<SetListing> {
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
      for (const folder of await foldersIn(tree, glob)) {
        const captures = glob.capture(folder);
        if (!captures) continue;
        folders.add(folder);
        try {
          listing.placements.push(...placementsFor(set, folder, captures, context.settings));
        } catch (error) {
          fail(error, folder);
        }
      }
      listing.seen.set(set.name, { commit: tree.commit, folders });
    } catch (error) {
      fail(error);
    }
  }
  return listing;
}
