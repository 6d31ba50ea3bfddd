import { expect } from 'vitest';
import { configMap, crd, secret, service, widget } from '../../support/index.js';
import { env, podOf, role, workload } from './objects.js';
import { story } from './story.js';

const inPod = (spec) => ({ spec: { template: { spec } } });
const STRATEGIC = { type: 'strategic' };

story('every sort of hand edit is found without --deep, named and reverted', async (t) => {
  await t.given([workload('Deployment', { replicas: 2, container: env('A', 'B') })]);
  const { spec } = await t.get('Deployment', 'web');
  for (const [patch, options] of [
    [inPod({ containers: [{ name: 'main', image: 'web:hotfix' }] }), STRATEGIC],
    [inPod({ containers: [{ name: 'debug', image: 'shell' }], hostNetwork: true }), STRATEGIC],
    [[{ op: 'replace', path: '/spec/template/spec/containers/0/env', value: env('B', 'A').env }]],
    [[{ op: 'remove', path: '/spec/template/spec/containers/0/env/0' }]],
    [inPod({ serviceAccountName: 'powerful' })],
    [{ spec: { strategy: { type: 'Recreate', rollingUpdate: null } } }],
    [{ spec: { replicas: 5 } }, { subresource: 'scale', manager: 'kubectl' }],
    [{ metadata: { labels: { added: 'yes' } } }, { manager: 'kubectl-label' }],
    [{ metadata: { labels: { 'trueup.dev/instance': null } } }],
  ]) {
    await t.patch('Deployment', 'web', patch, options);
    const { changes } = await t.sync();
    const live = await t.get('Deployment', 'web');
    expect.soft(changes, JSON.stringify(patch)).toMatchObject([{ action: 'update', cause: 'drift', applied: true }]);
    expect
      .soft([live.spec, Object.keys(live.metadata.labels)], JSON.stringify(patch))
      .toEqual([spec, ['trueup.dev/instance']]);
  }
});

story('so are edits to kinds that have no generation, and to custom ones', async (t) => {
  await t.apply(crd(t.group));
  await t.given([
    configMap('c'),
    secret('s', { a: '1' }),
    service('web'),
    role('r'),
    widget(t.group, 'w', { size: 1 }),
  ]);
  await t.patch('ConfigMap', 'c', { data: null });
  await t.patch('Secret', 's', { stringData: { added: '1' } });
  await t.patch('Service', 'web', { spec: { type: 'NodePort' } });
  await t.patch('Role', 'r', [{ op: 'add', path: '/rules/0/verbs/-', value: 'delete' }]);
  await t.patch(`Widget.${t.group}`, 'w', { spec: { extra: { deep: true } } });
  const { changes } = await t.converges();
  expect(changes.map(({ cause }) => cause)).toEqual(Array(5).fill('drift'));
  expect(changes.find(({ kind }) => kind === 'Role').driftedBy).toEqual(['kubectl-patch']);
  expect((await t.get('Service', 'web')).spec.type).toBe('ClusterIP');
  expect((await t.get(`Widget.${t.group}`, 'w')).spec).toEqual({ size: 1 });
});

story(
  "a rollout restart, a finalizer and another controller's sidecar are no drift, and outlive the next change",
  async (t) => {
    await t.given([workload('Deployment')]);
    const annotations = { 'kubectl.kubernetes.io/restartedAt': '2030-01-01T00:00:00Z' };
    await t.patch(
      'Deployment',
      'web',
      { spec: { template: { metadata: { annotations } } } },
      { manager: 'kubectl-rollout' },
    );
    await t.patch('Deployment', 'web', { metadata: { finalizers: ['example.com/hold'] } });
    await t.patch('Deployment', 'web', inPod({ containers: [{ name: 'mesh', image: 'proxy' }] }), {
      ...STRATEGIC,
      manager: 'injector',
    });
    expect((await t.preview()).actions).toEqual([]);
    await t.converges([workload('Deployment', { container: { image: 'web:2' } })]);
    const live = await t.get('Deployment', 'web');
    expect([live.spec.template.metadata.annotations, live.metadata.finalizers, podOf(live).containers.length]).toEqual([
      annotations,
      ['example.com/hold'],
      2,
    ]);
  },
);

story('an edit inside a map that is owned whole names its author too', async (t) => {
  await t.given([service('web')]);
  await t.patch('Service', 'web', { spec: { selector: { track: 'debug' } } });
  expect((await t.converges()).changes).toMatchObject([{ cause: 'drift', driftedBy: ['kubectl-patch'] }]);
});

story('an ignored key of such a map survives a change to the others', async (t) => {
  const web = (app) => [
    service('web', { selector: { app } }, { annotations: { 'trueup.dev/ignore': '/spec/selector/hash' } }),
  ];
  await t.given(web('one'));
  await t.patch('Service', 'web', { spec: { selector: { hash: 'abc' } } }, { manager: 'rollouts-controller' });
  expect((await t.preview()).actions).toEqual([]);
  for (const app of ['two', 'three']) {
    await t.converges(web(app));
    expect((await t.get('Service', 'web')).spec.selector).toEqual({ app, hash: 'abc' });
  }
});

story('an object that kubectl deleted and made anew is taken back whole', async (t) => {
  await t.given([configMap('c')]);
  await t.cluster.delete('ConfigMap', 'c', t.ns);
  await t.kubectlApply(configMap('c', { other: '1' }));
  await t.converges();
  expect((await t.get('ConfigMap', 'c')).data).toEqual({ key: 'value' });
});
