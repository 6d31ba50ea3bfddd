import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { connectTo, crd, defer, eventually, unique } from '../support/index.js';
import { CONFIG_MAPS, collect, setUp, times } from './fixtures.js';

/** Resolves once the watch is open. `ended` gives the error, if any. */
async function follow(client, namespace, options = {}) {
  const controller = new AbortController();
  const [{ resourceVersion }] = await collect(client.listMetadata(CONFIG_MAPS, { namespace }));
  const events = [];
  let ended;
  await new Promise((onOpen) => {
    ended = (async () => {
      const watch = client.watch(CONFIG_MAPS, {
        namespace,
        resourceVersion,
        signal: controller.signal,
        onOpen,
        ...options,
      });
      for await (const event of watch) if (event.type !== 'BOOKMARK') events.push(event);
    })().catch((error) => error);
  });
  return { events, ended, stop: () => controller.abort() };
}

describe.each([
  ['HTTP/2', true],
  ['HTTP/1.1', false],
])('over %s', (_, http2) => {
  test('a watch gives whole events until its signal, and takes no place in the queue', async () => {
    const { client, cluster, namespace, apply } = await setUp({ proxied: true, http2, concurrency: 1 });
    const [whole, metadata] = [
      await follow(client, namespace),
      await follow(client, namespace, { metadataOnly: true }),
    ];
    const long = '€😀'.repeat(30_000);
    await client.send(apply('a', { long }));
    await cluster.delete('ConfigMap', 'a', namespace);
    await eventually(() => whole.events.length + metadata.events.length === 4);
    expect(whole.events).toMatchObject([{ type: 'ADDED', object: { data: { long } } }, { type: 'DELETED' }]);
    expect(Object.keys(metadata.events[0].object)).not.toContain('data');
    whole.stop();
    expect(await whole.ended).toBeUndefined();
  });

  test('a broken connection is an error, and a watch that falls silent just ends', async () => {
    const { client, proxy, namespace } = await setUp({ proxied: true, http2 });
    expect(await (await follow(client, namespace, { silenceMs: 50 })).ended).toBeUndefined();
    const { ended } = await follow(client, namespace);
    proxy.dropConnections();
    expect(await ended).toMatchObject({ code: 'unreachable' });
  });
});

test('a version that the server has forgotten is a 410', async () => {
  const { client, cluster } = await setUp();
  // The server's memory of a kind starts when the kind does.
  const group = `${unique()}.example.com`;
  await cluster.apply(crd(group));
  defer(() => cluster.delete('CustomResourceDefinition', `widgets.${group}`));
  await cluster.list(`Widget.${group}`);
  const type = { group, version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };
  const watch = client.watch(type, { resourceVersion: '1', signal: new AbortController().signal });
  await expect(collect(watch)).rejects.toMatchObject({ status: 410 });
});

test('pings spare a quiet connection, also in a process that has nothing else to wake it', async () => {
  const { client, namespace } = await setUp({ timing: { pingMs: 700 } });
  expect(await (await follow(client, namespace, { silenceMs: 5000 })).ended).toBeUndefined();
});

test('more watches than one connection carries starve no request', async () => {
  const { client, namespace, apply } = await setUp();
  const watches = await Promise.all(times(120, () => follow(client, namespace)));
  await client.send(apply('a'));
  await eventually(() => watches.every(({ events }) => events.length === 1));
  await client.close();
  expect((await watches[0].ended).code).toBe('unreachable');
});

test('a ping finds a connection that died without a word', async () => {
  const { cluster, login, namespace } = await setUp();
  const sockets = [];
  const relay = createServer((near) => {
    const far = connect(Number(new URL(cluster.server).port), '127.0.0.1');
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  defer(() => [relay.close(), ...sockets.map((socket) => socket.destroy())]);
  const server = `https://127.0.0.1:${relay.address().port}`;
  const kubeconfig = cluster.writeKubeconfig({ cluster: { server }, user: { token: login.token } });
  const client = await connectTo(kubeconfig, { timing: { pingMs: 700 } });

  const { ended } = await follow(client, namespace);
  for (const socket of sockets) socket.unpipe();
  expect((await ended).message).toContain('fell silent');
  expect(await client.serverVersion()).toMatch(/^v1\./);
});
