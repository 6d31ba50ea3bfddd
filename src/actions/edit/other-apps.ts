import { type AppSource, appKey, type Rendering, type Resolved } from '../../model/app.js';
import { mapText } from '../../model/leaves.js';
import { remember } from '../../model/memo.js';
import type { Declaration } from '../../model/places.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { Identity, Resource } from '../../model/resource.js';
import { unlessUnavailable } from '../../sources/fetcher.js';
import type { Tree } from '../../sources/tree.js';
import type { Catalog } from '../../sync/catalog.js';
import type { ActionContext } from '../context.js';
import { catalogWith, covers } from '../repository/commits.js';
import { changedObjects, withoutCommit } from '../repository/objects.js';

export interface CommitRange {
  /** The apps that the user asked to change. */
  intended: AppSource[];
  from: Tree;
  to: Tree;
  files: string[];
  /** The objects that configure them. Another app may apply one, such as a ConfigMap of values. */
  declarations?: Declaration[];
}

/** The other apps that a commit would change, and a warning for each app that is too broken to check. */
export async function otherAffectedApps(
  context: ActionContext,
  range: CommitRange,
): Promise<{ changed: AppSource[]; warnings: Problem[] }> {
  const listAt = (tree: Tree): Promise<Catalog> => catalogWith(context, range.intended[0] as AppSource, tree);
  const [before, after] = [await listAt(range.from), await listAt(range.to)];
  // Restoring a file can add an app to an app set.
  const changed = after.apps.filter((app) => !before.find(app));
  const warnings: Problem[] = [];
  for (const app of await appsOnSameBranch(context, range.intended)) {
    const effect = await effectOn([before.find(app), after.find(app)], range);
    const mentions = [{ name: app.name, cluster: app.cluster }];
    if (effect === 'configures') {
      const message = `app ${app.name} on ${app.cluster} applies the edited values, and does so at its next sync`;
      warnings.push({ code: 'other-app', message, mentions });
    }
    if (effect === 'changed') changed.push(app);
    if (effect !== 'unknown') continue;
    const message = `app ${app.name} on ${app.cluster} does not render, so it was not checked for side effects`;
    warnings.push({ code: 'unchecked-app', message, mentions });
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
async function effectOn(
  apps: (AppSource | undefined)[],
  { intended, from, to, files, declarations = [] }: CommitRange,
): Promise<'same' | 'configures' | 'changed' | 'unknown'> {
  const [app] = apps;
  const resolve = async (source: AppSource | undefined, { commit }: Tree): Promise<Resolved | undefined> =>
    source?.resolve({ ref: commit, sealed: true }).catch(unlessUnavailable);
  const [before, after] = [await resolve(app, from), await resolve(apps[1], to)];
  if (!app || !before || !after) return before === after ? 'same' : 'changed';
  if (before.inputKey !== undefined && before.inputKey === after.inputKey) return 'same';
  const [old, fresh] = [await before.render(), await after.render()];
  if (old.errors.length === 0) {
    if (fresh.errors.length > 0) return 'changed';
    const changed = changedObjects(withoutCommitIn(old, from), withoutCommitIn(fresh, to));
    if (changed.length === 0) return 'same';
    const isNear = intended.some(({ cluster }) => cluster === app.cluster);
    return isNear && changed.every((object) => declarations.some((each) => isDeclared(object, each)))
      ? 'configures'
      : 'changed';
  }
  // The app did not render before, so go by its input files. A generated app shares those with all others.
  const inputs = app.generated ? undefined : before.inputs;
  if (files.some((file) => covers(inputs ?? [app.origin.path], file))) return 'changed';
  return inputs ? 'same' : 'unknown';
}

/** An app that writes the commit into its objects changes with every commit, whatever is in it. */
function withoutCommitIn(rendering: Rendering, { commit }: Tree): Rendering {
  const resources = rendering.resources.map((desired) => ({
    ...desired,
    resource: mapText(desired.resource, (text) => withoutCommit(text, commit)) as Resource,
  }));
  return { ...rendering, resources };
}

/** A generator ends the name with a hash of the content. */
function isDeclared(object: Identity, { kind, name }: Declaration): boolean {
  const stem = (text: string): string => text.replace(/-[2-9b-t]{10}$/, '');
  return object.kind === kind && stem(object.name) === stem(name);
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
    changed.map(({ name, cluster }) => ({ name, cluster })),
  );
}
