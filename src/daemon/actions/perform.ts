// Each action as one call to actions/, with its report in the one shape that the API gives.
import { approve } from '../../actions/approve.js';
import type { Actor } from '../../actions/context.js';
import type { EditReport, EditResult } from '../../actions/edit/types.js';
import { changeHoldAsPlanned } from '../../actions/planned-holds.js';
import { promote } from '../../actions/promote/index.js';
import { rollback } from '../../actions/rollback/index.js';
import { syncNow } from '../../actions/sync-now.js';
import type { ActionName } from '../../config/daemon-sign-in.js';
import { parseDuration } from '../../config/duration.js';
import type { AppRef } from '../../model/app.js';
import { TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { describeHold } from '../../reconcile/index.js';
import { series, shortCommit } from '../../report/words.js';
import type { Session } from '../../sync/session.js';
import { readHistory } from '../../sync/status.js';
import type { RequestOf } from './requests.js';
import type { ActionReport } from './wire.js';

export interface Call {
  session: Session;
  actor: Actor;
  app: AppRef;
  /** Absent in a dry run. */
  plan?: string;
  signal: AbortSignal;
}

type Perform<Name extends ActionName> = (call: Call, body: RequestOf<Name>) => Promise<ActionReport>;

const EMPTY = { notes: [], files: [], errors: [], warnings: [] };

const EDIT_RESULTS: Record<EditResult, ActionReport['result']> = {
  planned: 'planned',
  refused: 'refused',
  pushed: 'incomplete',
  'already-in-git': 'nothing-to-do',
  incomplete: 'incomplete',
  done: 'done',
  'already-there': 'done',
};

const placeOf = ({ name, cluster }: AppRef): string => `${name} on ${cluster}`;
const doneOrPlanned = ({ plan }: Call): ActionReport['result'] => (plan ? 'done' : 'planned');
const termOf = (length?: string): string => (length ? `for ${length}` : 'until it is resumed');
const lengthOf = (text?: string): number | undefined => (text === undefined ? undefined : parseDuration(text));

function fromEdit(report: EditReport, length?: string): ActionReport {
  const { subject, plan, branch, files, commit, why, restarts, otherUses = [], warnings } = report;
  const outcome = report.outcome?.apps[0];
  const isIdle =
    report.result === 'planned' && branch !== undefined && files.length + (outcome?.changes.length ?? 0) === 0;
  const notes = [
    why,
    branch === undefined && `Git is not changed. The app stays at this commit ${termOf(length)}.`,
    files.length > 0 && (commit ? `Pushed ${shortCommit(commit)} to ${branch}.` : `One commit goes to ${branch}.`),
    restarts.length > 0 && `The pods of ${series(restarts)} restart.`,
    ...otherUses.map(({ object, field }) => `${field} of ${object} uses the same value, and changes with it.`),
  ].flatMap((note) => note || []);
  const result = isIdle ? 'nothing-to-do' : EDIT_RESULTS[report.result];
  return {
    result,
    summary: subject,
    plan,
    notes,
    files,
    commit,
    outcome,
    errors: report.outcome?.errors ?? [],
    warnings,
  };
}

const sync: Perform<'sync'> = async (call) => {
  const { session, actor, app, plan, signal } = call;
  const { token, outcome: pass } = await syncNow(session, actor, { app, plan, signal });
  const [outcome] = pass.apps;
  const report = { ...EMPTY, summary: `Sync ${placeOf(app)}`, plan: token, outcome, errors: pass.errors };
  if (!pass.ok) return { ...report, result: plan ? 'incomplete' : 'refused' };
  if (outcome?.state === 'suspended')
    return { ...report, result: 'refused', notes: ['It is suspended: resume it first.'] };
  if (!token) return { ...report, result: 'nothing-to-do', notes: ['The cluster matches git.'] };
  return { ...report, result: doneOrPlanned(call) };
};

const approvePlan: Perform<'approve'> = async (call) => {
  const { session, actor, app, plan, signal } = call;
  const request = { app: app.name, clusters: [app.cluster], dryRun: !plan, plans: plan ? [plan] : undefined, signal };
  const { approvals, outcome } = await approve(session, actor, request);
  const [approval] = approvals;
  const report = { ...EMPTY, summary: `Approve ${placeOf(app)}`, outcome: outcome.apps[0], errors: outcome.errors };
  if (!approval) return { ...report, result: 'refused' };
  if (approval.result === 'already-approved')
    return { ...report, result: 'nothing-to-do', notes: [`${approval.by} has approved this plan already.`] };
  const notes = [
    `The daemon delivers plan ${approval.plan}, of commit ${shortCommit(approval.revision)}, and no other.`,
  ];
  return { ...report, result: doneOrPlanned(call), plan: approval.plan, notes };
};

const suspend: Perform<'suspend'> = async (call, body) => {
  const { session, actor, app, plan, signal } = call;
  const terms = { reason: body.reason, forMs: lengthOf(body.for) };
  const { token, errors } = await changeHoldAsPlanned(session, actor, {
    action: 'suspend',
    app,
    plan,
    signal,
    ...terms,
  });
  const notes = [
    `No sync changes it or repairs its drift ${termOf(body.for)}. Its pods keep running.`,
    ...(body.reason ? [`Reason: ${body.reason}`] : []),
  ];
  const result = errors.length > 0 ? 'refused' : doneOrPlanned(call);
  return { ...EMPTY, result, summary: `Suspend ${placeOf(app)}`, plan: token, notes, errors };
};

const resume: Perform<'resume'> = async (call) => {
  const { session, actor, app, plan, signal } = call;
  const held = await changeHoldAsPlanned(session, actor, { action: 'resume', app, plan, signal });
  const report = { ...EMPTY, summary: `Resume ${placeOf(app)}`, errors: held.errors, outcome: held.plan?.apps[0] };
  if (held.errors.length > 0) return { ...report, result: 'refused' };
  if (held.holds.length === 0)
    return { ...report, result: 'nothing-to-do', notes: ['It has no hold that can be lifted here.'] };
  const notes = [
    ...held.holds.map(
      (hold) => `${hold.object ? describe(hold.object) : 'It'} ${plan ? 'was' : 'is'} ${describeHold(hold)}`,
    ),
    "The daemon's next sync applies git again.",
  ];
  return { ...report, result: doneOrPlanned(call), plan: held.token, notes };
};

/** An operator may go back to what has run. Any other commit, such as one of an unmerged branch, needs the right to push. */
async function deliveredCommit({ session, app }: Call, asked: string): Promise<string> {
  const found = (await readHistory(session, app)).find(({ ok, revision }) => ok && revision.startsWith(asked));
  if (found) return found.revision;
  throw new TrueupError('unknown-revision', `the history of ${placeOf(app)} has no delivery of ${asked}`);
}

const rollBack: Perform<'rollback'> = async (call, { to, hold, skipHooks, reason, for: length }) => {
  const { session, actor, app, plan, signal } = call;
  const report = await rollback(session, actor, {
    app: app.name,
    clusters: [app.cluster],
    dryRun: !plan,
    plan,
    signal,
    commit: to && (await deliveredCommit(call, to)),
    hold,
    skipHooks,
    reason,
    forMs: lengthOf(length),
  });
  return fromEdit(report, length);
};

const promoteRelease: Perform<'promote'> = async ({ session, actor, app, plan, signal }, { from }) => {
  const apps = { from: `${from.app}@${from.cluster}`, to: `${app.name}@${app.cluster}` };
  return fromEdit(await promote(session, actor, { ...apps, dryRun: !plan, plan, signal }));
};

const PERFORMERS: { [Name in ActionName]: Perform<Name> } = {
  sync,
  approve: approvePlan,
  suspend,
  resume,
  rollback: rollBack,
  promote: promoteRelease,
};

export async function perform<Name extends ActionName>(
  name: Name,
  call: Call,
  body: RequestOf<Name>,
): Promise<ActionReport> {
  const report = await PERFORMERS[name](call, body);
  return { ...report, plan: report.result === 'planned' ? report.plan : undefined };
}
