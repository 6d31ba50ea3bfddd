import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, createSite } from '../support/index.js';

test('two apps create one namespace, keep their labels on it, and never delete it', async () => {
  const site = await createSite({ files: { 'app/a.yaml': configMap('a'), 'other/b.yaml': configMap('b') } });
  const namespace = `${site.name}-new`;
  const apps = (labels: object) => ({
    apps: {
      shop: { namespace, create_namespace: { labels } },
      other: { path: 'other', namespace, create_namespace: true },
    },
  });
  const labels = async () => (await site.cluster.get('Namespace', namespace)).metadata.labels;
  site.configure(apps({ team: 'shop' }));
  await site.converge();
  expect(await labels()).toEqual({ team: 'shop', 'kubernetes.io/metadata.name': namespace });

  site.configure(apps({ team: 'sales' }));
  await site.report();
  expect(await labels()).toMatchObject({ team: 'sales' });

  site.configure({ apps: { shop: undefined } });
  await site.report(['uninstall', 'shop']);
  const left = await site.cluster.get('Namespace', namespace);
  expect([left.metadata.deletionTimestamp, left.metadata.labels.team]).toEqual([undefined, undefined]);
});

const namespaceNamed = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
const creators = ({ apps }) =>
  apps.filter(({ changes }) => changes.some(({ action, kind }) => `${action} ${kind}` === 'create Namespace')).length;

test('a saved plan holds when the first of two apps has created their namespace', async () => {
  const site = await createSite({ files: { 'app/a.yaml': configMap('a'), 'other/b.yaml': configMap('b') } });
  const asks = { namespace: `${site.name}-new`, create_namespace: true };
  site.configure({ apps: { shop: asks, other: { ...asks, path: 'other', depends_on: ['shop'] } } });
  const plan = join(site.dir, 'plan.json');
  const preview = await site.report(['--dry-run', 'sync', '--save-plan', plan]);
  const real = await site.report(['sync', '--plan', plan]);
  expect(real.actions).toEqual(preview.actions);
  expect(creators(real)).toBe(2);
  expect((await site.report(['--dry-run', 'sync', '--deep'])).actions).toEqual([]);
});

test.each([
  ['after', { other: { depends_on: ['shop'] } }],
  ['before', { shop: { depends_on: ['other'] } }],
])('an app that asks for a namespace %s the app that declares it is synced as previewed', async (_, order) => {
  const site = await createSite({ files: { 'other/b.yaml': configMap('b') } });
  const namespace = `${site.name}-new`;
  site.commit({ 'app/namespace.yaml': namespaceNamed(namespace) });
  site.configure({
    apps: { shop: { ...order.shop }, other: { path: 'other', namespace, create_namespace: true, ...order.other } },
  });
  expect(creators((await site.converge()).real)).toBe(2);
  expect((await site.cluster.get('Namespace', namespace)).metadata.annotations['trueup.dev/app']).toBe('shop');
});

test("a declared state namespace is a create, though another app's lock makes it first", async () => {
  const site = await createSite({ files: { 'other/b.yaml': configMap('b') } });
  const state = site.stateNamespace;
  site.commit({ 'app/namespace.yaml': namespaceNamed(state) });
  site.configure({ apps: { shop: { depends_on: ['other'] }, other: { path: 'other' } } });
  expect((await site.converge()).real.actions).toEqual(['create ConfigMap default/b', `create Namespace ${state}`]);
});
