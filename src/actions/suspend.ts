import { randomUUID } from 'node:crypto';
import type { AppDefinition, AppRef } from '../model/app.js';
import type { ActionEntry, Hold, Outcome } from '../model/outcome.js';
import { type Problem, problemOf, UsageError } from '../model/problem.js';
import { describe, type Identity, keyOf } from '../model/resource.js';
import { describeHold, holdsName, type Plan } from '../reconcile/index.js';
import { writeActionEvent } from '../sync/action-event.js';
import { openCatalog } from '../sync/catalog.js';
import { changeHolds, readHolds } from '../sync/holds.js';
import { runPass } from '../sync/pass.js';
import type { Session } from '../sync/session.js';
import { readMembers } from '../sync/status.js';
import type { Actor } from './context.js';
import { checkHoldTerms, type HoldTerms, newHold, sameSubject } from './holds.js';
import { findObject, type ObjectName } from './object-name.js';
import { type Standing, unlessMoved } from './plan-token.js';
import { newAction, recordDone } from './record.js';
import { clustersIn, locateApp, type Scope } from './scope.js';

export interface HoldRequest extends Omit<Scope, 'app'> {
  /** Absent, with `all`: every app. */
  app?: string;
  object?: ObjectName;
  dryRun: boolean;
  /** Refuse if the app's holds are no longer these. */
  seen?: Standing;
  signal?: AbortSignal;
}

export type PlacedHold = Hold & { cluster: string };

export interface HoldReport {
  /** The holds that were placed or lifted. */
  holds: PlacedHold[];
  errors: Problem[];
  /** Only in a dry run of `resume`: what the next sync would overwrite. */
  plan?: Outcome;
  /** The plans behind that. */
  previews?: Plan[];
}

/** Stops syncs from touching an object, an app or every app. */
export async function suspend(session: Session, actor: Actor, request: HoldRequest & HoldTerms): Promise<HoldReport> {
  checkHoldRequest(request);
  checkHoldTerms(request);
  const started = { ...newHold(actor, request), ...(request.seen && { id: randomUUID() }) };
  return onEachCluster(session, request, async (cluster, subject) => {
    const hold = { ...subject, ...started };
    // A pin stays, so that the app is still on its commit when a timed suspension ends.
    const change = (holds: Hold[]): Hold[] => [...holds.filter((old) => old.revision || !sameSubject(old, hold)), hold];
    await changeHolds(session, cluster, unlessMoved(subject.app ?? '', request.seen, change), request);
    const terms = [hold.until && ` until ${hold.until}`, hold.reason && `: ${hold.reason}`].filter(Boolean).join('');
    if (!request.dryRun)
      await recordHold(session, cluster, hold, closedAction(actor, 'suspend', `Suspend ${subjectOf(hold)}${terms}`));
    return { holds: [{ cluster, ...hold }], errors: [] };
  });
}

/** Lifts suspensions and pins. A wider suspension that still applies is reported as an error. */
export async function resume(session: Session, actor: Actor, request: HoldRequest): Promise<HoldReport> {
  checkHoldRequest(request);
  const report = await onEachCluster(session, request, async (cluster, subject) => {
    const action = closedAction(actor, 'resume', '');
    const lifted = await liftHolds(session, cluster, subject, request);
    for (const hold of request.dryRun ? [] : lifted.holds)
      await recordHold(session, cluster, hold, { ...action, id: randomUUID(), summary: `Resume ${subjectOf(hold)}` });
    return lifted;
  });
  if (report.holds.length === 0) return report;
  if (!request.dryRun) {
    session.log.info({ actor, holds: report.holds }, 'holds lifted');
    return report;
  }
  return report.errors.length > 0
    ? report
    : { ...report, ...(await planWithout(session, report.holds, request.signal)) };
}

function subjectOf({ app, object }: Hold): string {
  return object ? describe(object) : (app ?? 'every app');
}

function closedAction(actor: Actor, action: string, summary: string): ActionEntry {
  return newAction(actor, { action, summary, status: 'closed' });
}

/** A hold on every app is in no app's history. Its Event goes on the list of holds. */
async function recordHold(session: Session, cluster: string, { app }: Hold, action: ActionEntry): Promise<void> {
  if (app) return recordDone(session, { name: app, cluster }, action);
  const { client, location } = await session.connection(cluster);
  await writeActionEvent(
    client,
    { namespace: location.namespace, name: holdsName(location) },
    cluster,
    action,
    session.log,
  );
}

function checkHoldRequest({ app, all }: HoldRequest): void {
  // An unset shell variable must not widen one app to everything.
  if (app === '' || (app === undefined && !all))
    throw new UsageError('usage', 'name an app, or say --all for everything');
}

/** Works on all clusters at once, so that an unreachable one neither delays nor stops the others. */
async function onEachCluster(
  session: Session,
  request: HoldRequest,
  work: (cluster: string, subject: Pick<Hold, 'app' | 'object'>) => Promise<HoldReport>,
): Promise<HoldReport> {
  const { app, object } = request;
  const clusters = app
    ? (await locateApp(session, { ...request, app })).map(({ cluster }) => cluster)
    : await clustersIn(session, request.clusters);
  const reports = await Promise.all(
    clusters.map(async (cluster): Promise<HoldReport> => {
      try {
        return await work(cluster, {
          app,
          object: app && object ? await findHoldableObject(session, { name: app, cluster }, object) : undefined,
        });
      } catch (error) {
        if (clusters.length === 1) throw error;
        const problem = problemOf(error);
        return { holds: [], errors: [{ ...problem, message: `${cluster}: ${problem.message}` }] };
      }
    }),
  );
  return { holds: reports.flatMap(({ holds }) => holds), errors: reports.flatMap(({ errors }) => errors) };
}

async function findHoldableObject(session: Session, app: AppRef, wanted: ObjectName): Promise<Identity> {
  // Search the holds too: a suspended object may have left the inventory since.
  const held = (await readHolds(session, app.cluster)).flatMap((hold) => (hold.app === app.name && hold.object) || []);
  const known = new Map([...held, ...(await readMembers(session, app))].map((object) => [keyOf(object), object]));
  const { group, kind, namespace, name } = await findObject(session, app, [...known.values()], wanted);
  return { group, kind, namespace, name };
}

async function liftHolds(
  session: Session,
  cluster: string,
  { app, object }: Pick<Hold, 'app' | 'object'>,
  request: HoldRequest,
): Promise<HoldReport> {
  const names = [app, ...(session.settings.apps.find(({ name }) => name === app)?.policy.previousNames ?? [])];
  const isOnApp = (hold: Hold): boolean => app === undefined || (hold.app !== undefined && names.includes(hold.app));
  const isLifted = (hold: Hold): boolean => isOnApp(hold) && (!object || sameSubject(hold, { app: hold.app, object }));
  let lifted: Hold[] = [];
  const change = (holds: Hold[]): Hold[] => {
    lifted = holds.filter(isLifted);
    return holds.filter((hold) => !isLifted(hold));
  };
  const left = await changeHolds(session, cluster, unlessMoved(app ?? '', request.seen, change), request);
  const wider = left.filter((hold) => !hold.object && !hold.revision && (hold.app === undefined || isOnApp(hold)));
  const errors = wider.map((hold) => ({
    code: 'held',
    message: `${object ? describe(object) : `app ${app}`} stays suspended on ${cluster}, as ${hold.app ? 'its whole app' : 'every app'} is ${describeHold(hold)}; see "trueup resume ${hold.app ?? '--all'}"`,
  }));
  return { holds: lifted.map((hold) => ({ cluster, ...hold })), errors };
}

/** What the next sync would overwrite once these holds are lifted. */
async function planWithout(
  session: Session,
  lifted: PlacedHold[],
  signal?: AbortSignal,
): Promise<Pick<HoldReport, 'plan' | 'previews'>> {
  const catalog = await openCatalog(session, { signal });
  const select = ({ name, cluster, policy }: AppDefinition): boolean =>
    lifted.some((hold) => hold.cluster === cluster && [undefined, name, ...policy.previousNames].includes(hold.app));
  const clusters = [...new Set(lifted.map(({ cluster }) => cluster))];
  const holds = (all: Hold[], cluster: string): Hold[] =>
    all.filter((hold) => !lifted.some((each) => each.cluster === cluster && sameSubject(each, hold)));
  const previews: Plan[] = [];
  const review = (plan: Plan): [] => {
    previews.push(plan);
    return [];
  };
  const plan = await runPass(session, catalog, {
    dryRun: true,
    holds,
    orphans: false,
    clusters,
    select,
    review,
    signal,
  });
  return { plan, previews };
}
