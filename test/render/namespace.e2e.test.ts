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
