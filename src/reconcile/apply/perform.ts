import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, type Write } from '../../cluster/types.js';
import { MARK } from '../../model/marks.js';
import type { Change } from '../../model/outcome.js';
import { withValue } from '../../model/paths.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { awaitGone } from '../health/wait.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { concernsObject, memberFor, problemWith } from '../plan/change.js';
import { SETTLE_MS } from '../plan/create.js';
import type { Plan, PlannedChange, Verdict } from '../plan/types.js';
import type { ApplyDependencies } from './types.js';

const MOST_CONFLICTS = 6;
// A verdict of "invalid" changes only if a new schema was a moment from taking effect.
const INVALID_PATIENCE_MS = 1500;

interface Performed {
  /** Absent when there turned out to be nothing to do. */
  change?: Change;
  /** What the inventory holds now. */
  member?: InventoryEntry;
  warnings?: Problem[];
  /** It was deleted, and waits for a finalizer. */
  lingers?: boolean;
  /** The connection or the lock failed, so nothing more can be done. */
  fatal?: boolean;
}

function rebound(write: Write, previous: Resource | undefined): Write {
  if (write.verb !== 'apply') return write;
  return { ...write, body: withValue(write.body, ['metadata', 'resourceVersion'], previous?.metadata.resourceVersion) };
}

/** Gives the object as the last step left it; undefined when it has gone. */
async function sendSteps(
  { steps, target, rank, item, live }: PlannedChange,
  { client }: ApplyDependencies,
  timeoutMs: number,
): Promise<Resource | undefined> {
  let object = steps.length === 0 ? live : undefined;
  for (const { write, rebind } of steps) {
    try {
      ({ object } = await client.send(rebind ? rebound(write, object) : write));
    } catch (error) {
      // With the reply lost, the retry meets the first try's work. For a hook, planning again would run it twice.
      const created =
        item?.options.hook && write.verb === 'apply' && hasStatus(error, 409) ? await client.get(target) : undefined;
      const done = created
        ? created.metadata.annotations?.[MARK.digest] === item?.digest
        : write.verb === 'delete' && item && hasStatus(error, 404);
      if (!done) throw error;
      object = created;
    }
    if (write.verb !== 'delete') continue;
    if (!object?.metadata?.deletionTimestamp) object = undefined;
    // Something is waiting for its name or its port. No signal ends this wait: the create has to follow.
    if (object && rank.phase !== 'prune') {
      if (!(await awaitGone(client, target, write.uid, { timeoutMs })))
        throw new TrueupError('timeout', 'it was deleted, but has not gone in time');
      object = undefined;
    }
  }
  return object;
}

function memberAfter(
  { item, member, change }: PlannedChange,
  object: Resource | undefined,
  plan: Plan,
): InventoryEntry | undefined {
  if (item) return memberFor(item, object);
  const lingers = object && change.action === 'delete' && !plan.app.ending && member.uid;
  return lingers ? { ...member, left: true, digest: undefined, fingerprint: undefined } : undefined;
}

function patienceFor({ deferredMs, change, live }: PlannedChange, problem: Problem): number {
  // A new namespace takes a moment to get its default account and its quota's status.
  const limit =
    deferredMs ??
    (change.verified === 'stand-in' && !live && /not found|status unknown/.test(problem.message) ? SETTLE_MS : 0);
  if (!['rejected', 'forbidden'].includes(problem.code)) return 0;
  return / is invalid|denied the request/.test(problem.message) ? Math.min(limit, INVALID_PATIENCE_MS) : limit;
}

/** What to tell of a change that was judged again. */
function retold(original: PlannedChange, current: PlannedChange, plan: Plan): Change {
  const { action, kind, name } = original.change;
  // Taking the lock made the state namespace, a moment before its turn.
  const madeEarly = action === 'create' && kind === 'Namespace' && name === plan.location.namespace;
  return madeEarly || (original.deferredMs && current.change.action === action) ? original.change : current.change;
}

/** Makes one change. A conflict has it planned again, a bounded number of times. */
export async function perform(
  original: PlannedChange,
  plan: Plan,
  means: ApplyDependencies,
  replan: (planned: PlannedChange) => Promise<Verdict>,
): Promise<Performed> {
  const start = performance.now();
  const failure = (error: Problem): Performed => ({
    change: { ...original.change, applied: false, error },
    member: original.member,
  });
  let current = original.steps.length > 0 && !original.item?.options.hook ? original : undefined;
  for (let conflicts = 0, pause = 50; ; current = undefined) {
    let problem: Problem | undefined;
    try {
      if (!current) {
        const verdict = await replan(original);
        if (!verdict.planned) {
          // It is so already, or it has been reprieved.
          const reached = original.item
            ? verdict.member?.digest === original.item.digest
            : verdict.gone || (original.change.action !== 'delete' && !verdict.member && !verdict.warnings?.length);
          const going = verdict.warnings?.some(({ code }) => code === 'terminating');
          return { ...verdict, change: reached || going ? { ...original.change, applied: true } : undefined };
        }
        current = { ...verdict.planned, rank: original.rank };
        if (current.change.action === 'replace' && original.change.action !== 'replace') {
          throw new TrueupError('moved', 'it now has to be replaced, which the plan did not show. Run the sync again');
        }
      }
      problem = current.change.error;
      if (!problem) {
        const object = await sendSteps(current, means, plan.app.policy.timeoutMs);
        const change = { ...retold(original, current, plan), applied: true };
        const lingers = !!object?.metadata.deletionTimestamp;
        if (lingers)
          change.notes = [...(change.notes ?? []), 'The deletion has begun, and the cluster has yet to finish it.'];
        return { change, lingers, member: memberAfter(current, object, plan) };
      }
    } catch (error) {
      problem = problemWith(current ?? original, error);
      if (!concernsObject(error) || ['lock-lost', 'not-leader'].includes(error.code))
        return { ...failure(problem), fatal: true };
      if ((hasStatus(error, 409) || (hasStatus(error, 404) && current?.live)) && ++conflicts < MOST_CONFLICTS) continue;
    }
    if (means.signal?.aborted || performance.now() - start >= patienceFor(original, problem)) return failure(problem);
    await sleep(pause);
    pause = Math.min(pause * 2, 1000);
  }
}
