import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, hasStatus, type Write } from '../../cluster/types.js';
import { MARK } from '../../model/marks.js';
import type { Change } from '../../model/outcome.js';
import { withValue } from '../../model/paths.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { awaitGone } from '../health/wait.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { concernsObject, entryFor, failedBy, failureOf, problemWith } from '../plan/change.js';
import type { Replan } from '../plan/plan.js';
import type { Failure, Plan, PlannedChange } from '../plan/types.js';
import type { ApplyDependencies } from './types.js';

const MOST_CONFLICTS = 6;
// A verdict such as "invalid" or "over quota" may come from a schema or a rule that was changed a moment ago. More
// often it is final, so it gets only a share of the app's timeout.
const VERDICT_SHARE = 1 / 30;
const SHORTEST_VERDICT_MS = 10_000;

export interface ChangeResult {
  /** Absent when there turned out to be nothing to do. */
  change?: Change;
  /** What the inventory holds now. */
  entry?: InventoryEntry;
  warnings?: Problem[];
  /** It was deleted, and waits for a finalizer. */
  lingers?: boolean;
  /** The connection or the lock failed, so nothing more can be done. */
  fatal?: boolean;
}

function withResourceVersionOf(write: Write, previous: Resource | undefined): Write {
  if (write.verb !== 'apply') return write;
  return { ...write, body: withValue(write.body, ['metadata', 'resourceVersion'], previous?.metadata.resourceVersion) };
}

/** Gives the object as the last step left it; undefined when it has gone. */
async function sendSteps(
  { steps, target, rank, item, live }: PlannedChange,
  client: Client,
  timeoutMs: number,
): Promise<Resource | undefined> {
  let object = steps.length === 0 ? live : undefined;
  for (const { write, rebind } of steps) {
    try {
      ({ object } = await client.send(rebind ? withResourceVersionOf(write, object) : write));
    } catch (error) {
      // If a reply was lost, the client's retry finds the write already made. For a hook, planning again would run it twice.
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
    // A later create needs its name or its port. Stopping here would leave neither object, so no signal ends this wait.
    if (object && rank.phase !== 'prune') {
      if (!(await awaitGone(client, target, write.uid, { timeoutMs })))
        throw new TrueupError('timeout', 'it was deleted, but has not gone in time');
      object = undefined;
    }
  }
  return object;
}

function entryAfter(
  { item, entry, change }: PlannedChange,
  object: Resource | undefined,
  plan: Plan,
): InventoryEntry | undefined {
  if (item) return entryFor(item, object, entry);
  const lingers = object && change.action === 'delete' && !plan.app.ending && entry.uid;
  return lingers ? { ...entry, left: true, digest: undefined, fingerprint: undefined } : undefined;
}

/** For how long a refused change is retried, given the app's `timeout`. */
export function retryWindowMs(
  { deferred, change, live }: PlannedChange,
  problem: Problem,
  failure: Failure | undefined,
  timeoutMs: number,
): number {
  if (!['rejected', 'forbidden'].includes(problem.code)) return 0;
  // A new CRD is not served at once, and a new namespace lacks its default ServiceAccount and its quota's status.
  const notYet =
    failure?.status === 404 ||
    failedBy(failure, 'missing-service-account', 'missing-class', 'missing-role', 'quota-not-ready');
  if (!deferred) return change.verified === 'stand-in' && !live && notYet ? timeoutMs : 0;
  // A webhook's pods have to start first.
  if (notYet || failedBy(failure, 'webhook-failed')) return timeoutMs;
  return Math.min(timeoutMs, Math.max(timeoutMs * VERDICT_SHARE, SHORTEST_VERDICT_MS));
}

/** What to report for a change that may have been planned again. */
function reportedChange(original: PlannedChange, current: PlannedChange): Change {
  return original.deferred && current.change.action === original.change.action ? original.change : current.change;
}

/** Sends one change's writes. After a conflict, or a refusal that time may cure, it plans the object again and retries. */
export async function applyChange(
  original: PlannedChange,
  plan: Plan,
  { client, signal }: Pick<ApplyDependencies, 'client' | 'signal'>,
  replan: Replan,
): Promise<ChangeResult> {
  const start = performance.now();
  const failedWith = (error: Problem): ChangeResult => ({
    change: { ...original.change, applied: false, error },
    entry: original.entry,
  });
  let current = original.steps.length > 0 && !original.item?.options.hook ? original : undefined;
  for (let conflicts = 0, pause = 50; ; current = undefined) {
    let problem: Problem | undefined;
    let failure: Failure | undefined;
    try {
      if (!current) {
        const result = await replan(original);
        if (!result.planned) {
          // The object is as planned already, or a guard now keeps it.
          const reached = original.item
            ? result.entry?.digest === original.item.digest
            : result.gone || (original.change.action !== 'delete' && !result.entry && !result.warnings?.length);
          const going = result.warnings?.some(({ code }) => code === 'terminating');
          return { ...result, change: reached || going ? { ...original.change, applied: true } : undefined };
        }
        current = { ...result.planned, rank: original.rank };
        if (current.change.action === 'replace' && original.change.action !== 'replace') {
          throw new TrueupError('moved', 'it now has to be replaced, which the plan did not show. Run the sync again');
        }
      }
      problem = current.change.error;
      failure = current.failure;
      if (!problem) {
        const object = await sendSteps(current, client, plan.app.policy.timeoutMs);
        const change = Object.assign({}, reportedChange(original, current), { applied: true });
        const lingers = !!object?.metadata.deletionTimestamp;
        if (lingers)
          change.notes = [...(change.notes ?? []), 'The deletion has begun, and the cluster has yet to finish it.'];
        return { change, lingers, entry: entryAfter(current, object, plan) };
      }
    } catch (error) {
      problem = problemWith(current ?? original, error);
      failure = failureOf(error);
      if (!concernsObject(error) || ['lock-lost', 'not-leader'].includes(error.code))
        return { ...failedWith(problem), fatal: true };
      if ((hasStatus(error, 409) || (hasStatus(error, 404) && current?.live)) && ++conflicts < MOST_CONFLICTS) continue;
    }
    const windowMs = retryWindowMs(original, problem, failure, plan.app.policy.timeoutMs);
    if (signal?.aborted || performance.now() - start >= windowMs) return failedWith(problem);
    await sleep(pause);
    pause = Math.min(pause * 2, 1000);
  }
}
