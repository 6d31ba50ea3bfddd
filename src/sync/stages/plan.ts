import type { Discovery } from '../../cluster/types.js';
import type { App } from '../../model/app.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import {
  concernsObject,
  createLocator,
  type DigestKey,
  INTERRUPTED,
  type Item,
  itemsOf,
  type Locator,
  matchesFingerprint,
  needsDigestKey,
  type Ownership,
  type Plan,
  type PlanDependencies,
  type PlannedChange,
  planApp,
} from '../../reconcile/index.js';
import { rulesKeyOf } from '../record.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions, Monitor } from '../types.js';
import { keepDeleteHooks, withDeleteHooks } from './delete-hooks.js';
import { withLostInventory } from './lost-inventory.js';
import { newAccountWarning } from './new-account.js';
import type { ObservedState } from './observe.js';
import { previewRelease } from './release.js';
import { planStuckPods } from './stuck-pods.js';

export interface BuiltPlan {
  plan: Plan;
  /** What it was planned with. The apply stage needs the same to plan an object again after a conflict. */
  planner: PlanDependencies;
  /** The key that its digests of secrets were made with. */
  digestKey?: DigestKey;
}

/** An app's resources, each with its API type, namespace and digest. */
type LocatedItems = ReturnType<typeof itemsOf> & { discovery: Discovery; digestKey?: DigestKey };

/** Gathers what the planner needs and calls it. Dry runs and real runs get the same plan. */
export function buildPlan(
  rendered: App,
  observed: ObservedState,
  pending: PlannedChange[],
  ownership: Ownership,
  cluster: ClusterSnapshot,
  { deep = false, terse, signal, onProgress, turns }: Pick<AppOptions, 'deep' | 'terse' | 'turns'> & Monitor,
): Promise<BuiltPlan> {
  return turns.during('plan', async () => {
    if (signal?.aborted) throw new TrueupError(INTERRUPTED.code, INTERRUPTED.message);
    const app = await withDeleteHooks(rendered, observed.inventory, cluster);
    onProgress({
      phase: 'planning',
      total: app.resources.length,
      wanted: { revision: app.revision, pins: app.pins ?? [] },
    });
    const { inventory, holds, live } = observed;
    const { discovery, digestKey, ...located } = await locateItems(app, observed, pending, cluster, deep);
    const newAccount = newAccountWarning(app, located.items, pending);
    if (newAccount) located.warnings.push(newAccount);
    const policy = newAccount ? { ...app.policy, serviceAccount: undefined } : app.policy;
    const { client, allocations } = await cluster.clientFor({ policy });
    const previewer = client.view({ patience: { ms: app.policy.timeoutMs, signal } });

    const previewState = (): Promise<void> => cluster.previewStateWrites(app.name, !!inventory.configMap, digestKey);
    // Started early for a first sync, because the server is slow to say that the state namespace is missing.
    if (!inventory.configMap && located.items.length > 0) previewState().catch(() => {});

    const planner = { previewer, discovery, ownership, allocations, newNamespaces: cluster.newNamespaces };
    const plan = await planApp(
      {
        app,
        ...located,
        inventory,
        observed: live,
        holds,
        location: cluster.connection.location,
        pending,
        keyed: !!digestKey?.stored,
        deep: deep || inventory.record?.rulesKey !== rulesKeyOf(app),
        terse,
      },
      planner,
    );
    await cluster.connection.aliases.refuseBeforeDelete(cluster.connection.settings, plan);
    const previewAll = async (): Promise<void> => {
      if (plan.changes.length > 0) await previewState().then(() => previewRelease(plan, cluster));
      await keepDeleteHooks(plan, cluster, 'dryRun');
    };
    const stateErrors = await previewAll().then(() => [], asRefusal);
    const whole = await withLostInventory(await planStuckPods(plan, previewer), cluster);
    return { plan: withErrors(whole, stateErrors), planner, digestKey };
  });
}

function asRefusal(error: unknown): Problem[] {
  if (!concernsObject(error)) throw error;
  return [problemOf(error)];
}

async function locateItems(
  app: App,
  observed: ObservedState,
  pending: PlannedChange[],
  cluster: ClusterSnapshot,
  deep: boolean,
): Promise<LocatedItems> {
  const { connection } = cluster;
  const resources = app.resources.map(({ resource }) => resource);
  const incoming = [...pending.flatMap(({ item }) => item?.resource ?? []), ...resources];
  const locatorBy = (discovery: Discovery): Locator => createLocator(discovery, incoming, connection.namespaceOf(app));
  const locate = (discovery: Discovery, digestKey: DigestKey | undefined): LocatedItems => ({
    ...itemsOf(app, connection.location, locatorBy(discovery), digestKey?.bytes, connection.digests),
    discovery,
    digestKey,
  });
  const needsKey = needsDigestKey(app);

  // An app with no input key is planned on every pass. An earlier pass's discovery and key are good enough to find
  // that nothing has moved, and save it those requests.
  const { lastDiscovery, lastKey } = connection;
  if (app.inputKey === undefined && !deep && !app.absent?.length && lastDiscovery && (!needsKey || lastKey?.stored)) {
    const located = locate(lastDiscovery, needsKey ? lastKey : undefined);
    if (isUnchanged(located, observed)) return located;
  }

  let [discovery, digestKey] = await Promise.all([cluster.discovery(), needsKey ? cluster.digestKey() : undefined]);
  // An operator that this app waited for may have installed its own CRDs.
  if (app.after.length > 0 && !resources.every(locatorBy(discovery).knows))
    discovery = await cluster.stateClient.discover({ fresh: true });
  connection.lastDiscovery = discovery;
  connection.lastKey = digestKey ?? connection.lastKey;
  return locate(discovery, digestKey);
}

function isUnchanged({ items, errors }: LocatedItems, { inventory: { entries }, live }: ObservedState): boolean {
  const matches = ({ key, digest }: Item): boolean => {
    const entry = entries.get(key);
    return entry?.digest === digest && matchesFingerprint(entry, live.get(key));
  };
  return errors.length === 0 && items.length === entries.size && items.every(matches);
}

export function withErrors(plan: Plan, errors: Problem[]): Plan {
  return errors.length > 0 ? { ...plan, errors: [...plan.errors, ...errors] } : plan;
}

/** Whether any change can be made. Hooks alone are no reason to start on a plan that has errors. */
export function hasWork({ changes, errors }: Plan): boolean {
  return changes.some(
    ({ change, stuck }) => !change.error && !stuck && (errors.length === 0 || change.action !== 'hook'),
  );
}

/** A plan with errors goes on only under `on_error = "continue"`, and never past a reviewer's objection. */
export function mayProceed(plan: Plan, objections: Problem[]): boolean {
  if (plan.errors.length === 0) return true;
  return plan.app.policy.onError === 'continue' && objections.length === 0 && hasWork(plan);
}
