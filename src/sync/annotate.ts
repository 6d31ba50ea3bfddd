import { hasStatus, type Target } from '../cluster/types.js';
import type { AppSource } from '../model/app.js';
import type { AppOutcome, Outcome } from '../model/outcome.js';
import { type Problem, problemOf, TrueupError } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import { concernsObject, planMarking, takeLock } from '../reconcile/index.js';
import { concluded, restated } from './bookkeeping.js';
import type { Catalog } from './catalog.js';
import { inventoryOf } from './look.js';
import { OwnershipIndex } from './neighbourhood.js';
import { appOutcome, outcomeOf } from './outcome.js';
import type { Session } from './session.js';
import { ClusterSnapshot } from './snapshot.js';

interface AnnotateOptions {
  dryRun: boolean;
  takeOver?: string[];
}

const ATTEMPTS = 6;

/** Hands a live object to an app, with one request that touches only its metadata. `kind` takes kubectl's spellings. */
export async function annotate(
  session: Session,
  catalog: Catalog,
  source: AppSource,
  object: { kind: string; name: string; namespace?: string },
  options: AnnotateOptions,
): Promise<Outcome> {
  const link = await session.connection(source.cluster);
  const type = (await link.client.discover()).lookup(object.kind);
  await link.store.freshHead(source.name);
  const namespace = type.namespaced ? (object.namespace ?? link.namespaceOf(source)) : '';
  const target = { type, namespace, name: object.name };
  const app = {
    ...source,
    policy: { ...source.policy, takeOver: [...source.policy.takeOver, ...(options.takeOver ?? [])] },
  };
  for (let attempt = 1; ; attempt++) {
    try {
      const scene = new ClusterSnapshot(link, await link.state(true), link.client);
      return outcomeOf(options.dryRun, [
        appOutcome(app, await mark({ session, catalog, scene, app, target }, options.dryRun)),
      ]);
    } catch (error) {
      const raced = hasStatus(error, 409) || (error instanceof TrueupError && error.code === 'moved');
      if (raced && attempt < ATTEMPTS) continue;
      const problem = problemOf(error);
      const message = concernsObject(error)
        ? `${describe({ ...target, kind: type.kind })}: ${problem.message}`
        : problem.message;
      return outcomeOf(options.dryRun, [appOutcome(app, { errors: [{ ...problem, message }] })]);
    }
  }
}

interface Marking {
  session: Session;
  catalog: Catalog;
  scene: ClusterSnapshot;
  app: AppSource;
  target: Target;
}

async function mark(marking: Marking, dryRun: boolean): Promise<Partial<AppOutcome>> {
  const { session, catalog, scene, app, target } = marking;
  const { client } = await scene.vantage(app);
  const neighbourhood = new OwnershipIndex(session, scene, catalog);
  const inventory = await inventoryOf(session, catalog, scene.state, app);
  const { member, write, change } = await planMarking(
    { app, inventory, location: scene.link.place },
    { previewer: client, ownership: neighbourhood.around(app, new Map()) },
    target,
  );

  const loaded = await catalog.load(app);
  const { revision } = loaded;
  const declared = (await neighbourhood.keysWantedBy(loaded)).has(keyOf(member));
  const doubt = loaded.errors.length > 0 ? 'The app does not render, so git may not declare' : 'Git does not declare';
  const warnings: Problem[] = declared
    ? []
    : [{ code: 'undeclared', message: `${doubt} ${describe(member)}: once it is annotated, a sync may prune it` }];
  if (!write) return { revision, warnings, unchanged: 1 };
  await scene.previewState(app.name, !!inventory.head, undefined);
  if (dryRun) return { revision, warnings, state: 'out-of-sync', changes: [change] };

  const members = [...new Map([...inventory.members, [keyOf(member), member]]).values()];
  const lock = await takeLock({
    client: scene.own,
    store: scene.link.store,
    app: app.name,
    base: inventory.head,
    intent: (record) => ({ record: { ...restated(app, record), settled: undefined }, members }),
    command: session.command,
    timeoutMs: app.policy.timeoutMs,
  });
  if (!lock) throw new TrueupError('moved', 'other syncs keep changing the app. Try again');
  const changes = [{ ...change, applied: true }];
  try {
    await client.view({ fence: lock.fence }).send(write);
  } catch (error) {
    await lock.release(lock.record, [...inventory.members.values()]);
    throw error;
  }
  const { record } = lock;
  await lock.release({
    ...record,
    history: concluded(record, { revision, state: 'synced', errors: [], changes, command: session.command }).history,
  });
  return { revision, warnings, changes };
}
