import { createStore } from '../../../src/daemon/memory-store.js';
import { silentLogger } from '../../../src/log/logger.js';

/** The daemon's own store, filled by hand for states and sizes that a test cannot wait for. */
export function storeOf(apps, details = {}, info = {}) {
  const clusters = ['prod', 'staging'].map((name) => ({ name, leading: true }));
  const store = createStore(
    { instance: 'default', dryRun: false, shard: { id: 0, count: 1 }, clusters, errors: [], ...info },
    { members: async () => [], history: async () => [], awaitingFirstSync: () => [], ...details },
    silentLogger,
  );
  const put = (app, from = {}) => store.record(app, { led: true, source: 'main', ...from });
  for (const app of apps) put(app);
  return Object.assign(store, { put });
}
