import type { Logger } from '../log/logger.js';
import type { App, AppSource, Resolved } from '../model/app.js';
import type { ActionEntry } from '../model/outcome.js';
import { type Problem, TrueupError } from '../model/problem.js';
import type { Observation, Plan, PlannedChange } from '../reconcile/index.js';
import { type RepairDependencies, repairAtDelivered } from './repair.js';
import {
  type AppResult,
  appliedResult,
  blockedResult,
  driftedResult,
  failedResult,
  plannedResult,
  restingResult,
  waitingResult,
} from './result.js';
import { checkRetries } from './retries.js';
import { actionsIn, withAction } from './stages/actions.js';
import { applyAndPrune, lockApp } from './stages/apply.js';
import { checkApproval } from './stages/approval.js';
import { earlierChangesToSee } from './stages/earlier-apps.js';
import type { Gates } from './stages/gate.js';
import { awaitHealth, checkHealthNow } from './stages/health.js';
import {
  isAtRest,
  type ObservedState,
  observeObjects,
  pinInputs,
  readStoredState,
  render,
  type StoredState,
} from './stages/observe.js';
import { claimInventory } from './stages/ownership.js';
import { type BuiltPlan, buildPlan, hasWork, mayProceed, withErrors } from './stages/plan.js';
import { cacheFingerprints, changesInventory, recordApplied, recordUnapplied } from './stages/record.js';
import { storeRelease } from './stages/release.js';
import { liftLapsedPin } from './stages/rollback-pin.js';
import { checkSelfHeal } from './stages/self-heal.js';
import type { AppOptions } from './types.js';

const MAX_PLANS = 6;

/** What an app shares with the other apps of its pass. */
interface SyncDependencies extends RepairDependencies {
  gates: Gates;
  log: Logger;
}

/** The stages of a sync, for one app on one cluster. A failure is a result, and is never thrown. */
export async function syncApp(app: AppSource, options: AppOptions, shared: SyncDependencies): Promise<AppResult> {
  const { catalog, cluster, ownership, gates, log } = shared;
  const finish = async (result: AppResult): Promise<AppResult> =>
    repairAtDelivered(app, await recordUnapplied(result, cluster, options, log), options, shared);
  let inputs: Resolved | undefined;
  let earlier: PlannedChange[] | undefined;
  try {
    gates.refuseCycle(app);
    // Each `continue` starts over from a fresh read of the cluster, because the plan may be out of date.
    for (let attempt = 0; attempt < MAX_PLANS; attempt++) {
      // Pin the inputs and observe the cluster. Render only if one of the two has moved.
      const found = await pinAndObserve(app, { fresh: attempt > 0, earlier }, options, shared);
      inputs = found.inputs;
      const { observed, desired, actions } = await renderIfMoved(app, found, options, shared);
      const { live } = observed;

      // Check ownership against the other apps on this cluster.
      const { owners, warnings } = await ownership.claim(app, desired, found.stored.inventory);
      const unseen = earlier ? undefined : await earlierChangesToSee(app, inputs, desired, gates, options);
      if (unseen) {
        // A chart looks again once the apps that go first have ended. That is no failed attempt.
        earlier = unseen;
        attempt--;
        continue;
      }
      if (!desired) return finish(await awaitHealth(restingResult(app, inputs, observed, warnings), cluster, options));

      // Plan, on top of the apps that go first. The gate needs the plan, since a drift repair is not held back.
      const pending = await gates.pendingChanges(app);
      const built = await buildPlan(desired, observed, pending, owners, cluster, options);
      const gate = await gates.check(built.plan, options);
      if (gate.blocker) return finish(blockedResult(built.plan, live, gate, options));
      if (gate.waited && attempt === 0) continue;
      const objections = await objectionsTo(built.plan, options);
      const reviewed = withErrors(built.plan, objections);
      if (!mayProceed(reviewed, objections)) return finish(plannedResult(reviewed, live, options));
      const healing = checkSelfHeal(reviewed, options);
      if (!healing) return finish(await awaitHealth(driftedResult(reviewed, live), cluster, options));
      const plan = await checkApproval(healing, cluster, catalog, options);
      if (!plan) return finish(waitingResult(reviewed, live, options));

      // A dry run stops here, and so does a real run with nothing to write.
      if (options.dryRun || !hasWork(plan)) {
        const result = await awaitHealth(plannedResult(plan, live, options), cluster, options);
        const isCurrent = !hasWork(plan) && !changesInventory(plan);
        if (isCurrent) await cacheFingerprints(plan, cluster.fingerprints);
        if (options.dryRun || isCurrent || !result.outcome.ok) return finish(result);
      }

      // Apply, wait for health, prune, record.
      const applied = await applyUnderLock({ ...built, plan }, live, actions, options, shared);
      if (applied) return applied;
    }
    throw new TrueupError('conflict', `Other syncs keep changing ${app.name}. Try again.`);
  } catch (error) {
    ownership.withdraw(app);
    return finish(failedResult(app, inputs, error, options, log));
  }
}

interface Found {
  stored: StoredState;
  /** Absent for a suspended app. */
  inputs?: Resolved;
  live: Observation;
}

async function pinAndObserve(
  app: AppSource,
  { fresh, earlier }: { fresh: boolean; earlier?: PlannedChange[] },
  options: AppOptions,
  shared: SyncDependencies,
): Promise<Found> {
  const { catalog, cluster } = shared;
  const view = await cluster.view(app, { fresh });
  const read = await readStoredState(app, view.state, catalog, cluster.fingerprints, options);
  const stored = await liftLapsedPin(app, read, shared, options);
  const [inputs, live] = await Promise.all([
    pinInputs(app, stored, catalog, options, earlier),
    observeObjects(stored, view.observe),
  ]);
  return { stored, inputs, live };
}

/** There is no `desired` for an app that is suspended or at rest. `actions` are those that its commit delivers. */
async function renderIfMoved(
  app: AppSource,
  { stored, inputs, live }: Found,
  options: AppOptions,
  { catalog, cluster }: SyncDependencies,
): Promise<{ observed: ObservedState; desired?: App; actions: ActionEntry[] }> {
  if (!inputs) return { observed: { ...stored, live }, actions: [] };
  const observed = { ...stored, inventory: await claimInventory(app, stored.inventory, cluster, catalog), live };
  const actions = await actionsIn(app, inputs, stored, catalog);
  if (isAtRest(app, inputs, observed, options)) return { observed, actions };
  const requested = withAction(app, inputs, actions, stored, options);
  return { observed, actions, desired: await render(requested, inputs, catalog, options) };
}

/** Why a plan may not go out although the server accepts it: it is not the one that was reviewed, or its retries are used up. */
async function objectionsTo(plan: Plan, options: AppOptions): Promise<Problem[]> {
  return [...((await options.review?.(plan)) ?? []), ...(options.unattended ? checkRetries(plan) : [])];
}

/** Undefined if the plan was out of date by the time of the lock. */
function applyUnderLock(
  { plan, planner, digestKey }: BuiltPlan,
  live: Observation,
  actions: ActionEntry[],
  options: AppOptions,
  { catalog, cluster, log }: SyncDependencies,
): Promise<AppResult | undefined> {
  return options.turns.during('apply', async () => {
    const lock = await lockApp(plan, digestKey, cluster, catalog, options);
    if (!lock) return undefined;
    cluster.newNamespaces.noteCreatedBy(plan);
    await storeRelease(plan, lock, cluster);
    const execution = await applyAndPrune(plan, planner, lock, cluster, options);
    const result = await checkHealthNow(appliedResult(plan, live, execution), execution.health, cluster, options);
    return recordApplied(result, plan, execution, actions, lock, cluster, options, log);
  });
}
