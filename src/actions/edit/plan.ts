// Ties a real run to the dry run that someone has read.
import { digest, serialize } from '../../manifest/json.js';
import { appKey, withoutVolatile } from '../../model/app.js';
import { at, type Json } from '../../model/json.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { type Plan, type PlannedChange, touchesSecrets } from '../../reconcile/index.js';
import { planDigest } from '../../sync/stages/approval.js';
import { withoutCommit } from '../repository/objects.js';
import type { PreparedCommit } from './commit.js';
import type { EditBase, EditReport } from './types.js';

/** A dry run and a real one make different commits, and an app may write the commit into its objects. */
function contentOf({ key, item }: PlannedChange, { revision }: Plan['app']): string {
  const content = item ? serialize(withoutVolatile(item.desired)) : '';
  return digest(withoutCommit(`${key} ${content}`, revision));
}

/** The digest is shown, so nothing from which a secret could be guessed goes into it. */
function wantedBy(planned: PlannedChange, app: Plan['app']): string {
  return contentOf(touchesSecrets(planned) ? { ...planned, item: undefined } : planned, app);
}

/** What a change would overwrite. */
function replacedBy(planned: PlannedChange): Json {
  const { change, live, changedPaths = [] } = planned;
  if (change.action === 'hook') return null;
  return [
    change.action,
    live?.metadata.uid ?? null,
    touchesSecrets(planned) ? [] : changedPaths.map((path) => (path.length > 0 && at(live, ...path)) || null),
  ];
}

/** A digest of all that a sync would change, the repair of drift included. */
export function effectsOf(plan: Plan): string {
  const repairs = plan.changes.filter(({ change }) => change.cause === 'drift');
  return digest([planDigest(plan), repairs.map((planned) => [wantedBy(planned, plan.app), replacedBy(planned)])]);
}

/**
 * It covers the new content of the edited files and the changes of the sync, and no commit elsewhere. It also covers
 * the last commit to those files, so a plan that was carried out does not hold again after a rollback.
 */
export async function editDigest(
  { session, sources, tree, branch }: EditBase,
  prepared: PreparedCommit | undefined,
  sync: { plans: Map<string, Plan> } | undefined,
): Promise<string> {
  const paths = prepared?.files.map(({ path }) => path) ?? [];
  const [last] =
    paths.length > 0
      ? await session
          .repository(sources[0]?.source ?? '')
          .history()
          .log(tree.commit, paths)
      : [];
  const files = await Promise.all(paths.map(async (path) => [path, (await prepared?.tree.idOf(path)) ?? null]));
  const plans = sources.map((source) => {
    const plan = sync?.plans.get(appKey(source));
    return [appKey(source), plan?.changes.map((planned) => [wantedBy(planned, plan.app), replacedBy(planned)]) ?? null];
  });
  return digest([branch, last?.commit ?? null, files, plans]).slice(0, 12);
}

export function checkPlan(asked: string | undefined, { plan, files }: EditReport): void {
  if (asked === undefined || asked === plan) return;
  const why =
    files.length === 0
      ? 'git has this change already, or the cluster has changed'
      : 'git, the release or the cluster has changed';
  throw new TrueupError(
    'plan-moved',
    `plan ${asked} no longer holds, so nothing was done: ${why}. See the new plan with --dry-run`,
  );
}

/** Refuses a sync that has gained a change since its preview. It may have fewer. */
export function onlyAsPreviewed(previews: Map<string, Plan>): (plan: Plan) => Problem[] {
  // A create may have become an update, since a daemon can get there first. Nothing may become a replace.
  const effectOf = (planned: PlannedChange, { app }: Plan): string =>
    `${planned.change.action === 'replace'} ${contentOf(planned, app)}`;
  return (plan) => {
    const preview = previews.get(appKey(plan.app));
    const known = new Set(preview?.changes.map((planned) => effectOf(planned, preview)));
    const isNew = (planned: PlannedChange): boolean =>
      planned.change.cause !== 'drift' && !known.has(effectOf(planned, plan));
    return plan.changes.filter(isNew).map(({ change }) => ({
      code: 'plan-moved',
      message: `${change.action} ${describe(change)} was not in the plan: the app changed again after the push, so nothing was applied`,
    }));
  };
}
