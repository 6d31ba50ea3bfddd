import { randomUUID } from 'node:crypto';
import { type AppRef, type AppSource, appKey } from '../../model/app.js';
import type { ActionEntry, Hold } from '../../model/outcome.js';
import { problemOf, TrueupError } from '../../model/problem.js';
import type { AppRecord } from '../../reconcile/index.js';
import { FULL_ID } from '../../sources/git/refs.js';
import { openCatalog } from '../../sync/catalog.js';
import { changeHolds } from '../../sync/holds.js';
import { outcomeOf } from '../../sync/outcome.js';
import type { Session } from '../../sync/session.js';
import type { ActionContext, Actor } from '../context.js';
import { effectsOf } from '../edit/plan.js';
import { restartsAt } from '../edit/restarts.js';
import type { EditReport, EditRequest, RollbackTarget } from '../edit/types.js';
import { passOptions, previewSync, syncAndReadBack } from '../edit/verify.js';
import { checkNotHeld, type HoldChange, type HoldTerms, newHold, sameSubject } from '../holds.js';
import type { ObjectName } from '../object-name.js';
import { planMoved, planToken, readStanding, type Standing, unlessMoved } from '../plan-token.js';
import { newAction, recordDone } from '../record.js';
import { appAt, lastRenderable } from '../repository/commits.js';
import { locateApp, pickSources } from '../scope.js';
import { findWorkload } from '../workload/find.js';
import { expectVersion, previousVersion } from './app.js';
import { type LiveState, readLiveState, readRecordedState } from './live.js';
import { pinnedAt, recordedPins, recordedTarget, type Target } from './target.js';
import { findPastTemplate, type RollbackChoice } from './workload.js';

interface PinRequest extends EditRequest, HoldTerms, RollbackChoice {
  object?: ObjectName;
  skipHooks?: boolean;
}

/** `rollback --hold`: pins the app on its cluster to an earlier commit, syncs it, and pushes nothing. */
export async function pinApp(session: Session, actor: Actor, request: PinRequest): Promise<EditReport> {
  const context = await fetchApp(session, request).catch((error) => {
    if (!(error instanceof TrueupError && error.code.startsWith('git'))) throw error;
    return error;
  });
  if (context instanceof TrueupError) return pinWithoutGit(session, actor, request, context);
  const { sources, catalog } = context;
  const first = sources[0] as AppSource;
  const seen = await Promise.all(sources.map((source) => readStanding(session, source)));
  const live = await readLiveState(context, first);
  // After a sync that stopped half way, the furthest that any object has got.
  const furthest = live?.ahead.length ? live.record.revisions.wanted : live?.revision;
  const present = furthest?.revision ?? (await catalog.tree(first.source, first.ref)).commit;
  const target = await chooseTarget(context, first, live, present, request);
  const expectations = await Promise.all(
    sources.map(async (source) =>
      expectVersion(context, source, target, await appAt(context, source, present, furthest?.pins)),
    ),
  );
  await checkNotHeld(session, expectations, 'resume it first', (hold) => sameSubject(hold, { app: request.app }));
  const change = addPin(actor, request, target);
  const preview = await previewSync(context, { ...passOptions(request), holds: change });
  const effects = sources.flatMap((source) => preview.plans.get(appKey(source)) ?? []).map(effectsOf);
  const report = {
    ...plannedReport(request, target),
    plan: checkedToken(request, sources, target, seen, effects),
    restarts: await restartsAt(context, expectations, target.commit, preview, target.pins),
    warnings: catalog.errors,
    outcome: preview.outcome,
  };
  if (!preview.outcome.ok) return { ...report, result: 'refused' };
  await writePins(session, sources, seen, change, request, pinAction(actor, request, report));
  if (request.dryRun) return report;
  return syncAndReadBack(session, request, expectations, report, request.plan ? preview : undefined);
}

/** When git is unreachable from here: takes the commit from the cluster's record, and leaves the sync to a daemon. */
async function pinWithoutGit(session: Session, actor: Actor, request: PinRequest, cause: unknown): Promise<EditReport> {
  const apps = await locateApp(session, request);
  const seen = await Promise.all(apps.map((app) => readStanding(session, app)));
  const live = await readRecordedState(session, apps[0] as AppRef);
  const target =
    request.commit === undefined ? live && recordedTarget(live) : recordedCommit(live?.record, request.commit);
  if (!target || request.object) throw cause;
  const report = { ...plannedReport(request, target), plan: checkedToken(request, apps, target, seen) };
  await writePins(session, apps, seen, addPin(actor, request, target), request, pinAction(actor, request, report));
  const { code, message, mentions } = problemOf(cause);
  const error = { code, mentions, message: `only a daemon that can read git will apply the hold: ${message}` };
  const result = request.dryRun ? 'planned' : 'incomplete';
  return { ...report, result, outcome: outcomeOf(request.dryRun, [], [error]) };
}

/** Throws when the request is for another plan. */
function checkedToken(
  request: PinRequest,
  apps: AppRef[],
  target: Target,
  seen: Standing[],
  effects?: string[],
): string {
  const { plan, reason, forMs, skipHooks } = request;
  const token = planToken('pin', apps.map(appKey), pinnedAt(target), reason, forMs, !!skipHooks, seen, effects);
  if (plan !== undefined && plan !== token) throw planMoved();
  return token;
}

/** A full id, or the start of one that the record knows. */
function recordedCommit(record: AppRecord | undefined, asked: string): Target | undefined {
  const known = record?.history.find(({ revision }) => asked.length >= 7 && revision.startsWith(asked));
  const commit = known?.revision ?? FULL_ID.exec(asked)?.[0];
  return commit ? { commit, pins: recordedPins(record, commit) } : undefined;
}

async function fetchApp(session: Session, request: PinRequest): Promise<ActionContext & { sources: AppSource[] }> {
  const catalog = await openCatalog(session, { signal: request.signal });
  const sources = pickSources(catalog, request);
  // Only fetch. Reading the head would fail if it is unsigned or deleted, which may be the reason for the rollback.
  await session.repository((sources[0] as AppSource).source).fetch(request.signal);
  return { session, catalog, signal: request.signal, sources };
}

async function chooseTarget(
  context: ActionContext,
  source: AppSource,
  live: LiveState | undefined,
  present: string,
  request: PinRequest,
): Promise<Target & RollbackTarget> {
  const { catalog } = context;
  const withPins = (commit: string): Target => ({ commit, pins: recordedPins(live?.record, commit) });
  if (!request.object) {
    return request.commit === undefined
      ? previousVersion(context, source, live, present)
      : withPins((await catalog.tree(source.source, request.commit)).commit);
  }
  // Revisions are numbered from the head, as `history` prints them.
  const from = request.revision === undefined ? present : (await catalog.tree(source.source, source.ref)).commit;
  const workload = await findWorkload(context, await lastRenderable(context, source, present), request.object);
  const past = await findPastTemplate(context, source, from, workload, request);
  return { ...withPins(past.commit), ...past };
}

/** The pin replaces the app's own suspension. Resuming first would let the daemon apply the branch's head in between. */
function addPin(actor: Actor, request: PinRequest, target: Target): HoldChange {
  const pin: Hold = { app: request.app, ...pinnedAt(target), skipHooks: request.skipHooks, ...newHold(actor, request) };
  if (request.plan) pin.id = randomUUID();
  return (holds) => [...holds.filter((hold) => !sameSubject(hold, pin)), pin];
}

function pinAction(actor: Actor, { reason }: PinRequest, { subject, to }: EditReport): ActionEntry {
  const summary = reason ? `${subject}: ${reason}` : subject;
  return newAction(actor, { action: 'rollback', summary, revision: to?.commit, status: 'closed' });
}

async function writePins(
  session: Session,
  apps: AppRef[],
  seen: Standing[],
  change: HoldChange,
  { dryRun, plan }: PinRequest,
  action: ActionEntry,
): Promise<void> {
  for (const [i, app] of apps.entries()) {
    const { cluster } = app;
    const asPlanned = unlessMoved(app.name, plan === undefined ? undefined : seen[i], change);
    await changeHolds(session, cluster, asPlanned, { dryRun }).catch((error) => {
      if (dryRun || i === 0) throw error;
      const { code, message } = problemOf(error);
      const held = apps.slice(0, i).map((each) => each.cluster);
      throw new TrueupError(
        code,
        `the hold is placed on ${held.join(', ')} but not on ${cluster}, and nothing is synced yet: ${message}`,
      );
    });
    if (!dryRun) await recordDone(session, app, action);
  }
}

function plannedReport({ app }: PinRequest, { commit, revision, why }: Target & RollbackTarget): EditReport {
  return {
    result: 'planned',
    subject: `Hold ${app} at ${commit.slice(0, 12)}`,
    to: { commit, revision },
    why,
    files: [],
    restarts: [],
    warnings: [],
  };
}
