import { describe, expect } from 'vitest';
import { configMap, crd, namespace, secret, service, widget } from '../../support/index.js';
import { autoscaler, binding, claim, env, object, withMetadata, workload } from './objects.js';
import { story } from './story.js';

const keep = configMap('keep');

describe('a commit is refused whole', () => {
  story('when an object is invalid', async (t) => {
    await t.given([keep, workload('Deployment'), configMap('retired')]);
    for (const [bad, words] of [
      [workload('Deployment', { container: env('MODE', 'MODE') }), 'duplicate entries for key'],
      [workload('Deployment', { serviceAccountName: 'runner' }), 'serviceAccountName'],
      [workload('CronJob', { container: { imagePullPolcy: 'Always' } }), 'imagePullPolcy'],
      [workload('StatefulSet', { replicas: '3' }), 'replicas'],
      [
        service('web', {
          ports: [
            { name: 'a', port: 80 },
            { name: 'b', port: 80 },
          ],
        }),
        /duplicate/i,
      ],
      [configMap('labelled', {}, { labels: { team: 'blue', shard: 7 } }), 'string'],
      [configMap('annotated', {}, { annotations: { enabled: true } }), 'string'],
      [configMap('numbers', { port: 8080 }), 'port'],
      [configMap('Upper_Case'), 'Upper_Case'],
      [configMap('lost', {}, { namespace: `${t.ns}-absent` }), `${t.ns}-absent`],
      [{ ...workload('Deployment'), apiVersion: 'extensions/v1beta1' }, 'extensions/v1beta1'],
    ]) {
      await t.rejects([configMap('keep', { key: 'changed' }), bad], words);
    }
  });

  story('when the invalid object is in a namespace that does not exist yet', async (t) => {
    const fresh = namespace(`${t.ns}-b`);
    const inside = (base) => [keep, fresh, withMetadata(base, { namespace: fresh.metadata.name })];
    await t.rejects(
      inside(workload('Deployment', { selector: { matchLabels: { app: 'other' } } })),
      'does not match template',
    );
    await t.rejects(inside(workload('DaemonSet', { pod: { hostNetwrk: true } })), 'hostNetwrk');
    await t.rejects(inside(workload('Deployment', { container: env('MODE', 'MODE') })), 'duplicate entries for key');
    await t.rejects(inside(workload('CronJob', { schedule: 'often' })), 'schedule');
    const { changes } = await t.converges(inside(workload('Deployment')));
    expect(changes.find(({ kind }) => kind === 'Deployment').verified).toBe('stand-in');
  });

  story('when an object is defined twice', async (t) => {
    await t.given({ 'a.yaml': configMap('contested') });
    await t.rejects(
      { 'a.yaml': configMap('contested'), 'b.yaml': configMap('contested', { key: 'two' }) },
      /contested/,
    );
    await t.rejects([configMap('contested'), configMap('contested', { key: 'two' }, { namespace: t.ns })], 'contested');
  });

  story('when a file does not parse, or nothing is rendered', async (t) => {
    await t.given({ 'app.yaml': configMap('other'), 'settings.yaml': keep });
    await t.rejects(
      { 'app.yaml': configMap('other'), 'settings.yaml': 'kind: ConfigMap\ndata:\n  key: "one\n' },
      'settings.yaml',
    );
    await t.rejects({ 'app.yaml': '# nothing was rendered\n---\n---\n' }, 'empty');
    await t.rejects([{ apiVersion: 'v1', kind: 'List', items: [] }], 'empty');
  });

  story('when a Secret has a value of the wrong type, which is named and never shown', async (t) => {
    await t.given([secret('login', { doorcode: '1', token: 'canary-token' })]);
    await t.rejects([secret('login', { doorcode: 48151623, token: 'canary-token' })], 'doorcode');
    await t.rejects([object('v1', 'Secret', 'login', { data: { doorcode: 'canary-not base64!' } })], /doorcode|base64/);
    await t.rejects([secret('login', { doorcode: { nested: 'canary-nested' } })], 'doorcode');
    expect(t.site.said).not.toMatch(/4\.?8151623|NDgxNTE2MjM|canary-|Y2FuYXJ5/);
  });

  story('when it changes what cannot change, and what the old objects need is not pruned', async (t) => {
    const storageClass = (provisioner) => object('storage.k8s.io/v1', 'StorageClass', t.ns, { provisioner });
    const frozen = (key) => ({ ...configMap('frozen', { key }), immutable: true });
    const pairs = [
      [workload('Deployment'), workload('Deployment', { labels: { app: 'web', tier: 'front' } }), 'field is immutable'],
      [workload('StatefulSet'), workload('StatefulSet', { serviceName: 'other' }), 'forbidden'],
      [workload('Job'), workload('Job', { container: { image: 'web:2' } }), 'field is immutable'],
      [binding('readers', 'a'), binding('readers', 'b'), 'cannot change roleRef'],
      [service('web'), service('web', { clusterIP: 'None' }), 'may not change'],
      [
        secret('login', { a: '1' }),
        { ...secret('login', { a: '1' }), type: 'example.com/other' },
        'field is immutable',
      ],
      [frozen('one'), frozen('two'), 'immutable'],
      [claim('data'), claim('data', '1Gi', { accessModes: ['ReadWriteMany'] }), 'immutable'],
      [storageClass('example.com/a'), storageClass('example.com/b'), /forbidden|immutable/],
    ];
    await t.given([configMap('conf-1'), ...pairs.map(([before]) => before)]);
    await t.rejects([configMap('conf-2'), ...pairs.map(([, after]) => after)], 'immutable');
    const { changes } = await t.preview();
    for (const [{ kind, metadata }, , words] of pairs) {
      const { error } = changes.find((change) => change.kind === kind && change.name === metadata.name);
      expect(error.message).toMatch(words);
      expect(error.code, kind).toBe('immutable');
    }
  });
});

story('dropping only the Namespace from git does not destroy what git still wants inside it', async (t) => {
  await t.given([namespace(t.ns, { annotations: { 'trueup.dev/prune': 'true' } }), keep]);
  expect((await t.converges([keep])).actions).toEqual([]);
  expect((await t.get('Namespace', t.ns)).status.phase).toBe('Active');
});

story('an object too big to store fails the preview', async (t) => {
  await t.apply(crd(t.group));
  await t.rejects([configMap('first'), widget(t.group, 'w', { text: 'x'.repeat(1_700_000) })], /too (large|big)/);
});

story('one object in two versions is defined twice', (t) =>
  t.rejects([autoscaler('Deployment'), autoscaler('Deployment', {}, 'v1')], 'also defined'),
);

story('nothing can be made in a namespace that is being deleted', async (t) => {
  const going = await t.cluster.createNamespace();
  await t.cluster.delete('Namespace', going);
  await t.rejects([configMap('first'), configMap('late', {}, { namespace: going })], 'terminat');
});

story('an object in a new namespace is not confused with its namesake in the stand-in', async (t) => {
  const fresh = `${t.ns}-b`;
  const { changes } = await t.converges([
    namespace(fresh),
    service('kubernetes', { clusterIP: 'None' }, { namespace: fresh }),
  ]);
  expect(changes.find(({ kind }) => kind === 'Service').verified).toBe('stand-in');
});
