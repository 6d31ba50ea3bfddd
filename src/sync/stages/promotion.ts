// The gate of an app that subscribes to others: it takes only a commit that was healthy in each of them.
import type { AppRef, Dependency } from '../../model/app.js';
import { type Problem, problemOf } from '../../model/problem.js';
import type { AppRecord, Plan } from '../../reconcile/index.js';
import { duration } from '../../report/words.js';
import { deliveredCommit, earlierHealthyMs, followedCommit } from '../published.js';
import { healthySince } from '../soak.js';
import { pinIn } from './observe.js';

/** What a look at a publisher that is to run the commit now has found. `since` is when it became healthy, if that is recorded. */
export interface PublisherNow {
  why?: string;
  /** The further apps that `why` tells of. */
  mentions?: AppRef[];
  waited?: boolean;
  since?: number;
}

export interface Publishers {
  recordOf(publisher: Dependency): Promise<AppRecord | undefined>;
  /** Undefined for a publisher that git has at another commit, whose record alone then decides. */
  look(publisher: Dependency, commit: string): Promise<PublisherNow | undefined>;
}

type Standing = PublisherNow & { earlierMs?: number };

/** The commit that has to pass the gate, if the plan brings one. */
function commitToPromote({ app, inventory, changes, holds }: Plan): string | undefined {
  const commit = followedCommit(app.pins);
  const delivered = deliveredCommit(inventory.record);
  if (!app.subscription || !commit || commit === delivered || app.subscription.exempt.includes(commit))
    return undefined;
  if (pinIn(holds) || (app.errors.length > 0 && app.policy.onError === 'stop')) return undefined;
  // At take-over the commit runs here already, and its publishers may have left it before trueup came.
  // Metadata may change, since the other tool's marks go.
  const onlyAdopts = changes.every(
    ({ change, changedPaths = [] }) =>
      change.action === 'adopt' && changedPaths.every(([field]) => field === 'metadata'),
  );
  return !delivered && changes.length > 0 && onlyAdopts ? undefined : commit;
}

async function standingOf(publisher: Dependency, commit: string, publishers: Publishers): Promise<Standing> {
  const record = await publishers.recordOf(publisher);
  const earlierMs = earlierHealthyMs(record, commit);
  const runsIt = deliveredCommit(record) === commit;
  if (!runsIt && earlierMs !== undefined) return { earlierMs };
  const now = await publishers.look(publisher, commit);
  if (now) return { ...now, earlierMs };
  const since = runsIt ? healthySince(record) : undefined;
  if (since) return { earlierMs, since: Date.parse(since) };
  return earlierMs === undefined ? { why: `has not been healthy at ${commit.slice(0, 12)}` } : { earlierMs };
}

/** The publishers' healthy times add up, as in qontract-reconcile. */
export async function checkPromotion(
  plan: Plan,
  publishers: Publishers,
): Promise<{ blocker: Problem; soakUntil?: string } | { blocker?: undefined; waited: boolean }> {
  const { app } = plan;
  const commit = commitToPromote(plan);
  if (!commit) return { waited: false };
  const blocked = (why: string, mentions: AppRef[] = []): Problem => ({
    code: 'blocked',
    message: `Waiting for ${why}`,
    mentions,
  });
  const dependencies = app.after.filter(({ needs }) => needs === 'promotion');
  const standings = await Promise.all(
    dependencies.map((publisher) =>
      standingOf(publisher, commit, publishers).catch(
        (error: unknown): Standing => ({ why: `cannot be read: ${problemOf(error).message}` }),
      ),
    ),
  );
  for (const [i, { name, cluster }] of dependencies.entries()) {
    const { why, mentions = [] } = standings[i] ?? {};
    if (why)
      return {
        blocker: blocked(`the publisher "${name}" on ${cluster}, which ${why}`, [{ name, cluster }, ...mentions]),
      };
  }
  const soakMs = app.subscription?.soakMs ?? 0;
  const leftMs = standings.reduce((left, { earlierMs = 0 }) => left - earlierMs, soakMs);
  const starts = standings.flatMap(({ since }) => since ?? []);
  const end = Math.ceil(starts.reduce((sum, since) => sum + since, leftMs) / starts.length);
  if (leftMs <= 0 || end <= Date.now()) return { waited: standings.some(({ waited }) => waited) };
  const blocker = blocked(`${commit.slice(0, 12)} to have been healthy in its publishers for ${duration(soakMs)}`);
  return { blocker, ...(starts.length > 0 && { soakUntil: new Date(end).toISOString() }) };
}
