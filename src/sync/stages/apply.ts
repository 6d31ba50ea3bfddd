import type { Hold } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import { describe, keyOf } from '../../model/resource.js';
import {
  applyPlan,
  assess,
  assessHook,
  awaitHealthy,
  type DigestKey,
  describeHold,
  type Execution,
  holdsOn,
  INTERRUPTED,
  type InventoryEntry,
  intendedEntries,
  type Lock,
  namesOf,
  type Plan,
  type PlanDependencies,
  takeLock,
} from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import { recordBeforeApply, withHealthy } from '../record.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions, Monitor } from '../types.js';
import { keepDeleteHooks } from './delete-hooks.js';
import { givingWay, PREEMPTED } from './give-way.js';
import { replacesHealthyRevision, waitOptions } from './health.js';
import { refuseOlderRevision } from './older-revision.js';
import { StuckPods } from './stuck-pods.js';

/**
 * Takes the app's lock, and stores what is about to be created in the same write.
 * Undefined means that the inventory, the holds or the digest key have changed since the plan was made.
 */
export async function lockApp(
  plan: Plan,
  digestKey: DigestKey | undefined,
  cluster: ClusterSnapshot,
  catalog: Pick<Catalog, 'isOvertaken'>,
  options: Pick<AppOptions, 'command' | 'mayFollow'> & Monitor,
  recordFor = recordBeforeApply,
): Promise<Lock | undefined> {
  await refuseOlderRevision(plan, catalog, options);
  const wasHealthy = await replacesHealthyRevision(plan, cluster);
  // A suspend that came while the app was being planned must still stop it.
  const [holds, keyHolds] = await Promise.all([
    currentHolds(plan, cluster),
    !digestKey || cluster.storeDigestKey(digestKey),
  ]);
  if (!keyHolds || JSON.stringify(holds) !== JSON.stringify(plan.holds)) return undefined;

  await keepDeleteHooks(plan, cluster, 'send');
  const entries = entriesToStoreFirst(plan);
  return takeLock({
    client: cluster.stateClient,
    store: cluster.connection.store,
    app: plan.app.name,
    base: plan.inventory.configMap,
    intent: (current) => ({ record: recordFor(plan, current && wasHealthy ? withHealthy(current) : current), entries }),
    command: options.command,
    // A sync of the same commit is carrying out this very rollback.
    preempts: ({ revision }) => plan.app.action?.action === 'rollback' && revision !== plan.app.revision,
    timeoutMs: plan.app.policy.timeoutMs,
    signal: options.signal,
    onWait: (detail) => options.onProgress({ phase: 'waiting', detail }),
  });
}

async function currentHolds({ app }: Plan, cluster: ClusterSnapshot): Promise<Hold[]> {
  return holdsOn(await cluster.connection.store.fetchHolds(cluster.stateClient), namesOf(app));
}

/** An object is listed before it is created, so that a crash leaves none unlisted. Undefined: the stored list will do. */
function entriesToStoreFirst(plan: Plan): InventoryEntry[] | undefined {
  const { configMap, previous, entries } = plan.inventory;
  const intended = intendedEntries(plan);
  const grows = intended.some((entry) => !entries.has(keyOf(entry)) || entry.secretAt);
  return !configMap || previous.length > 0 || grows ? intended : undefined;
}

/** Runs the plan: hooks and waves, the wait for health, and last the prune. Writes stop if the lock is lost. */
export async function applyAndPrune(
  plan: Plan,
  planner: PlanDependencies,
  lock: Lock,
  cluster: ClusterSnapshot,
  options: Pick<AppOptions, 'fence'> & Monitor,
): Promise<Execution> {
  const scoped = await cluster.clientFor(plan.app);
  const client = scoped.client.view({
    patience: { ms: plan.app.policy.timeoutMs, signal: options.signal },
    fence: () => {
      options.fence?.();
      lock.fence();
    },
  });
  const preempted = new AbortController();
  const signal = AbortSignal.any([preempted.signal, ...(options.signal ? [options.signal] : [])]);
  const stuckPods = new StuckPods(plan, client, signal);
  const execution = await applyPlan(plan, {
    client,
    planner,
    async awaitHealthy(targets, hooks) {
      if (cluster.connection.settings.runsNothing) return { health: 'healthy' };
      await stuckPods.delete();
      const wait = awaitHealthy(scoped.client, targets, {
        ...waitOptions(plan.app, { ...options, signal }),
        cache: scoped.health,
        judge: hooks ? assessHook : assess,
      });
      return givingWay(wait, { lock, reader: scoped.client, hooks: hooks ? targets : [] }, () => preempted.abort());
    },
    checkHolds: async () => refuseNewHold(plan.holds, await currentHolds(plan, cluster)),
    signal,
    onProgress: options.onProgress,
  });
  await stuckPods.delete();
  const errors = execution.errors.map((error) =>
    error === INTERRUPTED && preempted.signal.aborted ? PREEMPTED : error,
  );
  return { ...execution, errors: [...errors, ...stuckPods.errors] };
}

function refuseNewHold(planned: Hold[], current: Hold[]): void {
  const known = new Set(planned.map((hold) => JSON.stringify(hold)));
  const hold = current.find((each) => !known.has(JSON.stringify(each)));
  if (!hold) return;
  const what = hold.object ? describe(hold.object) : 'the app';
  throw new TrueupError(INTERRUPTED.code, `${INTERRUPTED.message}: ${what} is now ${describeHold(hold)}`);
}
