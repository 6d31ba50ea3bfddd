// An app has objects on the cluster and no inventory: it was deleted, a restore lost it, or state_namespace has changed.
import { MARK } from '../../model/marks.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import {
  describeHold,
  holdsOn,
  type InventoryEntry,
  markedApp,
  namesOf,
  type Plan,
  StateStore,
  strayWarning,
} from '../../reconcile/index.js';
import type { ClusterSnapshot } from '../snapshot.js';

/** Whether the plan met an object that an earlier sync of this app wrote, though the inventory lists none. */
function hasLostInventory(plan: Plan): boolean {
  const { app, inventory, entries, changes } = plan;
  if (inventory.entries.size > 0 || app.ending) return false;
  return (
    entries.some(({ uid, sharedAs, chartCrd }) => uid && !sharedAs && !chartCrd) ||
    changes.some(({ live }) => live && namesOf(app).includes(markedApp(plan, live.metadata) ?? ''))
  );
}

/**
 * Tells of a lost inventory, and adds the app's marked objects that are not in git to the new one. They are named by
 * every sync and never pruned: without the old inventory, marks alone do not prove that they are this app's.
 */
export async function withLostInventory(plan: Plan, cluster: ClusterSnapshot): Promise<Plan> {
  if (!hasLostInventory(plan)) return plan;
  const { app, location } = plan;
  const elsewhere = await findElsewhere(plan, cluster);
  // With part of the rendering missing, nobody knows what is in git.
  const strays = app.errors.length === 0 ? await findStrays(plan, cluster) : [];
  const lost: Problem = {
    code: 'inventory-lost',
    message:
      `The cluster has objects with this app's ${MARK.app} mark, but no inventory of them in namespace "${location.namespace}". ` +
      (elsewhere
        ? `There is one in "${elsewhere}": if state_namespace was changed by mistake, set it back`
        : 'It was lost, and with it the history and perhaps holds. A sync starts a new one'),
  };
  return {
    ...plan,
    entries: [...plan.entries, ...strays],
    warnings: [...plan.warnings, lost, ...strays.map(strayWarning)],
    settled: strays.length > 0 ? undefined : plan.settled,
  };
}

async function findStrays(plan: Plan, cluster: ClusterSnapshot): Promise<InventoryEntry[]> {
  const { app, items, entries, changes } = plan;
  const namespaces = [...new Set(items.flatMap(({ id }) => id.namespace || []))];
  const marked = await (await cluster.clientFor(app)).findMarked(await cluster.discovery(), namesOf(app), namespaces);
  const inGit = new Set([...items.map(({ key }) => key), ...changes.map(({ key }) => key)]);
  // Two API groups may serve one object.
  const uids = new Set([...entries.map(({ uid }) => uid), ...changes.map(({ live }) => live?.metadata.uid)]);
  const strays = marked.filter((object) => !inGit.has(keyOf(object)) && !uids.has(object.uid) && uids.add(object.uid));
  return strays.map(({ app: _, ...object }) => ({ ...object, left: true, stray: true }));
}

/** Another namespace that has the app's inventory. Throws if it has a hold on the app, or is still in use. */
async function findElsewhere({ app, location }: Plan, cluster: ClusterSnapshot): Promise<string | undefined> {
  const namespaces = await cluster.otherStateNamespaces(app.name);
  for (const namespace of namespaces) {
    const store = new StateStore(cluster.stateClient, { ...location, namespace });
    const [inventory, holds] = await Promise.all([store.fetch(app.name), store.fetchHolds()]);
    const writer = inventory?.record.cluster ?? app.cluster;
    if (writer !== app.cluster && cluster.connection.aliases.keepingStateIn(namespace).includes(writer)) {
      throw new TrueupError(
        'same-cluster',
        `Clusters "${app.cluster}" and "${writer}" are the same server, and ${app.name} wants the same objects on both. Check their kubeconfig and context`,
      );
    }
    const [hold] = holdsOn(holds, namesOf(app));
    if (!hold) continue;
    throw new TrueupError(
      'state-elsewhere',
      `${app.name} has its state in namespace "${namespace}", not "${location.namespace}", and there it is ${describeHold(hold)}. ` +
        `Set state_namespace back to "${namespace}", and resume it before you move`,
    );
  }
  return namespaces[0];
}
