import { describe, expect, test } from 'vitest';
import { crd, defer, eventually, unique } from '../support/index.js';
import { setUp } from './fixtures.js';

test('discovery takes two requests, which views and concurrent callers share', async () => {
  const { client, login } = await setUp();
  await Promise.all([client.discover(), client.view({ as: 'nobody' }).discover(), client.discover({ fresh: true })]);
  await client.discover();
  expect(login.events()).toHaveLength(2);
});

test('a fresh answer is never one that was already on its way, and a failure is not remembered', async () => {
  const { client, cluster, proxy } = await setUp({ proxied: true });
  proxy.hook = () => ({ status: 403 });
  await expect(client.discover()).rejects.toMatchObject({ status: 403 });
  await eventually(() => proxy.requests.length === 2);

  const group = `${unique()}.example.com`;
  const fresh = [];
  proxy.hook = () =>
    void (fresh.length || fresh.push(client.discover({ fresh: true }), client.discover({ fresh: true })));
  expect((await client.discover()).preferred(group, 'Widget')).toBeUndefined();
  await Promise.all(fresh);
  expect(proxy.requests).toHaveLength(6);

  await cluster.apply(crd(group));
  defer(() => cluster.delete('CustomResourceDefinition', `widgets.${group}`));
  expect((await client.discover({ fresh: true })).find(`${group}/v1`, 'Widget').plural).toBe('widgets');
});

describe.each(['aggregated', 'legacy'])('%s discovery', (style) => {
  async function discovering() {
    const setup = await setUp({ proxied: true });
    if (style === 'legacy')
      setup.proxy.hook = ({ headers }) => void Object.assign(headers, { accept: 'application/json' });
    return setup;
  }

  test("knows kinds, preferred versions and kubectl's spellings", async () => {
    const discovery = await (await discovering()).client.discover();
    const deployments = { group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments', namespaced: true };
    for (const spelling of ['deploy', 'Deployment', 'deployments.apps', 'deployment.v1.apps']) {
      expect(discovery.lookup(spelling)).toEqual(deployments);
    }
    expect(discovery.lookup('ingresses.networking').group).toBe('networking.k8s.io');
    expect(discovery.lookup('events').group).toBe('');
    expect(() => discovery.lookup('deploymnet')).toThrow('did you mean "deployment"');
    expect(() => discovery.lookup('depoy')).toThrow('did you mean "deploy"');
    expect(discovery.find('v1', 'Namespace').namespaced).toBe(false);
    expect(discovery.find('autoscaling/v1', 'Scale')).toBeUndefined();
    expect(discovery.preferred('autoscaling', 'HorizontalPodAutoscaler').version).toBe('v2');
  });

  test('calls a dead aggregated API unavailable, and one that never existed not', async () => {
    const { client, cluster, namespace } = await discovering();
    const group = `${unique()}.example.com`;
    const spec = {
      group,
      version: 'v1',
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service: { namespace, name: 'gone' },
    };
    await cluster.apply({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `v1.${group}` },
      spec,
    });
    defer(() => cluster.delete('APIService', `v1.${group}`));
    await eventually(async () => (await client.discover({ fresh: true })).unavailable(group));
    expect((await client.discover()).unavailable('never.example.com')).toBe(false);
  });
});
