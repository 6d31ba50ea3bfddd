import type { Logger } from '../log/logger.js';
import type { AppSource, Resolved } from '../model/app.js';
import { TrueupError } from '../model/problem.js';
import type { PlannedChange } from '../reconcile/index.js';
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
import type { Gates } from './stages/gate.js';
import { awaitHealth, checkHealthNow } from './stages/health.js';
import { isAtRest, observeObjects, pinInputs, readStoredState, render } from './stages/observe.js';
import { claimInventory } from './stages/ownership.js';
import { buildPlan, hasWork, mayProceed, withErrors } from './stages/plan.js';
import { cacheFingerprints, changesInventory, recordApplied, recordUnapplied } from './stages/record.js';
import { mayLookUpEarlierApps, storeRelease } from './stages/release.js';
import { liftLapsedPin } from './stages/rollback-pin.js';
import { checkSelfHeal } from './stages/self-heal.js';
import type { AppOptions } from './types.js';

const MAX_PLANS = 6;

/** What an app shares with the other apps of its pass. */
export interface SyncDependencies extends RepairDependencies {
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
      const view = await cluster.view(app, { fresh: attempt > 0 });
      const read = await readStoredState(app, view.state, catalog, cluster.fingerprints, options);
      const stored = await liftLapsedPin(app, read, shared, options);
      const [pinned, live] = await Promise.all([
        pinInputs(app, stored, catalog, options, earlier),
        observeObjects(stored, view.observe),
      ]);
      inputs = pinned;
      const inventory = inputs ? await claimInventory(app, stored.inventory, cluster, catalog) : stored.inventory;
      const observed = { ...stored, inventory, live };
      const actions = inputs ? await actionsIn(app, inputs, stored, catalog) : [];
      const requested = inputs ? withAction(app, inputs, actions, stored, options) : app;
      const desired =
        inputs && !isAtRest(app, inputs, observed, options)
          ? await render(requested, inputs, catalog, options)
          : undefined;

      // Check ownership against the other apps on this cluster.
      const { owners, warnings } = await ownership.claim(app, desired, stored.inventory);
      if (!earlier && mayLookUpEarlierApps(app, inputs, desired)) {
        // A chart looks again once the apps that go first have ended. That is no failed attempt.
        earlier = await gates.pendingChanges(app);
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
      const objections = [
        ...((await options.review?.(built.plan)) ?? []),
        ...(options.unattended ? checkRetries(built.plan) : []),
      ];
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

      // Under the app's lock: apply, wait for health, prune, record.
      const applied = await options.turns.during('apply', async () => {
        const lock = await lockApp(plan, built.digestKey, cluster, catalog, options);
        if (!lock) return undefined;
        await storeRelease(plan, lock, cluster);
        const execution = await applyAndPrune(plan, built.planner, lock, cluster, options);
        const result = await checkHealthNow(appliedResult(plan, live, execution), execution.health, cluster, options);
        return recordApplied(result, plan, execution, actions, lock, cluster, options, log);
      });
      if (applied) return applied;
    }
    throw new TrueupError('conflict', `Other syncs keep changing ${app.name}. Try again.`);
  } catch (error) {
    ownership.withdraw(app);
    return finish(failedResult(app, inputs, error, options, log));
  }
}
