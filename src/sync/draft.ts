import type { Discovery } from '../cluster/types.js';
import type { App } from '../model/app.js';
import { problemOf } from '../model/problem.js';
import {
  concernsObject,
  createLocator,
  type DigestKey,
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
} from '../reconcile/index.js';
import { type Look, rulesKeyOf } from './look.js';
import type { ClusterSnapshot } from './snapshot.js';

export interface Draft {
  plan: Plan;
  planner: PlanDependencies;
  /** The key that its secret digests were made with. */
  key?: DigestKey;
}

interface DraftRequest {
  scene: ClusterSnapshot;
  app: App;
  look: Look;
  neighbours: Ownership;
  /** What the apps that go first change. */
  earlier: PlannedChange[];
  deep?: boolean;
  terse?: boolean;
}

type Footing = ReturnType<typeof itemsOf> & { discovery: Discovery; key?: DigestKey };

function isUntouched({ items, errors }: Footing, { inventory: { members }, seen }: Look): boolean {
  const isStill = ({ key, digest }: Item): boolean => {
    const member = members.get(key);
    return member?.digest === digest && matchesFingerprint(member, seen.get(key));
  };
  return errors.length === 0 && items.length === members.size && items.every(isStill);
}

/** The app's items, by the kinds and the key that the cluster has now. */
async function footingOf({ scene, app, look, earlier, deep }: DraftRequest): Promise<Footing> {
  const { link } = scene;
  const resources = app.resources.map(({ resource }) => resource);
  const incoming = [...earlier.flatMap(({ item }) => item?.resource ?? []), ...resources];
  const locatorBy = (discovery: Discovery): Locator => createLocator(discovery, incoming, link.namespaceOf(app));
  const footing = (discovery: Discovery, key: DigestKey | undefined): Footing => ({
    ...itemsOf(app, link.place, locatorBy(discovery), key?.bytes),
    discovery,
    key,
  });
  const needsKey = needsDigestKey(app);

  // An app with no input key is planned on every pass. To find that nothing has moved, earlier answers will do.
  const { lastDiscovery, lastKey } = link;
  if (app.inputKey === undefined && !deep && !app.absent?.length && lastDiscovery && (!needsKey || lastKey?.stored)) {
    const guess = footing(lastDiscovery, needsKey ? lastKey : undefined);
    if (isUntouched(guess, look)) return guess;
  }

  let [discovery, key] = await Promise.all([scene.discovery(), needsKey ? scene.key() : undefined]);
  // An operator that this app waited for may have brought its own CRDs.
  if (app.after.length > 0 && !resources.every(locatorBy(discovery).knows))
    discovery = await scene.own.discover({ fresh: true });
  [link.lastDiscovery, link.lastKey] = [discovery, key ?? link.lastKey];
  return footing(discovery, key);
}

/** Gathers what the planner needs and calls it. Dry runs and real runs both come through here. */
export async function draft(request: DraftRequest): Promise<Draft> {
  const { scene, app, look, neighbours, earlier, deep, terse } = request;
  const { client: previewer, ledger } = await scene.vantage(app);
  const { place } = scene.link;
  const { inventory, seen, holds } = look;
  const distrusted = !!deep || inventory.record?.rulesKey !== rulesKeyOf(app);
  const { discovery, key, items, ...found } = await footingOf(request);
  const previewState = (): Promise<void> => scene.previewState(app.name, !!inventory.head, key);
  // A first sync will want it, and the server takes its time to say that the state namespace is missing.
  if (!inventory.head && items.length > 0) previewState().catch(() => {});
  const planner = { previewer, discovery, ownership: neighbours, allocations: ledger };
  const plan = await planApp(
    {
      app,
      items,
      ...found,
      inventory,
      observed: seen,
      holds,
      location: place,
      pending: earlier,
      keyed: !!key?.stored,
      deep: distrusted,
      terse,
    },
    planner,
  );

  if (plan.changes.length > 0) {
    await previewState().catch((error: unknown) => {
      if (!concernsObject(error)) throw error;
      plan.errors.push(problemOf(error));
    });
  }
  return { plan, planner, key };
}
