import { type AppRef, appKey } from '../model/app.js';
import type { Outcome } from '../model/outcome.js';
import { TrueupError } from '../model/problem.js';
import type { Plan } from '../reconcile/index.js';
import { count, shortCommit } from '../report/words.js';
import type { Session } from '../sync/session.js';
import { approvalFor, needsApproval } from '../sync/stages/approval.js';
import { type Actor, nameOf, openContext } from './context.js';
import { effectsOf } from './edit/plan.js';
import { previewSync, runScopedPass } from './edit/verify.js';
import { planMoved, planToken, readStanding } from './plan-token.js';
import { newAction, recordDone } from './record.js';

interface SyncRequest {
  app: AppRef;
  /** The `token` of a dry run. Absent: this is the dry run. */
  plan?: string;
  signal?: AbortSignal;
}

interface SyncReport {
  /** Absent when there is nothing to do, or the plan has errors or is held back. */
  token?: string;
  outcome: Outcome;
}

/** Syncs one app on one cluster, exactly as a dry run showed it. Unlike `trueup sync` it is no way around an approval. */
export async function syncNow(
  session: Session,
  actor: Actor,
  { app, plan: asked, signal }: SyncRequest,
): Promise<SyncReport> {
  const context = await openContext(session, signal);
  const options = { apps: [app.name], clusters: [app.cluster], action: { action: 'sync', by: nameOf(actor) }, signal };
  const seen = await readStanding(session, app);
  const preview = await previewSync(context, options);
  const plan = preview.plans.get(appKey(app));
  if (plan && needsApproval(plan) && !approvalFor(plan))
    throw new TrueupError('needs-approval', `the plan of ${app.name} on ${app.cluster} has to be approved first`);
  const hasWork = preview.outcome.ok && preview.outcome.apps.some(({ changes }) => changes.length > 0);
  const token = plan && hasWork ? planToken('sync', app, seen, effectsOf(plan)) : undefined;
  if (asked === undefined) return { token, outcome: preview.outcome };
  if (!plan || asked !== token) throw planMoved();

  let hasMoved = false;
  const review = (now: Plan): [] => {
    // The daemon, or a second click on another replica, may get there first.
    hasMoved = effectsOf(now) !== effectsOf(plan);
    if (hasMoved) throw planMoved();
    return [];
  };
  const outcome = await runScopedPass(context, { ...options, dryRun: false, health: true, review });
  if (hasMoved) throw planMoved();
  const applied = outcome.apps.flatMap(({ changes }) => changes).filter((change) => change.applied);
  if (outcome.ok && applied.length === 0) throw planMoved();
  const { revision } = plan.app;
  const summary = `Sync to ${shortCommit(revision)}: ${count(applied.length, 'change')}${outcome.ok ? '' : ', failed'}`;
  await recordDone(session, app, newAction(actor, { action: 'sync', summary, revision, status: 'closed' }));
  return { token, outcome };
}
