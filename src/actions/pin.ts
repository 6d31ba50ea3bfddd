import type { AppRef, AppSource } from '../model/app.js';
import type { Hold } from '../model/outcome.js';
import { problemOf, TrueupError } from '../model/problem.js';
import { FULL_ID } from '../sources/git/refs.js';
import { openCatalog } from '../sync/catalog.js';
import { changeHolds, readHolds } from '../sync/holds.js';
import { outcomeOf } from '../sync/outcome.js';
import type { Session } from '../sync/session.js';
import { readHistory } from '../sync/status.js';
import { checkNotHeld, type HoldChange, sameSubject, type Terms, termsOf } from './holds.js';
import type { ObjectName } from './object-name.js';
import { passOver } from './pass.js';
import { appAt, type Context, lastSound } from './past.js';
import type { Destination } from './proposal.js';
import { restartsAt } from './restarts.js';
import { aimAtVersion, previousVersion, syncedBefore } from './rollback-app.js';
import { goalFor, type Where } from './rollback-object.js';
import { type EditReport, type EditRequest, passOptions, pickSources, syncAndReadBack } from './run.js';
import { placesOf } from './scope.js';
import { findWorkload } from './workload.js';

interface PinRequest extends EditRequest, Terms, Where {
  object?: ObjectName;
}

/** The commit that the cluster last tried. */
async function presentOn(session: Session, app: AppRef): Promise<string | undefined> {
  const pin = (await readHolds(session, app.cluster)).find((hold) => hold.app === app.name && hold.revision);
  const state = await (await session.connection(app.cluster)).state();
  return pin?.revision ?? (state.headOf(app.name)?.record.revision || undefined);
}

/** It replaces the app's own suspension: resuming first would let the daemon apply the head in between. */
async function pinning(request: PinRequest, commit: string): Promise<HoldChange> {
  const pin: Hold = { app: request.app, revision: commit, ...(await termsOf(request)) };
  return (holds) => [...holds.filter((hold) => !sameSubject(hold, pin)), pin];
}

async function placeOn(session: Session, apps: AppRef[], change: HoldChange, { dryRun }: PinRequest): Promise<void> {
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

function reportFor({ app }: PinRequest, to: Destination): EditReport {
  return {
    result: 'planned',
    subject: `Hold ${app} at ${to.commit.slice(0, 12)}`,
    to,
    files: [],
    restarts: [],
    warnings: [],
  };
}

/** The cluster's own history names the commit, and a daemon that can read git does the rest. */
async function pinWithoutGit(session: Session, request: PinRequest, cause: unknown): Promise<EditReport> {
  const apps = await placesOf(session, request);
  const first = apps[0] as AppRef;
  const entries = await readHistory(session, first);
  const asked = request.commit;
  const commit =
    asked === undefined
      ? syncedBefore(entries, (await presentOn(session, first)) ?? '')[0]
      : (entries.find(({ revision }) => asked.length >= 7 && revision.startsWith(asked))?.revision ??
        FULL_ID.exec(asked)?.[0]);
  if (!commit || request.object) throw cause;
  const change = await pinning(request, commit);
  await placeOn(session, apps, change, request);
  const { code, message } = problemOf(cause);
  const error = { code, message: `only a daemon that can read git will apply the hold: ${message}` };
  const result = request.dryRun ? 'planned' : 'incomplete';
  return { ...reportFor(request, { commit }), result, outcome: outcomeOf(request.dryRun, [], [error]) };
}

async function destinationOf(
  context: Context,
  source: AppSource,
  present: string,
  request: PinRequest,
): Promise<Destination> {
  const { catalog } = context;
  if (!request.object) {
    return {
      commit: (await catalog.tree(source.source, request.commit ?? (await previousVersion(context, source, present))))
        .commit,
    };
  }
  // Revisions are numbered from the head, as `history` prints them.
  const from = request.revision === undefined ? present : (await catalog.tree(source.source, source.ref)).commit;
  const workload = await findWorkload(context, await lastSound(context, source, present), request.object);
  const { commit, revision } = await goalFor(context, source, from, workload, request);
  return { commit, revision };
}

async function reach(session: Session, request: PinRequest): Promise<Context & { sources: AppSource[] }> {
  const catalog = await openCatalog(session, { signal: request.signal });
  const sources = pickSources(catalog, request);
  // Not the head's tree: an unsigned or deleted head is just what a pin may have to get away from.
  await session.repository((sources[0] as AppSource).source).fetch(request.signal);
  return { session, catalog, signal: request.signal, sources };
}

/** `rollback --hold`: pins the app on its cluster to an earlier commit, and pushes nothing. */
export async function pin(session: Session, request: PinRequest): Promise<EditReport> {
  const context = await reach(session, request).catch((error) => {
    if (!(error instanceof TrueupError && error.code.startsWith('git'))) throw error;
    return error;
  });
  if (context instanceof TrueupError) return pinWithoutGit(session, request, context);
  const { sources, catalog } = context;
  const first = sources[0] as AppSource;
  const present = (await presentOn(session, first)) ?? (await catalog.tree(first.source, first.ref)).commit;
  const to = await destinationOf(context, first, present, request);
  const aims = await Promise.all(
    sources.map(async (source) => aimAtVersion(context, source, to.commit, await appAt(context, source, present))),
  );
  await checkNotHeld(session, aims, 'resume it first', (hold) => sameSubject(hold, { app: request.app }));
  const change = await pinning(request, to.commit);
  const plan = await passOver(context, { ...passOptions(request), dryRun: true, holds: change });
  const report = {
    ...reportFor(request, to),
    restarts: await restartsAt(context, aims, to.commit, plan),
    warnings: catalog.errors,
    outcome: plan,
  };
  if (!plan.ok) return { ...report, result: 'refused' };
  await placeOn(session, sources, change, request);
  return request.dryRun ? report : syncAndReadBack(session, request, aims, report);
}
