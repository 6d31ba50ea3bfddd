import { describe, expect, test } from 'vitest';
import { VERSION } from '../../src/model/version.js';
import { configMap, connectTo, deployment, rule, unique, writes } from '../support/index.js';
import { CONFIG_MAPS, collect, setUp, times } from './fixtures.js';

const DEPLOYMENTS = { group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments', namespaced: true };
const ROLES = { group: 'rbac.authorization.k8s.io', version: 'v1', kind: 'Role', plural: 'roles', namespaced: true };

describe('writes', () => {
  test('an apply takes fields from other managers, under our manager and User-Agent', async () => {
    const { cluster, client, login, namespace, apply } = await setUp();
    await cluster.apply(configMap('a', { key: 'theirs' }), { namespace, manager: 'rival' });
    const { object } = await client.send(apply('a', { key: 'ours' }));
    expect(object.data).toEqual({ key: 'ours' });
    expect(object.metadata.managedFields.map(({ manager }) => manager)).toEqual(['trueup']);
    expect(login.events().map(({ userAgent }) => userAgent)).toEqual([`trueup/${VERSION} (test)`]);
  });

  test('the dry run of every verb changes nothing, and the real one does', async () => {
    const { cluster, client, login, namespace, target, apply } = await setUp();
    const { uid } = (await cluster.apply(configMap('a'), { namespace })).metadata;
    const all = [
      apply('a', { key: '1' }),
      { verb: 'create', target: target('b'), body: configMap('b') },
      { verb: 'update', target: target('a'), body: configMap('a', { key: '2' }) },
      { verb: 'merge-patch', target: target('a'), body: { data: { key: '3' } } },
      { verb: 'json-patch', target: target('a'), body: [{ op: 'replace', path: '/data/key', value: '4' }] },
      { verb: 'delete', target: target('a'), uid, propagation: 'Background' },
    ];
    const before = await cluster.list('ConfigMap', namespace);
    for (const write of all) await client.dryRun(write);
    expect(await cluster.list('ConfigMap', namespace)).toEqual(before);
    expect(writes(login.events())).toEqual([]);

    const seen = [];
    for (const write of all) seen.push((await client.send(write)).object.data?.key);
    expect(seen).toEqual(['1', 'value', '2', '3', '4', undefined]);
    expect(await client.get(target('a'))).toBeUndefined();
  });

  test('a delete spares an object that has changed or been replaced', async () => {
    const { client, target, apply } = await setUp();
    const { uid, resourceVersion } = (await client.send(apply('a'))).object.metadata;
    await client.send(apply('a', { key: 'newer' }));
    for (const precondition of [{ uid, resourceVersion }, { uid: 'another' }]) {
      const write = { verb: 'delete', target: target('a'), propagation: 'Background', ...precondition };
      await expect(client.send(write)).rejects.toMatchObject({ status: 409 });
    }
  });

  test('an unknown field is refused at once, though the server calls it a 500', async () => {
    const { client, login, target } = await setUp();
    const body = { ...configMap('a'), dta: {} };
    await expect(client.send({ verb: 'apply', target: target('a'), body })).rejects.toMatchObject({ status: 500 });
    await expect(client.send({ verb: 'create', target: target('a'), body })).rejects.toThrow('unknown field "dta"');
    expect(login.events()).toHaveLength(2);
  });

  test("the server's causes and warnings come through", async () => {
    const { client, namespace } = await setUp();
    const target = { type: DEPLOYMENTS, namespace, name: 'web' };
    await expect(
      client.dryRun({ verb: 'apply', target, body: deployment('web', { replicas: -1 }) }),
    ).rejects.toMatchObject({
      status: 422,
      reason: 'Invalid',
      causes: [{ field: 'spec.replicas' }],
    });
    const env = ['A', 'A', 'B', 'B'].map((name) => ({ name, value: '' }));
    const { warnings } = await client.dryRun({
      verb: 'create',
      target,
      body: deployment('web', { container: { env } }),
    });
    expect(warnings).toEqual([expect.stringContaining('definition of "A", which'), expect.stringContaining('"B"')]);
  });

  test('odd names reach their own object, and impossible ones reach none', async () => {
    const { client, login, namespace, target, apply } = await setUp();
    const name = 'a:b?c#d é+';
    const body = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name } };
    await client.send({ verb: 'apply', target: { type: ROLES, namespace, name }, body });
    expect((await client.get({ type: ROLES, namespace, name })).metadata.name).toBe(name);

    for (const bad of ['', '..', 'web/status', 'a%2Fb', '\ud800']) {
      expect(await client.get(target(bad))).toBeUndefined();
      await expect(client.send(apply(bad))).rejects.toThrow('is not a valid name');
      await expect(client.send({ verb: 'delete', target: target(bad), uid: 'x' })).rejects.toThrow('not a valid name');
    }
    await expect(client.send({ ...apply('a'), target: { ...target('a'), namespace: '' } })).rejects.toThrow(
      'namespace',
    );
    expect(login.events()).toHaveLength(2);
  });
});

describe('lists', () => {
  test('a long list comes in compressed pages, and gives each object once though its token expires', async () => {
    const { client, proxy, namespace, cluster } = await setUp({ proxied: true });
    const path = await cluster.path('ConfigMap', '', namespace);
    await Promise.all(times(510, (i) => cluster.request('POST', path, configMap(`c${i}`))));
    let expiries = 1;
    proxy.hook = (request) => (request.path.includes('continue=') && expiries-- > 0 ? { status: 410 } : undefined);

    const pages = await collect(client.listMetadata(CONFIG_MAPS, { namespace, pageSize: 500 }));
    const names = pages.flatMap(({ items }) => items.map(({ name }) => name));
    expect(names.sort()).toEqual(times(510, (i) => `c${i}`).sort());
    expect(new Set(pages.map(({ resourceVersion }) => resourceVersion)).size).toBe(1);
    expect(proxy.requests.map(({ headers }) => headers['accept-encoding'])).toEqual(times(4, () => 'gzip'));
  });

  test('whole items have their kind, selectors narrow, and an empty list is empty', async () => {
    const { client, cluster, namespace } = await setUp();
    const label = unique();
    await cluster.apply(configMap('in', {}, { namespace, labels: { [label]: 'a' } }));
    await cluster.apply(configMap('out', {}, { namespace }));
    const [{ items }] = await collect(client.list(CONFIG_MAPS, { labelSelector: `${label} in (a, b)` }));
    expect(items).toMatchObject([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'in' } }]);
    const none = await collect(client.listMetadata(CONFIG_MAPS, { namespace, fieldSelector: 'metadata.name=no' }));
    expect(none).toMatchObject([{ items: [] }]);
  });
});

describe('views', () => {
  test("a view's user and agent do not leak into the client that it came from", async () => {
    const { client, login, target } = await setUp();
    const view = client.view({ as: 'nobody', agent: 'leader-election' }).view({ urgent: true });
    await expect(view.get(target('a'))).rejects.toMatchObject({ code: 'forbidden' });
    await client.get(target('a'));
    expect(login.events().map((event) => [event.impersonatedUser?.username, event.userAgent])).toEqual([
      ['nobody', `trueup/${VERSION} (leader-election)`],
      [undefined, `trueup/${VERSION} (test)`],
    ]);
  });

  test('`can` tells what RBAC allows', async () => {
    const { cluster, namespace, target } = await setUp();
    const user = await cluster.user({ namespaces: { [namespace]: [rule(['list'], ['configmaps'])] } });
    const client = await connectTo(user.kubeconfig);
    expect(await client.can('list', target(''))).toBe(true);
    expect(await client.can('delete', target('a'))).toBe(false);
    expect(await client.can('list', { ...target(''), namespace: '' })).toBe(false);
  });
});
