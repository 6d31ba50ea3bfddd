import type { AppSource } from '../../model/app.js';
import type { ActionEntry } from '../../model/outcome.js';
import { TrueupError, UsageError } from '../../model/problem.js';
import { openCatalog } from '../../sync/catalog.js';
import type { Session } from '../../sync/session.js';
import { type Actor, nameOf } from '../context.js';
import { checkNotHeld } from '../holds.js';
import { newAction, recordAction, recordDone } from '../record.js';
import { catalogAt } from '../repository/commits.js';
import { pickSources } from '../scope.js';
import { type PreparedCommit, prepareCommit } from './commit.js';
import { checkPlan, editDigest } from './plan.js';
import { restartsAt, restartWarnings } from './restarts.js';
import type { EditBase, EditReport, EditRequest, Expectation, Proposal, Proposer } from './types.js';
import { checkPlanTakesEffect, passOptions, previewSync, type SyncPreview, syncAndReadBack } from './verify.js';

const ATTEMPTS = 5;

export function checkEditRequest({ pushBranch, wait }: EditRequest): void {
  if (pushBranch !== undefined && /^(HEAD$|refs\/|-)/.test(pushBranch)) {
    throw new UsageError('usage', '--push-branch needs the plain name of a branch');
  }
  if (pushBranch && wait)
    throw new UsageError('usage', '--push-branch does not sync, so there is nothing to --wait for');
}

/**
 * The steps that set-image, set-env, promote and rollback share: commit, preview, push, sync, and read the cluster back.
 * When someone else pushes first, it starts again from their commit.
 */
export async function editInGit(
  session: Session,
  actor: Actor,
  asked: EditRequest,
  propose: Proposer,
): Promise<EditReport> {
  const action = { action: session.command, ...asked.action, by: nameOf(actor) };
  const request = { ...asked, action };
  const { dryRun, pushBranch } = request;
  const entry = newAction(actor, { ...action, summary: '', status: 'pushing' });
  for (let round = 1; round <= ATTEMPTS; round++) {
    const base = await openBase(session, request);
    const proposal = await propose(base);
    const { expectations } = proposal;
    if (!pushBranch) {
      await checkNotHeld(
        session,
        expectations,
        `resume it first, or change git alone with --push-branch ${base.branch}`,
      );
    }
    const prepared = await prepareCommit(base, actor, proposal, entry.id);
    const sync = pushBranch
      ? undefined
      : await previewAt(base, request, expectations, prepared?.commit ?? base.tree.commit);
    let report = await reportOf(base, proposal, prepared, sync);
    checkPlan(request.plan, report);
    if (report.result === 'refused') return report;
    // Stored before the push, so that a daemon which sees the commit first, or after a crash, knows what was asked.
    const changesSomething = prepared || report.outcome?.apps.some(({ changes }) => changes.length > 0);
    const commit = prepared?.commit ?? base.tree.commit;
    const entries = changesSomething && !dryRun && !pushBranch ? await entriesFor(base, entry, report, commit) : [];
    for (const [app, each] of entries) await recordAction(session, app, each);
    if (prepared && !(await push(base, prepared.commit, dryRun))) {
      session.log.info({ round }, 'the branch has moved; making the change again on its new head');
      continue;
    }
    if (dryRun) return report;
    if (prepared) report = { ...report, commit: prepared.commit, result: 'pushed' };
    if (pushBranch) return report;
    for (const [app, each] of entries) await recordDone(session, app, { ...each, status: 'open' });
    report = await syncAndReadBack(
      session,
      request,
      expectations,
      report,
      request.plan || report.from ? sync : undefined,
    );
    // A sync with nothing to write has not closed it.
    if (report.outcome?.ok)
      for (const [app, each] of entries) await recordDone(session, app, { ...each, status: 'closed' });
    return report;
  }
  throw new TrueupError(
    'git-push',
    `others pushed first ${ATTEMPTS} times in a row, so nothing was changed: try again`,
  );
}

/** The action as each cluster stores it. */
function entriesFor(
  { catalog, sources }: EditBase,
  entry: ActionEntry,
  { subject, from }: EditReport,
  revision: string,
): Promise<[AppSource, ActionEntry][]> {
  return Promise.all(
    sources.map(async (source): Promise<[AppSource, ActionEntry]> => {
      const { inputKey } = await catalog.resolve(source, { ref: revision });
      return [source, { ...entry, summary: subject, revision, inputKey, from }];
    }),
  );
}

/** The newest commit to build on, and the branch that the change goes to. */
async function openBase(session: Session, request: EditRequest): Promise<EditBase> {
  const { signal, pushBranch } = request;
  const catalog = await openCatalog(session, { signal });
  const sources = pickSources(catalog, request);
  const { name, source, ref } = sources[0] as AppSource;
  if (sources.some((other) => other.source !== source || other.ref !== ref)) {
    throw new UsageError(
      'many-clusters',
      `app ${name} follows a different ref on each cluster: run this for one --cluster at a time`,
    );
  }
  if (!source) throw new TrueupError('not-editable', `app ${name} reads nothing from git: change it in config.toml`);
  const own = await catalog.tree(source, ref);
  const target = await session
    .repository(source)
    .author()
    .branch(pushBranch ? `refs/heads/${pushBranch}` : ref);
  const branch = pushBranch ?? target?.name;
  if (branch === undefined) {
    const message = `app ${name} follows a tag or a commit, so there is no branch to push to: use --push-branch, or "rollback --hold"`;
    throw new TrueupError('not-a-branch', message);
  }
  // A branch that is there already may hold an earlier change that awaits review.
  const tree = pushBranch && target ? await catalog.tree(source, target.commit) : own;
  return { session, catalog, signal, sources, tree, branch, gitOnly: !!pushBranch };
}

/** What the edit would do: its files, the pods that restart and, unless only git is to change, the plan of the sync. */
async function reportOf(
  base: EditBase,
  { subject, to, from, why, expectations, otherUses, warnings = [] }: Proposal,
  prepared: PreparedCommit | undefined,
  sync: SyncPreview | undefined,
): Promise<EditReport> {
  const commit = prepared?.commit ?? base.tree.commit;
  const planned = prepared || sync ? 'planned' : 'already-in-git';
  return {
    result: sync?.outcome.ok === false ? 'refused' : planned,
    subject,
    branch: base.branch,
    to,
    from,
    why,
    files: prepared?.files ?? [],
    otherUses,
    plan: await editDigest(base, prepared, sync),
    restarts: await restartsAt(base, expectations, commit, sync),
    warnings: [
      ...base.catalog.errors,
      ...(prepared?.warnings ?? []),
      ...warnings,
      ...(prepared ? restartWarnings(expectations) : []),
    ],
    outcome: sync?.outcome,
  };
}

/** What a sync would do once the branch is at this commit. */
async function previewAt(
  base: EditBase,
  request: EditRequest,
  expectations: Expectation[],
  commit: string,
): Promise<SyncPreview> {
  const catalog = await catalogAt(base, base.sources[0] as AppSource, commit);
  const sync = await previewSync({ ...base, catalog }, passOptions(request), base.catalog);
  return checkPlanTakesEffect(base, expectations, sync);
}

/** False when someone else pushed first. */
async function push({ session, sources, branch, signal }: EditBase, commit: string, dryRun: boolean): Promise<boolean> {
  const author = session.repository((sources[0] as AppSource).source).author();
  try {
    return await author.push(commit, branch, { signal, dryRun });
  } catch (error) {
    if (!(error instanceof TrueupError) || !['git-push', 'git-credentials'].includes(error.code)) throw error;
    const hint = 'For a protected branch use --push-branch; "rollback --hold" needs no push at all';
    throw new TrueupError(error.code, `${error.message}. ${hint}`);
  }
}
