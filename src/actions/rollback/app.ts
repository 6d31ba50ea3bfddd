import type { App, AppSource } from '../../model/app.js';
import type { HistoryEntry } from '../../model/outcome.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { readHistory } from '../../sync/status.js';
import type { ActionContext } from '../context.js';
import type { Expectation, Proposer } from '../edit/types.js';
import { checkApp, checkTemplate } from '../edit/verify.js';
import { appAt, inputsOf, walkHistory } from '../repository/commits.js';
import { isConfiguration } from '../repository/files.js';
import { changedObjects, objectIn, objectsOf, requireRendered } from '../repository/objects.js';
import { templateDigest, templatesIn } from '../workload/pod-template.js';

/** `rollback APP`: a commit that restores the app's files. */
export function proposeAppRollback(to: string | undefined): Proposer {
  // Chosen once: after someone else pushes first, "the version before" would be the one that we are rolling back.
  let chosen = to;
  return async (base) => {
    const { session, catalog, tree, sources } = base;
    const first = sources[0] as AppSource;
    const { commit } = await catalog.tree(first.source, chosen ?? (await previousVersion(base, first, tree.commit)));
    chosen = commit;
    const expectations = await Promise.all(
      sources.map(async (source) => expectVersion(base, source, commit, await appAt(base, source, tree.commit))),
    );
    const inputs = await Promise.all(sources.map((source) => inputsOf(source, commit)));
    const history = session.repository(first.source).history();
    const changed = (await history.changedFiles(commit, tree.commit, inputs.flat())).map(({ path }) => path);
    const manifests = new Set(
      expectations.flatMap(({ before, wanted }) =>
        (before ? changedObjects(before, wanted) : []).map(({ source }) => source),
      ),
    );
    // Fewest files first, so that a README or a CI file in the app's folder is restored only as a last resort.
    const fileSets = [changed.filter((path) => manifests.has(path)), changed.filter(isConfiguration), changed];
    return {
      subject: `Roll back ${first.name} to ${commit.slice(0, 12)}`,
      expectations,
      strategies: fileSets.map((paths) => async () => paths.map((path) => ({ path, from: commit }))),
      manualFix: async () =>
        `pin this app alone with "trueup rollback ${first.name} --hold --to ${commit.slice(0, 12)}"`,
      to: { commit },
    };
  };
}

/** The last commit synced to the cluster that renders differently from `present`. If there is none, the last such commit in git. */
export async function previousVersion(context: ActionContext, source: AppSource, present: string): Promise<string> {
  const current = await appAt(context, source, present);
  const differs = (app: App | undefined): boolean =>
    app !== undefined && (!current || changedObjects(current, app).length > 0);
  // With --push-branch there may be no way to the cluster.
  const entries = await readHistory(context.session, source).catch(() => []);
  for (const commit of syncedBefore(entries, present)) if (differs(await appAt(context, source, commit))) return commit;
  for await (const { info, app } of walkHistory(context, source, present)) if (differs(app)) return info.commit;
  throw new TrueupError('unknown-revision', `app ${source.name} has no earlier version to go back to`);
}

/** The commits that synced cleanly before `present` first did. Both lists are newest first. */
export function syncedBefore(entries: HistoryEntry[], present: string): string[] {
  const earlier = entries.slice(entries.findLastIndex(({ revision }) => revision === present) + 1);
  return [...new Set(earlier.filter(({ ok, revision }) => ok && revision).map(({ revision }) => revision))];
}

export async function expectVersion(
  { catalog }: ActionContext,
  source: AppSource,
  commit: string,
  before: App | undefined,
): Promise<Expectation & { wanted: App }> {
  const wanted = requireRendered(await catalog.load(source, { ref: commit }));
  return {
    source,
    before,
    wanted,
    touches: before ? changedObjects(before, wanted) : [],
    mismatch(app) {
      const [object] = changedObjects(app, wanted);
      return object && `putting its files back would not restore ${describe(object)}`;
    },
    readBack: (context) => readAppBack(context, source, wanted, before),
  };
}

/** Checks that every object matches git, and that no ignore rule has kept a pod template from going back. */
async function readAppBack(
  context: ActionContext,
  source: AppSource,
  wanted: App,
  before: App | undefined,
): Promise<Problem[]> {
  const problems = await checkApp(context, source);
  if (problems.length > 0 || !before) return problems;
  for (const object of objectsOf(wanted).filter(({ resource }) => templatesIn(resource).length > 0)) {
    const old = objectIn(before, object);
    const isRun = ['Job', 'Pod'].includes(object.kind);
    if (old && !isRun && templateDigest(old) !== templateDigest(object))
      problems.push(...(await checkTemplate(context, source, object, old.resource)));
  }
  return problems;
}
