import type { App, AppSource } from '../../model/app.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { shortCommit } from '../../report/words.js';
import { readStatus } from '../../sync/status.js';
import type { ActionContext } from '../context.js';
import type { EditBase, Expectation, Proposer } from '../edit/types.js';
import { checkApp, checkTemplate } from '../edit/verify.js';
import { appAt, inputsOf } from '../repository/commits.js';
import { isConfiguration } from '../repository/files.js';
import { changedObjects, objectIn, objectsOf, requireRendered } from '../repository/objects.js';
import { templateDigest, templatesIn } from '../workload/pod-template.js';
import { type LiveState, readLiveState, unlessGitOnly } from './live.js';
import { checkNoPodIsStuck } from './stuck-pods.js';
import { findTarget, type Target } from './target.js';

/** `rollback APP`: a commit that restores the app's files. */
export function proposeAppRollback(to: string | undefined): Proposer {
  // Chosen once: after someone else pushes first, "the version before" would be the one that we are rolling back.
  let chosen: Target | undefined;
  return async (base) => {
    const { session, catalog, tree, sources } = base;
    const first = sources[0] as AppSource;
    chosen ??= to === undefined ? await defaultTarget(base, first) : await catalog.tree(first.source, to);
    const { commit, pins, why } = chosen;
    const expectations = await Promise.all(
      sources.map(async (source) =>
        expectVersion(base, source, { commit, pins }, await appAt(base, source, tree.commit)),
      ),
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
    // If only a fetched input has moved, the commit alone would name the present version too.
    const toFlag = to === undefined && changed.length === 0 ? '' : ` --to ${commit.slice(0, 12)}`;
    return {
      subject: `Roll back ${first.name} to ${commit.slice(0, 12)}`,
      expectations,
      strategies: fileSets.map((paths) => async () => paths.map((path) => ({ path, from: commit }))),
      manualFix: async () => `pin this app alone with "trueup rollback ${first.name} --hold${toFlag}"`,
      to: { commit },
      why,
    };
  };
}

/** The last healthy revision that differs from what is live. */
export async function previousVersion(
  context: ActionContext,
  source: AppSource,
  live: LiveState | undefined,
  head: string,
): Promise<Target> {
  const current = await appAt(context, source, live?.revision.revision ?? head, live?.revision.pins);
  const differs = (app: App): boolean => !current || !!live?.ahead.length || changedObjects(current, app).length > 0;
  const target = await findTarget(context, source, live, head, differs);
  if (target) return target;
  const hint =
    live && live.revision.revision !== head
      ? `; --to ${live.revision.revision.slice(0, 12)} undoes what never got out`
      : '';
  throw new TrueupError('unknown-revision', `app ${source.name} has no earlier version to go back to${hint}`);
}

/** Where only the head is broken, undoing that is enough: a typo is no reason to take a working release away. */
async function defaultTarget(base: EditBase, source: AppSource): Promise<Target> {
  const head = base.tree.commit;
  const live = await readLiveState(base, source).catch(unlessGitOnly(base));
  const delivered = live?.ahead.length === 0 && live.record.revisions.delivered;
  if (delivered && delivered.revision !== head && !(await appAt(base, source, head))) {
    const { apps } = await readStatus(base.session, { apps: [source.name], clusters: [source.cluster] });
    const why =
      `${shortCommit(head)} does not render, and never got out. The cluster already runs ` +
      `${shortCommit(delivered.revision)}: to leave that too, run this again.`;
    if (apps[0]?.health !== 'failed') return { commit: delivered.revision, why };
  }
  return previousVersion(base, source, live, head);
}

export async function expectVersion(
  { catalog }: ActionContext,
  source: AppSource,
  { commit, pins }: Target,
  before: App | undefined,
): Promise<Expectation & { wanted: App }> {
  const wanted = requireRendered(await catalog.load(source, { ref: commit, pins }));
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
  problems.push(...(await checkNoPodIsStuck(context, source, objectsOf(wanted))));
  if (problems.length > 0 || !before) return problems;
  for (const object of objectsOf(wanted).filter(({ resource }) => templatesIn(resource).length > 0)) {
    const old = objectIn(before, object);
    const isRun = ['Job', 'Pod'].includes(object.kind);
    if (old && !isRun && templateDigest(old) !== templateDigest(object))
      problems.push(...(await checkTemplate(context, source, object, old.resource)));
  }
  return problems;
}
