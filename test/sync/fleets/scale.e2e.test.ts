import { expect, test, vi } from 'vitest';
import { openCatalog } from '../../../src/sync/catalog.js';
import { runPass } from '../../../src/sync/pass.js';
import { inProcess } from '../../actions/in-process.js';
import { configMap, faultProxy } from '../../support/index.js';
import { createFleet } from './fleet.js';

const sync = async (session, options = {}) =>
  runPass(session, await openCatalog(session), { dryRun: false, ...options });

test('a fleet behind a server that sheds load syncs whole, within the bounds, and shares what is equal', async () => {
  const site = await createFleet(8, 25);
  let [inFlight, most] = [0, 0];
  const proxy = await faultProxy(site.cluster, async () => {
    most = Math.max(most, ++inFlight);
    await new Promise((resolve) => setTimeout(resolve, 20));
    inFlight--;
    return proxy.requests.length % 40 === 0 ? { status: 429, headers: { 'retry-after': '0' } } : undefined;
  });
  site.reach(site.names, proxy);

  await inProcess(site).act(async (session) => {
    const rendered = vi.spyOn(session, 'render');
    const { ok, apps } = await sync(session);
    expect([ok, apps.filter(({ changes }) => changes[0]?.applied).length]).toEqual([true, 200]);
    expect(apps.slice(0, 8).map(({ cluster }) => cluster)).toEqual(site.names);
    expect(new Set(await Promise.all(rendered.mock.results.map(({ value }) => value))).size).toBe(25);
    const connections = await Promise.all(site.names.map((name) => session.connection(name)));
    expect(
      connections.flatMap(({ store }) => store.known('a0') ?? []),
      'inventories still held',
    ).toEqual([]);
  });
  // The bound for the process, and discovery, which is not queued.
  expect(most).toBeLessThanOrEqual(128 + 2 * 8);

  site.commit({ 'apps/a3/map.yaml': configMap('a3', { key: 'new' }) });
  proxy.hook = undefined;
  proxy.requests.length = 0;
  expect((await inProcess(site).act(sync)).ok).toBe(true);
  const paths = proxy.requests.map(({ path }) => path);
  expect(new Set(paths.flatMap((path) => /configmaps\/(a\d+)/.exec(path)?.[1] ?? []))).toEqual(new Set(['a3']));
  expect(
    paths.filter((path) => path.startsWith('/api/v1/configmaps')),
    'lists of the whole server',
  ).toEqual([]);
});

test('more silent clusters than there are places hold up no other', async () => {
  const site = await createFleet(70, 1, { namespaces: 1 });
  const proxy = await faultProxy(site.cluster, () => 'hang');
  const [alive, ...silent] = site.names;
  site.reach(silent, proxy);
  site.configure({ app_sets: { all: { clusters: [...silent, alive] } } });
  const stop = new AbortController();
  const { apps } = await inProcess(site).act((session) => {
    const onApp = ({ cluster }) => {
      if (cluster !== alive) return;
      stop.abort();
      session.close();
    };
    return sync(session, { onApp, signal: stop.signal });
  });
  expect(apps.filter(({ ok }) => ok).map(({ cluster }) => cluster)).toEqual([alive]);
});
