import { type AppSource, appKey, type Resolved } from '../model/app.js';
import { remember } from '../model/memo.js';
import { type Problem, TrueupError } from '../model/problem.js';
import type { Catalog } from '../sync/catalog.js';
import { differing } from './objects.js';
import { type Context, catalogAt, covers } from './past.js';

export interface Move {
  /** The apps that are meant to change. */
  meant: AppSource[];
  from: string;
  to: string;
  files: string[];
}

/** The other apps that follow the same branch of the same repository. */
async function followers({ session, catalog }: Context, meant: AppSource[]): Promise<AppSource[]> {
  const lines = new Map<string, Promise<string>>();
  const lineOf = ({ source, ref }: AppSource): Promise<string> =>
    remember(lines, `${source}\n${ref}`, async () => {
      const branch = await session
        .repository(source)
        .author()
        .branch(ref)
        .catch(() => undefined);
      return branch?.name ?? `not a branch: ${ref}`;
    });
  const [first] = meant as [AppSource];
  const keys = new Set(meant.map(appKey));
  const others = catalog.apps.filter((app) => app.origin.url === first.origin.url && !keys.has(appKey(app)));
  const [own, ...theirs] = await Promise.all([first, ...others].map(lineOf));
  return others.filter((_, i) => theirs[i] === own);
}

/** Sealed and offline, so that no other app's keys or clusters are needed. */
async function fate(app: AppSource, { from, to, files }: Move): Promise<'same' | 'changed' | 'unknown'> {
  const resolve = (ref: string): Promise<Resolved | undefined> =>
    app.resolve({ ref, sealed: true }).catch(() => undefined);
  const [before, after] = [await resolve(from), await resolve(to)];
  if (!before || !after) return before === after ? 'same' : 'changed';
  if (before.inputKey !== undefined && before.inputKey === after.inputKey) return 'same';
  const [old, fresh] = [await before.render(), await after.render()];
  if (old.errors.length === 0) return fresh.errors.length > 0 || differing(old, fresh).length > 0 ? 'changed' : 'same';
  // An integration's inputs are its whole tree, which says nothing about one app.
  const inputs = app.integration === 'manifests' ? before.inputs : undefined;
  if (files.some((file) => covers(inputs ?? [app.origin.path], file))) return 'changed';
  return inputs ? 'same' : 'unknown';
}

/** The apps that a commit would change unasked, and a warning for each that is too broken to tell. */
export async function bystandersOf(
  context: Context,
  move: Move,
): Promise<{ changed: AppSource[]; warnings: Problem[] }> {
  const listAt = (commit: string): Promise<Catalog> => catalogAt(context, move.meant[0] as AppSource, commit);
  const [before, after] = [await listAt(move.from), await listAt(move.to)];
  // A file that is put back may bring an app with it.
  const changed = after.apps.filter((app) => !before.find(app));
  const warnings: Problem[] = [];
  for (const app of await followers(context, move.meant)) {
    const verdict = await fate(app, move);
    if (verdict === 'changed') changed.push(app);
    if (verdict !== 'unknown') continue;
    const message = `app ${app.name} on ${app.cluster} does not render, so it was not checked for side effects`;
    warnings.push({ code: 'unchecked-app', message });
  }
  return { changed, warnings };
}

export function sharedFileError({ meant, files }: Move, changed: AppSource[], instead: string): TrueupError {
  const names = changed.slice(0, 5).map(({ name, cluster }) => `${name} on ${cluster}`);
  const more = changed.length > names.length ? ` and ${changed.length - names.length} more` : '';
  const ownClusters = changed.every(({ name }) => name === meant[0]?.name);
  const advice = ownClusters
    ? 'say --all, or use "rollback --hold" or a cluster variable to change one cluster'
    : instead;
  return new TrueupError(
    'shared-file',
    `changing ${files.join(', ')} would also change ${names.join(', ')}${more}: ${advice}`,
    files[0],
  );
}
