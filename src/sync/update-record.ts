import { type AppRecord, writeInventory } from '../reconcile/index.js';
import type { ClusterSnapshot } from './snapshot.js';

const WRITE_ATTEMPTS = 5;

/** Changes a record without the lock, and gives what it wrote. If a sync holds the lock, that sync's result will stand. */
export async function updateRecord(
  { connection: { store }, stateClient }: ClusterSnapshot,
  app: string,
  change: (record: AppRecord | undefined) => AppRecord | undefined,
): Promise<AppRecord | undefined> {
  for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
    const configMap = await store.fetch(app);
    const record = configMap?.lock === undefined ? change(configMap?.record) : undefined;
    if (!record || (await writeInventory(stateClient, store, configMap, { record }))) return record;
  }
  return undefined;
}
