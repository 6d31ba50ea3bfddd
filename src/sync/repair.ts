// The daemon's second job for an app whose wanted revision cannot go out: keep the delivered one as it was.

import type { AppSource } from '../model/app.js';
import { quotable } from '../model/mentions.js';
import type { Change, PinnedRevision } from '../model/outcome.js';
import { problemOf, TrueupError } from '../model/problem.js';
import { describe, groupKind, keyOf } from '../model/resource.js';
import { type InventoryEntry, isWanted, matchesFingerprint, type Plan, suspensionIn } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { withHistory } from './record.js';
import type { AppResult } from './result.js';
import type { ClusterSnapshot } from './snapshot.js';
import { applyAndPrune, lockApp } from './stages/apply.js';
import { checkHealthNow } from './stages/health.js';
import { observeObjects, readStoredState } from './stages/observe.js';
import { claimInventory, type OwnershipCheck } from './stages/ownership.js';
import { buildPlan } from './stages/plan.js';
import { isFailureOfAttempt } from './stages/record.js';
import type { AppOptions } from './types.js';

const MAX_PLANS = 3;

export interface RepairDependencies {
  catalog: Catalog;
  cluster: ClusterSnapshot;
  ownership: OwnershipCheck;
}

/** A Job is left out: to create it again would run it again. */
function isRepairable(entry: InventoryEntry): boolean {
  return isWanted(entry) && !!entry.digest && groupKind(entry) !== 'Job.batch';
}

/** The plan cut down to drift. It prunes nothing, and leaves alone what a sync that failed half way has already changed. */
function repairsOnly(plan: Plan): Plan {
  const stored = plan.inventory.entries;
  const changes = plan.changes.filter(({ key, item, change }) => {
    const entry = stored.get(key);
    return entry && isRepairable(entry) && entry.digest === item?.digest && (change.cause === 'drift' || change.error);
  });
  const entries = new Map(stored);
  for (const { key } of changes) entries.delete(key);
  const errors = changes.flatMap(({ change }) => change.error ?? []);
  return { ...plan, changes, entries: [...entries.values()], restarts: [], errors };
}

/** Gives the app's objects as they then are, and the repairs that were tried. */
async function repair(
  app: AppSource,
  options: AppOptions,
  { catalog, cluster, ownership }: RepairDependencies,
): Promise<Pick<AppResult, 'entries' | 'live'> & { changes: Change[] }> {
  for (let attempt = 0; attempt < MAX_PLANS; attempt++) {
    const view = await cluster.view(app, { fresh: attempt > 0 });
    const stored = await readStoredState(app, view.state, catalog, cluster.fingerprints, options);
    const { record, previous } = stored.inventory;
    const delivered = record?.revisions.delivered;
    const live = await observeObjects(stored, view.observe);
    const entries = [...stored.inventory.entries.values()];
    const drifted = entries.some((entry) => isRepairable(entry) && !matchesFingerprint(entry, live.get(keyOf(entry))));
    if (!drifted || !delivered || previous.length > 0 || suspensionIn(stored.holds))
      return { entries, live, changes: [] };

    await claimInventory(app, stored.inventory, cluster, catalog);
    const policy = { ...app.policy, wait: false, skipHooks: true, prune: false };
    const desired = await catalog.load({ ...app, policy }, { ref: delivered.revision, pins: delivered.pins });
    const [problem] = desired.errors;
    if (problem) throw new TrueupError(problem.code, problem.message, problem.source, problem.mentions);
    const { owners } = await ownership.claim(app, desired, stored.inventory);
    const built = await buildPlan(desired, { ...stored, live }, [], owners, cluster, options);
    const plan = repairsOnly(built.plan);
    const isRefused = plan.errors.length > 0 && policy.onError === 'stop';
    if (isRefused || plan.changes.every(({ change }) => change.error))
      return { entries, live, changes: plan.changes.map(({ change }) => ({ ...change, applied: false })) };

    const lock = await lockApp(plan, built.digestKey, cluster, catalog, options, (_, current) => current ?? record);
    if (!lock) continue;
    const execution = await applyAndPrune(plan, built.planner, lock, cluster, options);
    await lock.release(withHistory(lock.record, { ...delivered, ...execution }, options.command), execution.entries);
    return { entries: execution.entries, live: new Map(), changes: execution.changes };
  }
  throw new TrueupError('conflict', `Other syncs keep changing ${app.name}`);
}

function withWarning(result: AppResult, code: string, message: string): AppResult {
  return { ...result, outcome: { ...result.outcome, warnings: [...result.outcome.warnings, { code, message }] } };
}

/** The delivered revision, if the sync applied nothing because another one, or a hook of this one, is held back. */
function revisionToKeep({ app, outcome, record }: AppResult): PinnedRevision | undefined {
  const isHeldBack = ['failed', 'blocked', 'awaiting-approval'].includes(outcome.state) && !isFailureOfAttempt(outcome);
  return isHeldBack && !app.ending && app.policy.selfHeal !== false ? record?.revisions.delivered : undefined;
}

/** Repairs drift at the delivered revision and pins. The result keeps its state and errors, and gains the repairs. */
export async function repairAtDelivered(
  app: AppSource,
  result: AppResult,
  options: AppOptions,
  dependencies: RepairDependencies,
): Promise<AppResult> {
  const delivered = options.unattended && !options.dryRun && !options.signal?.aborted && revisionToKeep(result);
  if (!delivered) return result;
  const at = `the delivered revision, ${delivered.revision.slice(0, 12)}`;
  try {
    // It plans the delivered revision, which is not the wanted one.
    const onProgress: AppOptions['onProgress'] = (progress) => options.onProgress({ ...progress, wanted: undefined });
    const { changes, ...objects } = await repair(app, { ...options, onProgress }, dependencies);
    const repaired = new Set(changes.map(describe));
    const pending = result.outcome.changes.filter((each) => each.cause !== 'drift' || !repaired.has(describe(each)));
    const merged = { ...result, ...objects, outcome: { ...result.outcome, changes: [...changes, ...pending] } };
    const checked = await checkHealthNow(merged, undefined, dependencies.cluster, options);
    const isOlder = result.outcome.state === 'failed' && delivered.revision !== result.outcome.revision;
    return isOlder ? withWarning(checked, 'repairing-delivered', `Drift is repaired at ${at}`) : checked;
  } catch (error) {
    return withWarning(result, 'no-repair', `Drift cannot be repaired at ${at}: ${quotable(problemOf(error))}`);
  }
}
