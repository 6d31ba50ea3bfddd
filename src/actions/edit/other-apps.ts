import { type AppSource, appKey, type Resolved } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { Catalog } from '../../sync/catalog.js';
import type { ActionContext } from '../context.js';
import { catalogAt, covers } from '../repository/commits.js';
import { changedObjects } from '../repository/objects.js';

export interface CommitRange {
  /** The apps that the user asked to change. */
  intended: AppSource[];
  from: string;
  to: string;
  files: string[];
}

/** The other apps that a commit would change, and a warning for each app that is too broken to check. */
export async function otherAffectedApps(
  context: ActionContext,
  range: CommitRange,
): Promise<{ changed: AppSource[]; warnings: Problem[] }> {
  const listAt = (commit: string): Promise<Catalog> => catalogAt(context, range.intended[0] as AppSource, commit);
  const [before, after] = [await listAt(range.from), await listAt(range.to)];
  // Restoring a file can add an app to an app set.
  const changed = after.apps.filter((app) => !before.find(app));
  const warnings: Problem[] = [];
  for (const app of await appsOnSameBranch(context, range.intended)) {
    const effect = await effectOn(app, range);
    if (effect === 'changed') changed.push(app);
    if (effect !== 'unknown') continue;
    const message = `app ${app.name} on ${app.cluster} does not render, so it was not checked for side effects`;
    warnings.push({ code: 'unchecked-app', message });
  }
  return { changed, warnings };
}

/** The other apps that follow the same branch of the same repository. */
async function appsOnSameBranch({ session, catalog }: ActionContext, intended: AppSource[]): Promise<AppSource[]> {
  const branches = new Map<string, Promise<string>>();
  const branchOf = ({ source, ref }: AppSource): Promise<string> =>
    remember(branches, `${source}\n${ref}`, async () => {
      const branch = await session
        .repository(source)
        .author()
        .branch(ref)
        .catch(() => undefined);
      return branch?.name ?? `not a branch: ${ref}`;
    });
  const [first] = intended as [AppSource];
  const keys = new Set(intended.map(appKey));
  const others = catalog.apps.filter((app) => app.origin.url === first.origin.url && !keys.has(appKey(app)));
  const [own, ...theirs] = await Promise.all([first, ...others].map(branchOf));
  return others.filter((_, i) => theirs[i] === own);
}

/** Compares the app at both commits. It decrypts nothing and asks no cluster, so it needs none of that app's credentials. */
async function effectOn(app: AppSource, { from, to, files }: CommitRange): Promise<'same' | 'changed' | 'unknown'> {
  const resolve = (ref: string): Promise<Resolved | undefined> =>
    app.resolve({ ref, sealed: true }).catch(() => undefined);
  const [before, after] = [await resolve(from), await resolve(to)];
  if (!before || !after) return before === after ? 'same' : 'changed';
  if (before.inputKey !== undefined && before.inputKey === after.inputKey) return 'same';
  const [old, fresh] = [await before.render(), await after.render()];
  if (old.errors.length === 0)
    return fresh.errors.length > 0 || changedObjects(old, fresh).length > 0 ? 'changed' : 'same';
  // The app did not render before, so go by its input files. A generated app shares those with all others.
  const inputs = app.generated ? undefined : before.inputs;
  if (files.some((file) => covers(inputs ?? [app.origin.path], file))) return 'changed';
  return inputs ? 'same' : 'unknown';
}

export function sharedFileError(
  { intended, files }: CommitRange,
  changed: AppSource[],
  manualFix: string,
): TrueupError {
  const names = changed.slice(0, 5).map(({ name, cluster }) => `${name} on ${cluster}`);
  const more = changed.length > names.length ? ` and ${changed.length - names.length} more` : '';
  const ownClusters = changed.every(({ name }) => name === intended[0]?.name);
  const hint = ownClusters
    ? 'say --all, or use "rollback --hold" or a cluster variable to change one cluster'
    : manualFix;
  return new TrueupError(
    'shared-file',
    `changing ${files.join(', ')} would also change ${names.join(', ')}${more}: ${hint}`,
    files[0],
  );
}
