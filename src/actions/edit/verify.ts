import type { ApiType, Client, Target } from '../../cluster/types.js';
import { type AppRef, type AppSource, appKey } from '../../model/app.js';
import type { Change, Outcome } from '../../model/outcome.js';
import { type Problem, problemOf } from '../../model/problem.js';
import { describe, type Identity, type Resource } from '../../model/resource.js';
import type { Plan } from '../../reconcile/index.js';
import type { Catalog } from '../../sync/catalog.js';
import { outcomeOf } from '../../sync/outcome.js';
import { runPass } from '../../sync/pass.js';
import type { Session } from '../../sync/session.js';
import type { PassOptions } from '../../sync/types.js';
import { type ActionContext, openContext } from '../context.js';
import type { AppObject } from '../repository/objects.js';
import { templateDifferences } from '../workload/compare.js';
import { withImagesAsWanted } from '../workload/rewritten-images.js';
import { onlyAsPreviewed } from './plan.js';
import type { EditReport, EditRequest, Expectation } from './types.js';

/**
 * Syncs the app and checks the live objects. It never rejects: a commit or a hold exists by now, and the report must say so.
 * With `promised` it applies no change that the preview did not have.
 */
export async function syncAndReadBack(
  session: Session,
  request: EditRequest,
  expectations: Expectation[],
  report: EditReport,
  promised?: SyncPreview,
): Promise<EditReport> {
  const { signal, wait } = request;
  let outcome = outcomeOf(false, []);
  const problems: Problem[] = [];
  try {
    const context = await openContext(session, signal);
    outcome = await runScopedPass(context, {
      ...passOptions(request),
      dryRun: false,
      wait,
      review: promised && onlyAsPreviewed(promised.plans),
    });
    for (const expectation of outcome.ok ? expectations : []) problems.push(...(await expectation.readBack(context)));
  } catch (error) {
    problems.push(problemOf(error));
  }
  if (!outcome.ok || problems.length > 0) {
    return {
      ...report,
      result: 'incomplete',
      outcome: { ...outcome, ok: false, errors: [...outcome.errors, ...problems] },
    };
  }
  // The plan counts too: a daemon may apply a new hold before this sync does.
  const apps = [...(report.outcome?.apps ?? []), ...outcome.apps];
  const unchanged = !report.commit && apps.every(({ changes }) => changes.length === 0);
  return { ...report, result: unchanged ? 'already-there' : 'done', outcome };
}

export function passOptions({
  app,
  clusters,
  allowMassDelete,
  action,
  signal,
  onProgress,
}: EditRequest): Omit<PassOptions, 'dryRun'> {
  return { apps: [app], clusters, allowMassDelete, action, signal, onProgress };
}

/**
 * Runs a pass over the chosen apps, and drops the catalog errors that `before` already had.
 * Another team's broken file must not block a change to this app.
 */
export async function runScopedPass(
  { session, catalog }: ActionContext,
  options: PassOptions,
  before: Catalog = catalog,
): Promise<Outcome> {
  const { apps, errors } = await runPass(session, catalog, options);
  const isNew = (problem: Problem): boolean =>
    !before.errors.some((old) => old.message === problem.message && old.source === problem.source);
  return outcomeOf(options.dryRun, apps, errors.filter(isNew));
}

/** A dry run of the sync. */
export interface SyncPreview {
  outcome: Outcome;
  /** By `appKey`. An app that is blocked by a dependency has none, though the outcome lists its changes. */
  plans: Map<string, Plan>;
}

export async function previewSync(
  context: ActionContext,
  options: Omit<PassOptions, 'dryRun'>,
  before?: Catalog,
): Promise<SyncPreview> {
  const plans = new Map<string, Plan>();
  const review = (plan: Plan): [] => {
    plans.set(appKey(plan.app), plan);
    return [];
  };
  return { plans, outcome: await runScopedPass(context, { ...options, dryRun: true, review }, before) };
}

/** The planned change to an object. Undefined if there is none, or if it only updates trueup's own marks. */
export function changeTo({ outcome, plans }: SyncPreview, app: AppRef, { kind, name }: Identity): Change | undefined {
  const planned = plans.get(appKey(app))?.changes.filter(({ changedPaths }) => changedPaths?.length);
  const changes =
    planned?.map(({ change }) => change) ?? outcome.apps.find((each) => appKey(each) === appKey(app))?.changes;
  return changes?.find((change) => change.kind === kind && change.name === name);
}

/** If the plan leaves the workload unchanged, as an ignore rule may, reads it back now so that we fail before pushing. */
export async function checkPlanTakesEffect(
  context: ActionContext,
  expectations: Expectation[],
  preview: SyncPreview,
): Promise<SyncPreview> {
  const { ok, apps, errors } = preview.outcome;
  const problems: Problem[] = [];
  for (const { source, templateOwner, templateOwners = templateOwner ? [templateOwner] : [], readBack } of ok
    ? expectations
    : []) {
    const unchanged = templateOwners.filter((owner) => !changeTo(preview, source, owner));
    if (unchanged.length > 0) problems.push(...(await readBack(context, unchanged)));
  }
  return { ...preview, outcome: outcomeOf(true, apps, [...errors, ...problems]) };
}

/** Asks the server about every object of the app, trusting no fingerprint. */
export async function checkApp(context: ActionContext, source: AppSource): Promise<Problem[]> {
  const options = { dryRun: true, deep: true, apps: [source.name], clusters: [source.cluster], signal: context.signal };
  const { apps, errors } = await runScopedPass(context, options);
  const left = apps
    .flatMap(({ changes }) => changes)
    .map((change) => notLive(source, `${describe(change)} still differs from git`));
  return [...errors, ...apps.flatMap((app) => app.errors), ...left];
}

export function checkTemplate(
  context: ActionContext,
  source: AppSource,
  wanted: AppObject,
  before: Resource,
): Promise<Problem[]> {
  return checkLive(context, source, wanted, (live) => {
    const faults = templateDifferences(live, wanted, before).map((path) => path.join('.'));
    return faults.length > 0 ? `differs at ${faults.slice(0, 3).join(', ')}` : undefined;
  });
}

/** Reads the object, which git wants as `object`, from the cluster. `fault` says what is wrong with it, if anything. */
export async function checkLive(
  context: ActionContext,
  source: AppSource,
  object: AppObject,
  fault: (live: Resource) => string | undefined,
): Promise<Problem[]> {
  const { client, target } = await locateLive(context, source, object);
  const live = target && (await client.get(target));
  if (!live) return [notLive(source, `${describe(object)} does not exist`)];
  const why = fault(live) && fault(await withImagesAsWanted(client, target, live, object.resource));
  return why
    ? [notLive(source, `${describe(object)} ${why}: an ignore rule, a webhook or a controller may be in the way`)]
    : [];
}

export async function readLive(
  context: ActionContext,
  source: AppSource,
  object: AppObject,
): Promise<Resource | undefined> {
  const { client, target } = await locateLive(context, source, object);
  return target && client.get(target);
}

/** There is no target if the cluster does not serve the kind. */
export async function locateLive(
  { session }: ActionContext,
  source: AppSource,
  { resource, namespace, name }: AppObject,
): Promise<{ client: Client; target?: Target }> {
  const client = await session.clientFor(source);
  const find = async (fresh: boolean): Promise<ApiType | undefined> =>
    (await client.discover({ fresh })).find(resource.apiVersion, resource.kind);
  const type = (await find(false)) ?? (await find(true));
  const connection = await session.connection(source.cluster);
  return { client, target: type && { type, namespace: namespace || connection.namespaceOf(source), name } };
}

function notLive(source: AppSource, what: string): Problem {
  return { code: 'not-live', message: `read back from ${source.cluster}, ${what}` };
}
