import { expect, test } from 'vitest';
import { Traffic } from '../../src/cluster/traffic.js';
import { connectTo, eventually } from '../support/index.js';
import { setUp, times } from './fixtures.js';

test('a request that waits for its turn uses up none of its timeout', async () => {
  const traffic = new Traffic(1);
  const { client, proxy } = await setUp({ proxied: true, traffic });
  let free;
  traffic.run('another', false, () => new Promise((resolve) => (free = resolve)));
  const version = client.view({ timeoutMs: 2000 }).serverVersion();
  await new Promise((resolve) => setTimeout(resolve, 2100));
  expect(proxy.requests).toEqual([]);
  free();
  expect(await version).toMatch(/^v1\./);
});

test('a request with no patience of its own outlasts a long run of 429s', async () => {
  const { client, proxy } = await setUp({ proxied: true, timing: { backoffMs: 0 } });
  proxy.hook = () => (proxy.requests.length <= 30 ? { status: 429 } : undefined);
  expect(await client.serverVersion()).toMatch(/^v1\./);
});

test('an idle connection is closed, and the next request opens another', async () => {
  const { client, proxy } = await setUp({ proxied: true, timing: { idleMs: 0, pingMs: 50 } });
  await eventually(async () => {
    await new Promise((resolve) => setTimeout(resolve, 200));
    return (await client.serverVersion()) && proxy.connections > 1;
  });
  expect(proxy.connections).toBeGreaterThan(1);
});

test('clusters that serve the same kinds share one discovery', async () => {
  const { login } = await setUp();
  const discoveries = new Map();
  const clients = await Promise.all(times(2, () => connectTo(login.kubeconfig, { discoveries })));
  // Other tests add kinds to this server meanwhile.
  await eventually(
    async () => new Set(await Promise.all(clients.map((each) => each.discover({ fresh: true })))).size === 1,
  );
  expect(discoveries.size).toBeGreaterThan(0);
});
