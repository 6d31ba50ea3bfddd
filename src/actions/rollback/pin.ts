import type { AppRef, AppSource } from '../../model/app.js';
import type { Hold } from '../../model/outcome.js';
import { problemOf, TrueupError } from '../../model/problem.js';
import { FULL_ID } from '../../sources/git/refs.js';
import { openCatalog } from '../../sync/catalog.js';
import { changeHolds, readHolds } from '../../sync/holds.js';
import { outcomeOf } from '../../sync/outcome.js';
import type { Session } from '../../sync/session.js';
import { readHistory } from '../../sync/status.js';
import type { ActionContext, Actor } from '../context.js';
import { restartsAt } from '../edit/restarts.js';
import type { EditReport, EditRequest, RollbackTarget } from '../edit/types.js';
import { passOptions, previewSync, syncAndReadBack } from '../edit/verify.js';
import { checkNotHeld, type HoldChange, type HoldTerms, newHold, sameSubject } from '../holds.js';
import type { ObjectName } from '../object-name.js';
import { appAt, lastRenderable } from '../repository/commits.js';
import { locateApp, pickSources } from '../scope.js';
import { findWorkload } from '../workload/find.js';
import { expectVersion, previousVersion, syncedBefore } from './app.js';
import { findPastTemplate, type RollbackChoice } from './workload.js';

interface PinRequest extends EditRequest, HoldTerms, RollbackChoice {
  object?: ObjectName;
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
  const present = (await commitOnCluster(session, first)) ?? (await catalog.tree(first.source, first.ref)).commit;
  const to = await chooseTarget(context, first, present, request);
  const expectations = await Promise.all(
    sources.map(async (source) => expectVersion(context, source, to.commit, await appAt(context, source, present))),
  );
  await checkNotHeld(session, expectations, 'resume it first', (hold) => sameSubject(hold, { app: request.app }));
  const change = addPin(actor, request, to.commit);
  const preview = await previewSync(context, { ...passOptions(request), holds: change });
  const report = {
    ...plannedReport(request, to),
    restarts: await restartsAt(context, expectations, to.commit, preview),
    warnings: catalog.errors,
    outcome: preview.outcome,
  };
  if (!preview.outcome.ok) return { ...report, result: 'refused' };
  await writePins(session, sources, change, request);
  return request.dryRun ? report : syncAndReadBack(session, request, expectations, report);
}

/** When git is unreachable from here: takes the commit from the cluster's history, and leaves the sync to a daemon. */
async function pinWithoutGit(session: Session, actor: Actor, request: PinRequest, cause: unknown): Promise<EditReport> {
  const apps = await locateApp(session, request);
  const first = apps[0] as AppRef;
  const entries = await readHistory(session, first);
  const asked = request.commit;
  const commit =
    asked === undefined
      ? syncedBefore(entries, (await commitOnCluster(session, first)) ?? '')[0]
      : (entries.find(({ revision }) => asked.length >= 7 && revision.startsWith(asked))?.revision ??
        FULL_ID.exec(asked)?.[0]);
  if (!commit || request.object) throw cause;
  const change = addPin(actor, request, commit);
  await writePins(session, apps, change, request);
  const { code, message } = problemOf(cause);
  const error = { code, message: `only a daemon that can read git will apply the hold: ${message}` };
  const result = request.dryRun ? 'planned' : 'incomplete';
  return { ...plannedReport(request, { commit }), result, outcome: outcomeOf(request.dryRun, [], [error]) };
}

async function fetchApp(session: Session, request: PinRequest): Promise<ActionContext & { sources: AppSource[] }> {
  const catalog = await openCatalog(session, { signal: request.signal });
  const sources = pickSources(catalog, request);
  // Only fetch. Reading the head would fail if it is unsigned or deleted, which may be the reason for the rollback.
  await session.repository((sources[0] as AppSource).source).fetch(request.signal);
  return { session, catalog, signal: request.signal, sources };
}

/** The commit that the app is pinned to, or else the one that its last sync tried. */
async function commitOnCluster(session: Session, app: AppRef): Promise<string | undefined> {
  const pin = (await readHolds(session, app.cluster)).find((hold) => hold.app === app.name && hold.revision);
  const state = await (await session.connection(app.cluster)).state();
  return pin?.revision ?? (state.inventoryOf(app.name)?.record.revision || undefined);
}

async function chooseTarget(
  context: ActionContext,
  source: AppSource,
  present: string,
  request: PinRequest,
): Promise<RollbackTarget> {
  const { catalog } = context;
  if (!request.object) {
    return {
      commit: (await catalog.tree(source.source, request.commit ?? (await previousVersion(context, source, present))))
        .commit,
    };
  }
  // Revisions are numbered from the head, as `history` prints them.
  const from = request.revision === undefined ? present : (await catalog.tree(source.source, source.ref)).commit;
  const workload = await findWorkload(context, await lastRenderable(context, source, present), request.object);
  const { commit, revision } = await findPastTemplate(context, source, from, workload, request);
  return { commit, revision };
}

/** The pin replaces the app's own suspension. Resuming first would let the daemon apply the branch's head in between. */
function addPin(actor: Actor, request: PinRequest, commit: string): HoldChange {
  const pin: Hold = { app: request.app, revision: commit, ...newHold(actor, request) };
  return (holds) => [...holds.filter((hold) => !sameSubject(hold, pin)), pin];
}

async function writePins(session: Session, apps: AppRef[], change: HoldChange, { dryRun }: PinRequest): Promise<void> {
  for (const [i, { cluster }] of apps.entries()) {
    await changeHolds(session, cluster, change, { dryRun }).catch((error) => {
      if (dryRun || i === 0) throw error;
      const { code, message } = problemOf(error);
      const held = apps.slice(0, i).map((app) => app.cluster);
      throw new TrueupError(
        code,
        `the hold is placed on ${held.join(', ')} but not on ${cluster}, and nothing is synced yet: ${message}`,
      );
    });
  }
}

function plannedReport({ app }: PinRequest, to: RollbackTarget): EditReport {
  return {
    result: 'planned',
    subject: `Hold ${app} at ${to.commit.slice(0, 12)}`,
    to,
    files: [],
    restarts: [],
    warnings: [],
  };
}
