import { createStore } from '../../../src/daemon/memory-store.js';
import { silentLogger } from '../../../src/log/logger.js';

/** The daemon's own store, filled by hand for states and sizes that a test cannot wait for. */
export function storeOf(apps, details = {}, info = {}) {
  const clusters = ['prod', 'staging'].map((name) => ({ name, leading: true }));
  const store = createStore(
    { instance: 'default', dryRun: false, shard: { id: 0, count: 1 }, clusters, errors: [], ...info },
    details,
    silentLogger,
  );
  const put = (app, from = {}) => store.record(app, { led: true, source: 'main', ...from });
  for (const app of apps) put(app);
  return Object.assign(store, { put });
}

/** What a store knows of git, from these parts of apps' definitions. */
export function definitions(parts) {
  const all = parts.map((part) => ({ after: [], origin: {}, policy: {}, ...part }));
  return {
    definitions: () => all,
    definition: ({ name, cluster }) => all.find((app) => app.name === name && app.cluster === cluster),
  };
}
