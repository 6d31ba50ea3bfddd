import { hasStatus, type Target } from '../cluster/types.js';
import type { AppSource } from '../model/app.js';
import type { AppOutcome, Outcome } from '../model/outcome.js';
import { type Problem, problemOf, TrueupError } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import { concernsObject, planMarking, takeLock } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { appOutcome, outcomeOf } from './outcome.js';
import { OwnershipIndex } from './ownership-index.js';
import { withDefinition, withSync } from './record.js';
import type { Session } from './session.js';
import { ClusterSnapshot } from './snapshot.js';
import { readAppInventory } from './stages/observe.js';
import { claimInventory } from './stages/ownership.js';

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
  const connection = await session.connection(source.cluster);
  const type = (await connection.client.discover()).lookup(object.kind);
  // `namespaceOf` reads the app's record.
  await connection.store.fetch(source.name);
  const namespace = type.namespaced ? (object.namespace ?? connection.namespaceOf(source)) : '';
  const target = { type, namespace, name: object.name };
  const app = {
    ...source,
    policy: { ...source.policy, takeOver: [...source.policy.takeOver, ...(options.takeOver ?? [])] },
  };
  for (let attempt = 1; ; attempt++) {
    try {
      const cluster = new ClusterSnapshot(connection, await connection.state(true), connection.client);
      return outcomeOf(options.dryRun, [
        appOutcome(
          app,
          await mark(app, target, cluster, catalog, { dryRun: options.dryRun, command: session.command }),
        ),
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

async function mark(
  app: AppSource,
  target: Target,
  cluster: ClusterSnapshot,
  catalog: Catalog,
  { dryRun, command }: { dryRun: boolean; command: string },
): Promise<Partial<AppOutcome>> {
  const { client } = await cluster.clientFor(app);
  const index = new OwnershipIndex(cluster, catalog);
  const inventory = await readAppInventory(app, cluster.state, catalog, cluster.fingerprints);
  const { entry, write, change } = await planMarking(
    { app, inventory, location: cluster.connection.location },
    { previewer: client, ownership: index.forApp(app, new Map()) },
    target,
  );

  const loaded = await catalog.load(app);
  await claimInventory(app, inventory, cluster, catalog);
  const { revision } = loaded;
  const declared = (await index.keysWantedBy(loaded)).has(keyOf(entry));
  const doubt = loaded.errors.length > 0 ? 'The app does not render, so git may not declare' : 'Git does not declare';
  const warnings: Problem[] = declared
    ? []
    : [{ code: 'undeclared', message: `${doubt} ${describe(entry)}: once it is annotated, a sync may prune it` }];
  if (!write) return { revision, warnings, unchanged: 1 };
  await cluster.previewStateWrites(app.name, !!inventory.configMap, undefined);
  if (dryRun) return { revision, warnings, state: 'out-of-sync', changes: [change] };

  const entries = [...new Map([...inventory.entries, [keyOf(entry), entry]]).values()];
  const lock = await takeLock({
    client: cluster.stateClient,
    store: cluster.connection.store,
    app: app.name,
    base: inventory.configMap,
    intent: (record) => ({ record: { ...withDefinition(record, app), settled: undefined }, entries }),
    command,
    timeoutMs: app.policy.timeoutMs,
  });
  if (!lock) throw new TrueupError('moved', 'other syncs keep changing the app. Try again');
  const changes = [{ ...change, applied: true }];
  try {
    await client.view({ fence: lock.fence }).send(write);
  } catch (error) {
    await lock.release(lock.record, [...inventory.entries.values()]);
    throw error;
  }
  const { record } = lock;
  await lock.release({
    ...record,
    history: withSync(record, { revision, state: 'synced', errors: [], changes }, command).history,
  });
  return { revision, warnings, changes };
}
