import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { CONFIG_MAPS } from '../../src/cluster/built-in.js';
import { createWatchCache } from '../../src/cluster/watch-cache.js';
import { silentLogger as log } from '../../src/log/logger.js';
import { openSession } from '../../src/sync/session.js';
import {
  configMap,
  connectTo,
  defer,
  eventually,
  eventuallyPasses,
  faultProxy,
  rule,
  sharedCluster,
  tempDir,
} from '../support/index.js';

async function watching(kubeconfig: string, patience = {}, more = {}) {
  const client = await connectTo(kubeconfig);
  const reader = { ...client, watch: (type, options) => client.watch(type, { ...options, ...patience }) };
  const moves = [];
  const cache = createWatchCache(reader, {
    keep: (_type, { resourceVersion }) => ({ resourceVersion }),
    onChange: ({ object, before, after }) =>
      moves.push(`${object.name} ${before ? (after ? 'changed' : 'went') : 'came'}`),
    log,
    ...more,
  });
  defer(cache.close);
  return { cache, moves };
}

it('tells what came, changed and went while a watch was cut off', async () => {
  const cluster = sharedCluster();
  const [namespace, proxy] = await Promise.all([cluster.createNamespace(), faultProxy(cluster)]);
  for (const name of ['a', 'b', 'still']) await cluster.apply(configMap(name), { namespace });
  const { cache, moves } = await watching(proxy.kubeconfigFor(cluster.superuser()));
  await Promise.all([cache.read(CONFIG_MAPS, { namespace }), cache.read(CONFIG_MAPS, { namespace })]);
  await eventually(() => proxy.requests.some(({ watch }) => watch));
  await cache.read(CONFIG_MAPS, { namespace });
  expect(proxy.requests.map(({ watch }) => watch)).toEqual([false, true]);

  proxy.hook = () => ({ status: 403 });
  proxy.dropConnections();
  await eventually(() => cache.count().down === 1);
  await cluster.apply(configMap('a', { key: 'new' }), { namespace });
  await cluster.delete('ConfigMap', 'b', namespace);
  await cluster.apply(configMap('c'), { namespace });
  await expect(cache.read(CONFIG_MAPS, { namespace })).rejects.toMatchObject({ status: 403 });
  proxy.hook = undefined;
  await eventually(() => moves.length === 3);
  expect(moves).toEqual(['a changed', 'b went', 'c came']);
});

it('lists for each answer where it may not watch, and does not ask again for a list that is forbidden', async () => {
  const cluster = sharedCluster();
  const namespace = await cluster.createNamespace();
  const login = await cluster.user({ namespaces: { [namespace]: [rule(['list'], ['configmaps'])] } });
  const { cache } = await watching(login.kubeconfig);
  for (const _ of [1, 2]) await expect(cache.read(CONFIG_MAPS, {})).rejects.toMatchObject({ status: 403 });
  expect(login.events()).toHaveLength(1);

  const untilRefused = async () => {
    await cache.read(CONFIG_MAPS, { namespace });
    await eventually(() => cache.count().down === 1);
  };
  await untilRefused();
  await cluster.apply(configMap('a'), { namespace });
  // The cache also lists unasked, and such a list may have begun before the write.
  await untilRefused();
  expect([...(await cache.read(CONFIG_MAPS, { namespace })).keys()]).toEqual([`${namespace}/a`]);
});

it('picks up what a watch that fell silent did not deliver', async () => {
  const cluster = sharedCluster();
  const [namespace, proxy] = await Promise.all([cluster.createNamespace(), faultProxy(cluster)]);
  const { cache, moves } = await watching(proxy.kubeconfigFor(cluster.superuser()), { silenceMs: 1000 });
  await cache.read(CONFIG_MAPS, { namespace });
  await cluster.apply(configMap('heard'), { namespace });
  await eventually(() => moves.length === 1);
  proxy.silenceWatches();
  await cluster.apply(configMap('missed'), { namespace });
  await eventually(() => moves.includes('missed came'));
  // It was found by a list, which the next watch follows.
  await eventually(() => proxy.requests.filter(({ watch }) => watch).length > 1);
});

it('checks itself against a list now and then, however well the watch seems to be', async () => {
  const cluster = sharedCluster();
  const [namespace, proxy] = await Promise.all([cluster.createNamespace(), faultProxy(cluster)]);
  proxy.hook = ({ watch }) => (watch ? 'hang' : undefined);
  const { cache, moves } = await watching(proxy.kubeconfigFor(cluster.superuser()), {}, { relistMs: 200 });
  await cache.read(CONFIG_MAPS, { namespace });
  await cluster.apply(configMap('missed'), { namespace });
  await eventually(() => moves.includes('missed came'), { timeoutMs: 50_000 });
});

it('leaves no watch behind on a token that git has replaced', async () => {
  const cluster = sharedCluster();
  const namespace = await cluster.createNamespace();
  await cluster.apply(configMap('a'), { namespace });
  const settings = { instance: 'default', clusters: new Map(), cacheDir: tempDir() };
  const session = openSession({ settings, log, command: 'test' });
  defer(() => session.close());
  const clientWith = ({ token }) => {
    const direct = { server: cluster.server, ca: readFileSync(cluster.info.caFile, 'utf8'), token };
    session.describeClusters([{ name: 'lab', stateNamespace: namespace, direct }]);
    return session.client('lab');
  };
  const cache = createWatchCache(await clientWith(cluster.superuser()), {
    keep: (_type, all) => all,
    onChange() {},
    log,
  });
  defer(cache.close);
  await cache.read(CONFIG_MAPS, { namespace });
  await clientWith(cluster.superuser());
  await eventuallyPasses(() => expect(cache.count()).toEqual({ up: 0, down: 0 }));
});
