import { UsageError } from '../../model/problem.js';
import type { Session } from '../../sync/session.js';
import type { Actor } from '../context.js';
import { checkEditRequest, editInGit } from '../edit/index.js';
import type { EditBase, EditReport, EditRequest, Proposer } from '../edit/types.js';
import { checkHoldTerms, type HoldTerms } from '../holds.js';
import type { ObjectName } from '../object-name.js';
import { proposeAppRollback } from './app.js';
import { readRecordedState, unlessGitOnly } from './live.js';
import { pinApp } from './pin.js';
import { proposeWorkloadRollback, type RollbackChoice } from './workload.js';

interface RollbackRequest extends EditRequest, RollbackChoice, HoldTerms {
  /** Restore only this workload's pod template. With `hold` it only chooses the commit. */
  object?: ObjectName;
  /** Pin the app on its cluster, and push nothing. */
  hold?: boolean;
  /** Run no hook, whoever syncs it. */
  skipHooks?: boolean;
}

/** Takes an app, or one workload's pod template, back to an earlier version. */
export async function rollback(session: Session, actor: Actor, asked: RollbackRequest): Promise<EditReport> {
  checkRollbackRequest(asked);
  const request = { ...asked, action: { action: 'rollback', skipHooks: asked.skipHooks } };
  if (request.hold) return pinApp(session, actor, request);
  // One for all rounds, since it remembers the target that it chose.
  let propose: Proposer | undefined;
  return editInGit(session, actor, request, async (base) => {
    propose ??= await proposerFor(base, request);
    return propose(base);
  });
}

async function proposerFor(base: EditBase, { object, revision, commit: asked }: RollbackRequest): Promise<Proposer> {
  const commit = asked ?? (revision === undefined ? await rolledBackTo(base) : undefined);
  return object ? proposeWorkloadRollback(object, { commit, revision }) : proposeAppRollback(commit);
}

/** After the daemon's own rollback, what is left to do is to make git agree. The version before that was not asked for. */
async function rolledBackTo(base: EditBase): Promise<string | undefined> {
  const states = await Promise.all(
    base.sources.map((app) => readRecordedState(base.session, app).catch(unlessGitOnly(base))),
  );
  return states.find((state) => state?.pin?.failedInputs)?.pin?.revision;
}

function checkRollbackRequest(request: RollbackRequest): void {
  const { object, revision, hold, reason, forMs } = request;
  checkEditRequest(request);
  checkHoldTerms(request);
  if (revision !== undefined && !object)
    throw new UsageError('usage', '--to-revision needs KIND/NAME; for a whole app use --to');
  if (request.skipHooks && request.pushBranch)
    throw new UsageError('usage', '--push-branch does not sync, so there are no hooks to skip');
  if (!hold && (reason !== undefined || forMs)) throw new UsageError('usage', '--for and --reason go with --hold');
}
