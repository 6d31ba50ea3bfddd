import { type AppSource, appKey } from '../model/app.js';
import type { ActionEntry, Outcome } from '../model/outcome.js';
import { TrueupError, UsageError } from '../model/problem.js';
import type { Plan } from '../reconcile/index.js';
import { count, shortCommit } from '../report/words.js';
import { writeActionEvent } from '../sync/action-event.js';
import { outcomeOf } from '../sync/outcome.js';
import type { Session } from '../sync/session.js';
import { approvalFor, needsApproval, planDigest, storeAwaitedPlan, withoutApprovals } from '../sync/stages/approval.js';
import { mayProceed } from '../sync/stages/plan.js';
import { type ActionContext, type Actor, openContext } from './context.js';
import { previewSync } from './edit/verify.js';
import { newAction } from './record.js';
import { pickSources, type Scope } from './scope.js';

const ATTEMPTS = 5;

interface ApproveRequest extends Scope {
  /** Approve only plans with these digests, as a dry run gave them. Default: those that the daemon has announced. */
  plans?: string[];
  dryRun: boolean;
  signal?: AbortSignal;
}

export interface Approval {
  cluster: string;
  plan: string;
  revision: string;
  result: 'planned' | 'approved' | 'already-approved';
  /** Absent in a dry run of a plan that nobody has approved. */
  by?: string;
  time?: string;
}

interface ApproveReport {
  /** Empty if the plan would fail or is blocked, which `outcome` then says. */
  approvals: Approval[];
  /** The plans as a dry run, and the clusters on which none could be made. */
  outcome: Outcome;
}

/** `plan` is set if there is one that waits. */
interface Preview {
  source: AppSource;
  outcome: Outcome;
  plan?: Plan;
}

/** Approves the plan that waits, on each chosen cluster where one does. The daemon delivers it. */
export async function approve(session: Session, actor: Actor, request: ApproveRequest): Promise<ApproveReport> {
  const { app, clusters, dryRun } = request;
  const context = await openContext(session, request.signal);
  const sources = pickSources(context.catalog, request);
  if (!sources.some(({ policy }) => policy.approval))
    throw new UsageError('no-approval', `app ${app} has no "approval = true", so the daemon delivers it unasked`);
  const previews = await Promise.all(sources.map((source) => preview(context, source)));
  const waiting = previews.flatMap(({ plan, ...rest }) => (plan ? { ...rest, plan } : []));
  if (waiting.length === 0) {
    const failed = previews.find(({ outcome }) => !outcome.ok);
    if (failed) return { approvals: [], outcome: failed.outcome };
    const where = clusters.length > 0 ? ` on ${clusters.join(', ')}` : '';
    throw new TrueupError('nothing-to-approve', `no plan of ${app} waits for approval${where}`);
  }
  for (const { plan } of waiting) {
    const announced = dryRun ? undefined : plan.inventory.configMap?.record.awaitedPlan;
    refuseOtherPlan(plan, request.plans ?? (announced ? [announced] : undefined));
  }
  const approvals: Approval[] = [];
  for (const { source, plan } of waiting)
    approvals.push(dryRun ? reportOf(plan, approvalFor(plan)) : await approvePlan(context, actor, source, plan));
  // A later stage is blocked as a matter of course. A cluster that fails may have a plan which stays unapproved.
  const apps = previews.flatMap(({ plan, outcome }) => outcome.apps.filter(({ state }) => plan || state === 'failed'));
  return { approvals, outcome: outcomeOf(true, apps) };
}

/** One cluster at a time, as the daemon plans: a later stage is not planned as if the earlier one had gone out. */
async function preview(context: ActionContext, source: AppSource): Promise<Preview> {
  const options = { apps: [source.name], clusters: [source.cluster], signal: context.signal };
  const { outcome, plans } = await previewSync(context, options);
  const plan = plans.get(appKey(source));
  return { source, outcome, plan: plan && mayProceed(plan, []) && needsApproval(plan) ? plan : undefined };
}

/** Whoever was told of one plan must not approve another unawares. */
function refuseOtherPlan(plan: Plan, expected: string[] | undefined): void {
  const now = planDigest(plan);
  if (!expected || expected.includes(now)) return;
  throw new TrueupError(
    'plan-moved',
    `the plan of ${plan.app.name} on ${plan.app.cluster} is ${now}, not ${expected.join(' or ')}, so it was not ` +
      `approved. Read it with --dry-run, and approve it with --plan ${now}`,
  );
}

function reportOf(plan: Plan, approval: ActionEntry | undefined, isOurs = false): Approval {
  const subject = { cluster: plan.app.cluster, plan: planDigest(plan), revision: plan.app.revision };
  if (!approval) return { ...subject, result: 'planned' };
  return { ...subject, result: isOurs ? 'approved' : 'already-approved', by: approval.by, time: approval.time };
}

/** Of two people who approve at once, the second finds the approval of the first. */
async function approvePlan(context: ActionContext, actor: Actor, source: AppSource, shown: Plan): Promise<Approval> {
  const { session } = context;
  const { name, cluster, revision, inputKey } = shown.app;
  const connection = await session.connection(cluster);
  const wanted = planDigest(shown);
  const summary = `Approve plan ${wanted}: ${count(shown.changes.length, 'change')} for ${shortCommit(revision)}`;
  const action = newAction(actor, { action: 'approve', summary, revision, inputKey, plan: wanted, status: 'open' });
  let plan = shown;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const stored = await storeAwaitedPlan(connection, plan, (configMap) =>
      approvalFor(plan, configMap) ? undefined : (actions) => [action, ...withoutApprovals(configMap)(actions)],
    );
    const approval = stored ? approvalFor(plan, stored) : await usedMeanwhile(session, shown);
    const isOurs = approval?.id === action.id;
    if (stored && isOurs) {
      const inventory = { ...stored, namespace: connection.location.namespace };
      await writeActionEvent(connection.client, inventory, name, action, session.log);
    }
    if (approval) return reportOf(shown, approval, isOurs);
    // Some other sync has come between, such as a repair of drift.
    const again = (await preview(context, source)).plan;
    if (!again) break;
    refuseOtherPlan(again, [wanted]);
    plan = again;
  }
  throw new TrueupError('conflict', `${name} was synced on ${cluster} meanwhile, so its plan was not approved`);
}

/** The approval of this same plan under which the daemon has begun to deliver since. */
async function usedMeanwhile(session: Session, plan: Plan): Promise<ActionEntry | undefined> {
  const configMap = await (await session.connection(plan.app.cluster)).store.fetch(plan.app.name);
  const used = configMap?.actions.find(({ id }) => id === configMap.record.approved?.id);
  const isNew = used?.id !== plan.inventory.configMap?.record.approved?.id;
  return isNew && used?.plan === planDigest(plan) ? used : undefined;
}
