import type { App, AppSource } from '../model/app.js';
import type { HistoryEntry } from '../model/outcome.js';
import { type Problem, TrueupError } from '../model/problem.js';
import { describe } from '../model/resource.js';
import { readHistory } from '../sync/status.js';
import { isConfiguration } from './advice.js';
import { differing, mustRender, objectIn, objectsOf } from './objects.js';
import { appAt, type Context, inputsOf, pastOf } from './past.js';
import { templatesIn } from './pod-template.js';
import type { Aim, Proposer } from './proposal.js';
import { checkApp, checkTemplate } from './read-back.js';
import { templateDigest } from './revisions.js';

/** The commits that synced cleanly before `present` first did. Both lists are newest first. */
export function syncedBefore(entries: HistoryEntry[], present: string): string[] {
  const earlier = entries.slice(entries.findLastIndex(({ revision }) => revision === present) + 1);
  return [...new Set(earlier.filter(({ ok, revision }) => ok && revision).map(({ revision }) => revision))];
}

/** What last ran on the cluster and differs from `present`; failing that, the version before it in git. */
export async function previousVersion(context: Context, source: AppSource, present: string): Promise<string> {
  const current = await appAt(context, source, present);
  const differs = (app: App | undefined): boolean =>
    app !== undefined && (!current || differing(current, app).length > 0);
  // With --push-branch there may be no way to the cluster.
  const entries = await readHistory(context.session, source).catch(() => []);
  for (const commit of syncedBefore(entries, present)) if (differs(await appAt(context, source, commit))) return commit;
  for await (const { info, app } of pastOf(context, source, present)) if (differs(app)) return info.commit;
  throw new TrueupError('unknown-revision', `app ${source.name} has no earlier version to go back to`);
}

/** Every object matches git, and no ignore rule has kept a pod template from going back. */
async function readAppBack(
  context: Context,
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

export async function aimAtVersion(
  { catalog }: Context,
  source: AppSource,
  commit: string,
  before: App | undefined,
): Promise<Aim & { wanted: App }> {
  const wanted = mustRender(await catalog.load(source, { ref: commit }));
  return {
    source,
    before,
    wanted,
    touches: before ? differing(before, wanted) : [],
    objection(app) {
      const [object] = differing(app, wanted);
      return object && `putting its files back would not restore ${describe(object)}`;
    },
    readBack: (context) => readAppBack(context, source, wanted, before),
  };
}

/** `rollback APP`. */
export function rollBackApp(to: string | undefined): Proposer {
  let chosen = to;
  return async (base) => {
    const { session, catalog, tree, sources } = base;
    const first = sources[0] as AppSource;
    const { commit } = await catalog.tree(first.source, chosen ?? (await previousVersion(base, first, tree.commit)));
    chosen = commit;
    const aims = await Promise.all(
      sources.map(async (source) => aimAtVersion(base, source, commit, await appAt(base, source, tree.commit))),
    );
    const inputs = await Promise.all(sources.map((source) => inputsOf(source, commit)));
    const changed = (
      await session.repository(first.source).history().changedFiles(commit, tree.commit, inputs.flat())
    ).map(({ path }) => path);
    const written = new Set(
      aims.flatMap(({ before, wanted }) => (before ? differing(before, wanted) : []).map(({ source }) => source)),
    );
    // A README or a CI file in the app's folder goes back only if nothing less will do.
    const choices = [changed.filter((path) => written.has(path)), changed.filter(isConfiguration), changed];
    return {
      subject: `Roll back ${first.name} to ${commit.slice(0, 12)}`,
      aims,
      ways: choices.map((paths) => async () => paths.map((path) => ({ path, from: commit }))),
      instead: async () => `pin this app alone with "trueup rollback ${first.name} --hold --to ${commit.slice(0, 12)}"`,
      to: { commit },
    };
  };
}
