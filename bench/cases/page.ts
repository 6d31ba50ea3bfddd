import { createRequire } from 'node:module';
import { join } from 'node:path';
import { dashboardRoutes } from '../../src/daemon/dashboard/index.js';
import { admitByToken } from '../../src/daemon/http/guard.js';
import { startServer } from '../../src/daemon/http/server.js';
import { createInspector } from '../../src/daemon/inspect/index.js';
import { createStore } from '../../src/daemon/memory-store.js';
import type { AppStore } from '../../src/daemon/store.js';
import { silentLogger } from '../../src/log/logger.js';
import type { AppDefinition } from '../../src/model/app.js';
import { groupBy } from '../../src/model/memo.js';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { findProgram, pathFolders } from '../../src/sandbox/install.js';
import { appOutcome } from '../../src/sync/outcome.js';
import type { Case } from '../types.js';

const CLUSTERS = 500;
const APPS_A_CLUSTER = 100;
const SAMPLES = 5;
/** Each view's query, and what is on the screen once it is painted. */
const VIEWS: Record<string, [string, string]> = {
  'by cluster': ['', '.apps a'],
  'by team': ['by=team', '.apps a'],
  'by parent': ['by=parent', '.apps a'],
  filtered: ['q=app-42', '.apps a'],
  stages: ['view=stages', '.cell a'],
};

/** The daemon's own store, filled directly. Each app goes to five clusters first, and one in a hundred has failed. */
function storeOf(clusters: number): AppStore {
  const names = Array.from({ length: clusters }, (_, i) => `cluster-${i}`);
  const apps = names.flatMap((cluster, place) =>
    Array.from({ length: APPS_A_CLUSTER }, (_, i): AppDefinition => {
      const name = `app-${i}`;
      const after =
        place < 5 ? [] : names.slice(0, 5).map((first) => ({ name, cluster: first, needs: 'stage' as const }));
      const origin = { url: '', path: name, set: `set-${i % 10}` };
      return { name, cluster, after, origin, integration: 'manifests', source: 'main', policy: DEFAULT_POLICY };
    }),
  );
  // By cluster and then by name, as a catalog has them.
  const byCluster = new Map(
    [...groupBy(apps, ({ cluster }) => cluster)].map(([cluster, on]) => [
      cluster,
      new Map(on.map((app) => [app.name, app])),
    ]),
  );
  const teams = Object.fromEntries(Array.from({ length: 10 }, (_, i) => [`team-${i}`, [`app-*${i}`]]));
  const info = { instance: 'default', dryRun: false, shard: { id: 0, count: 1 }, errors: [], teams };
  const store = createStore(
    { ...info, clusters: names.map((name) => ({ name, leading: true })) },
    { definitions: () => apps, definition: ({ name, cluster }) => byCluster.get(cluster)?.get(name) },
    silentLogger,
  );
  for (const [i, app] of apps.entries()) {
    const errors = i % 101 === 0 ? [{ code: 'invalid', message: 'the server refuses it' }] : [];
    store.record(appOutcome(app, { revision: 'a'.repeat(40), health: 'healthy', errors }), { led: true });
  }
  return store;
}

export const page: Case = {
  summary: 'the first paint of the page, with 50,000 apps',
  async run(bench) {
    const executablePath = process.env.CHROMIUM ?? findProgram('chromium', pathFolders(process.env));
    if (!executablePath) throw new Error('put chromium on PATH, or set CHROMIUM');
    // It reads files beside its own, so it cannot be bundled.
    const { chromium }: typeof import('playwright-core') = createRequire(join(bench.root, 'package.json'))(
      'playwright-core',
    );
    const inspector = createInspector(() => {
      throw new Error('a list must not read a cluster');
    });
    const routes = dashboardRoutes(storeOf(bench.scaled(CLUSTERS)), inspector);
    const server = await startServer({
      host: '127.0.0.1',
      port: 0,
      routes,
      gate: admitByToken,
      log: silentLogger,
    });
    const browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
    try {
      for (let sample = 0; sample < SAMPLES; sample++) {
        for (const [row, [query, selector]] of Object.entries(VIEWS)) {
          const tab = await browser.newPage();
          await tab.goto(`${server.url}/?${query}`, { waitUntil: 'commit' });
          const painted = `new Promise((resolve) => {
            const look = () => document.querySelector('${selector}') ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
            requestAnimationFrame(look);
          })`;
          bench.record(row, { seconds: (await tab.evaluate<number>(painted)) / 1000 });
          await tab.close();
        }
      }
    } finally {
      await Promise.all([browser.close(), server.close()]);
    }
  },
  targets: (results) =>
    Object.keys(VIEWS).map((what) => ({ what, value: results.median(what), unit: ' s', atMost: 1 })),
};
