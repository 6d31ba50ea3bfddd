import type { AppSource } from '../model/app.js';
import type { Outcome } from '../model/outcome.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { openCatalog } from '../sync/catalog.js';
import type { Session } from '../sync/session.js';
import { draftOf } from './draft.js';
import { checkNotHeld } from './holds.js';
import { passOver } from './pass.js';
import { catalogAt } from './past.js';
import type { Aim, Base, Proposer } from './proposal.js';
import { foresee } from './read-back.js';
import { restartsAt, restartWarnings } from './restarts.js';
import { type EditReport, type EditRequest, passOptions, pickSources, syncAndReadBack } from './run.js';

const ATTEMPTS = 5;

/** The newest commit to build on, and the branch that the change goes to. */
async function baseFor(session: Session, request: EditRequest): Promise<Base & { branch: string }> {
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
  return { session, catalog, signal, sources, tree, branch };
}

/** What a sync would do once the branch is at this commit. */
async function planAt(base: Base, request: EditRequest, aims: Aim[], commit: string): Promise<Outcome> {
  const catalog = await catalogAt(base, base.sources[0] as AppSource, commit);
  const plan = await passOver({ ...base, catalog }, { ...passOptions(request), dryRun: true }, base.catalog);
  return foresee(base, aims, plan);
}

/** Undefined when someone else pushed first. */
async function attempt(session: Session, request: EditRequest, propose: Proposer): Promise<EditReport | undefined> {
  const { dryRun, pushBranch, signal } = request;
  const base = await baseFor(session, request);
  const proposal = await propose(base);
  const { aims, subject, to } = proposal;
  if (!pushBranch)
    await checkNotHeld(session, aims, `resume it first, or change git alone with --push-branch ${base.branch}`);
  const draft = await draftOf(base, proposal);
  const commit = draft?.commit ?? base.tree.commit;
  const plan: Outcome | undefined = pushBranch ? undefined : await planAt(base, request, aims, commit);
  const report: EditReport = {
    result: draft || !pushBranch ? 'planned' : 'already-in-git',
    subject,
    branch: base.branch,
    to,
    files: draft?.files ?? [],
    restarts: await restartsAt(base, aims, commit, plan),
    warnings: [...base.catalog.errors, ...(draft ? [...draft.warnings, ...restartWarnings(aims)] : [])],
    outcome: plan,
  };
  if (plan && !plan.ok) return { ...report, result: 'refused' };
  if (draft) {
    const author = session.repository((base.sources[0] as AppSource).source).author();
    if (!(await author.push(commit, base.branch, { signal, dryRun }).catch(explainRefusal))) return undefined;
    if (!dryRun) Object.assign(report, { commit, result: 'pushed' });
  }
  return dryRun || pushBranch ? report : syncAndReadBack(session, request, aims, report);
}

function explainRefusal(error: unknown): never {
  if (!(error instanceof TrueupError) || !['git-push', 'git-credentials'].includes(error.code)) throw error;
  const advice = 'For a protected branch use --push-branch; "rollback --hold" needs no push at all';
  throw new TrueupError(error.code, `${error.message}. ${advice}`);
}

/** Changes git, proves the change, pushes it, syncs, and reads the cluster back. */
export async function deliver(session: Session, request: EditRequest, propose: Proposer): Promise<EditReport> {
  for (let round = 1; round <= ATTEMPTS; round++) {
    const report = await attempt(session, request, propose);
    if (report) return report;
    session.log.info({ round }, 'the branch has moved; making the change again on its new head');
  }
  throw new TrueupError(
    'git-push',
    `others pushed first ${ATTEMPTS} times in a row, so nothing was changed: try again`,
  );
}
