import type { App } from '../model/app.js';
import { problemOf } from '../model/problem.js';
import type { DigestKey } from '../reconcile/inventory/key.js';
import { concernsObject } from '../reconcile/plan/change.js';
import { itemsOf, needsDigestKey } from '../reconcile/plan/items.js';
import { createLocator } from '../reconcile/plan/locate.js';
import { planApp } from '../reconcile/plan/plan.js';
import type { Neighbours, Plan, PlannedChange } from '../reconcile/plan/types.js';
import { type Look, rulesKeyOf } from './look.js';
import type { Scene } from './scene.js';

export interface Draft {
  plan: Plan;
  /** The key that its secret digests were made with. */
  key?: DigestKey;
}

interface DraftRequest {
  scene: Scene;
  app: App;
  look: Look;
  neighbours: Neighbours;
  /** What the apps that go first change. */
  earlier: PlannedChange[];
  deep?: boolean;
  terse?: boolean;
}

/** Gathers what the planner needs and calls it. Dry runs and real runs both come through here. */
export async function draft({ scene, app, look, neighbours, earlier, deep, terse }: DraftRequest): Promise<Draft> {
  const { client: previewer, ledger } = await scene.vantage(app);
  const { place } = scene.link;
  const { inventory, seen, holds } = look;
  const resources = app.resources.map(({ resource }) => resource);
  const incoming = [...earlier.flatMap(({ item }) => item?.resource ?? []), ...resources];
  const namespace = scene.link.namespaceOf(app);

  let [discovery, key] = await Promise.all([scene.discovery(), needsDigestKey(app) ? scene.key() : undefined]);
  // An operator that this app waited for may have brought its own CRDs.
  if (app.after.length > 0 && !resources.every(createLocator(discovery, incoming, namespace).knows))
    discovery = await scene.own.discover({ fresh: true });
  const { items, ...found } = itemsOf(app, place, createLocator(discovery, incoming, namespace), key?.bytes);
  const distrusted = !!deep || inventory.record?.rulesKey !== rulesKeyOf(app);
  const previewState = (): Promise<void> => scene.previewState(app.name, !!inventory.head, key);
  // A first sync will want it, and the server takes its time to say that the state namespace is missing.
  if (!inventory.head && items.length > 0) previewState().catch(() => {});
  const plan = await planApp(
    {
      app,
      place,
      previewer,
      discovery,
      inventory,
      seen,
      holds,
      neighbours,
      ledger,
      items,
      earlier,
      keyed: !!key?.stored,
      deep: distrusted,
      terse,
    },
    found,
  );

  if (plan.changes.length > 0) {
    await previewState().catch((error: unknown) => {
      if (!concernsObject(error)) throw error;
      plan.errors.push(problemOf(error));
    });
  }
  return { plan, key };
}
