import { describe, expect, it } from 'vitest';
import {
  configMap,
  crd,
  createSite,
  deployment,
  eventually,
  job,
  namespace,
  unique,
  widget,
  writes,
} from '../support/index.js';

const prunable = { annotations: { 'trueup.dev/prune': 'true' } };
const group = () => `${unique('g')}.example.com`;

describe('what leaves git or the cluster', () => {
  it('keeps a namespace that is marked for pruning while a guard keeps something in it', async () => {
    const extra = unique('extra');
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data', namespace: extra },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    };
    const site = await createSite({
      files: { 'app/a.yaml': configMap('stays'), 'app/b.yaml': [namespace(extra, prunable), claim] },
    });
    await site.report();
    site.commit({ 'app/b.yaml': null });
    const report = await site.report();
    expect(report.actions).toEqual([]);
    expect(report.said).toContain(`PersistentVolumeClaim ${extra}/data would go with it`);

    await site.cluster.patch('PersistentVolumeClaim', 'data', extra, { metadata: prunable });
    expect((await site.report()).actions).toEqual([
      `delete Namespace ${extra}`,
      `delete PersistentVolumeClaim ${extra}/data`,
    ]);
  });

  it('does not delete an object that git now spells in another API group', async () => {
    const site = await createSite();
    const about = { kind: 'Pod', name: 'web', namespace: site.namespace };
    const common = { kind: 'Event', metadata: { name: 'same' }, reason: 'Noted', type: 'Normal' };
    site.commit({ 'app/a.yaml': { ...common, apiVersion: 'v1', involvedObject: about } });
    await site.report();
    const { uid } = (await site.get('Event', 'same')).metadata;
    site.commit({ 'app/a.yaml': { ...common, apiVersion: 'events.k8s.io/v1', regarding: about } });
    expect((await site.report()).actions).toEqual(['adopt Event same']);
    expect((await site.get('Event', 'same')).metadata.uid).toBe(uid);
  });

  it('lets an operator finalize its custom resources before it is deleted itself', async () => {
    const name = group();
    const site = await createSite({
      files: {
        'app/crd.yaml': crd(name),
        'app/a.yaml': [deployment('operator'), widget(name, 'db', {}, { finalizers: ['example.com/tidy'] })],
      },
    });
    await site.report();
    site.commit({ 'app/a.yaml': null });
    const running = site.report();
    await eventually(() => site.events().some(({ verb }) => verb === 'watch'));
    expect(await site.get('Deployment', 'operator')).toBeDefined();
    await site.cluster.patch(`Widget.${name}`, 'db', site.namespace, { metadata: { finalizers: null } });
    expect((await running).actions).toEqual(['delete Deployment operator', 'delete Widget db']);
  });

  it('does not run a Job again that its TTL removed, until git changes it', async () => {
    const expiring = (image) => {
      const task = job('task', { image });
      return { ...task, spec: { ...task.spec, ttlSecondsAfterFinished: 0 } };
    };
    const site = await createSite({ files: { 'app/a.yaml': expiring('task:1') } });
    await site.report();
    await site.cluster.delete('Job', 'task', site.namespace);
    expect((await site.report()).actions).toEqual([]);
    const { apps, events } = await site.report(['sync', '--wait']);
    expect([apps[0].health, writes(events)]).toEqual(['healthy', []]);
    site.commit({ 'app/a.yaml': expiring('task:2') });
    expect((await site.report()).actions).toEqual(['create Job task']);
  });

  it('takes an app with nothing left but hooks for empty', async () => {
    const test = configMap('test', undefined, { annotations: { 'helm.sh/hook': 'test' } });
    const site = await createSite({ files: { 'app/a.yaml': [configMap('one'), test] } });
    await site.report();
    site.commit({ 'app/a.yaml': test });
    expect((await site.report(['sync'], { status: 1 })).apps[0].errors[0].code).toBe('empty');
  });

  it('gives the replicas back to git when the autoscaler goes', async () => {
    const scaler = {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'web' },
      spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
    };
    const site = await createSite({
      files: { 'app/a.yaml': deployment('web', { replicas: 2 }), 'app/b.yaml': scaler },
    });
    await site.report();
    const options = { manager: 'kube-controller-manager', subresource: 'scale' };
    await site.cluster.patch('Deployment', 'web', site.namespace, { spec: { replicas: 7 } }, options);
    expect(writes((await site.report()).events)).toEqual([]);
    site.commit({ 'app/b.yaml': null });
    await site.report();
    expect((await site.get('Deployment', 'web')).spec.replicas).toBe(2);
  });
});

describe('what git never had', () => {
  it('stays where a controller filled it in and the object has no managedFields', async () => {
    const site = await createSite();
    const core = (kind, rest) => ({ apiVersion: 'v1', kind, metadata: { name: 'old' }, ...rest });
    const { spec } = deployment('old').spec.template;
    const metadata = { name: 'old', annotations: { 'kubernetes.io/service-account.name': 'old' } };
    const pairs = [
      [core('Secret', { metadata, type: 'kubernetes.io/service-account-token' }), { data: { token: 'aXNzdWVk' } }],
      [core('ServiceAccount'), { secrets: [{ name: 'old-token-x' }], imagePullSecrets: [{ name: 'old-dockercfg-x' }] }],
      [core('Pod', { spec }), { spec: { ...spec, nodeName: 'node' } }],
    ];
    for (const [object, filled] of pairs) {
      await site.cluster.apply({ ...object, ...filled }, { namespace: site.namespace });
      await site.cluster.patch(object.kind, 'old', site.namespace, { metadata: { managedFields: [{}] } });
    }
    site.commit({ 'app/a.yaml': pairs.map(([object]) => object) });
    await site.report();
    expect((await site.report(['sync', '--deep'])).actions).toEqual([]);
    for (const [{ kind }, filled] of pairs) expect(await site.get(kind, 'old')).toMatchObject(filled);
  });
});

describe('holds', () => {
  async function twoApps() {
    const site = await createSite();
    site.configure({ apps: { other: { path: 'other', namespace: site.namespace } } });
    const first = site.commit({
      'app/a.yaml': configMap('one'),
      'app/moving.yaml': configMap('moving'),
      'other/a.yaml': configMap('two'),
    });
    await site.report();
    site.commit({ 'app/moving.yaml': null, 'other/moving.yaml': configMap('moving') });
    return { site, first };
  }

  it('keep a suspended object from the app that it moves to', async () => {
    const { site } = await twoApps();
    await site.run(['suspend', 'shop', 'configmap/moving']);
    await site.cluster.patch('ConfigMap', 'moving', site.namespace, { data: { key: 'by hand' } });
    const { said } = await site.run(['sync']);
    expect((await site.get('ConfigMap', 'moving')).data.key).toBe('by hand');
    expect(said).toContain('where it is suspended');
  });

  it('do not cost an object that moves to an app held at an older commit', async () => {
    const { site, first } = await twoApps();
    expect((await site.run(['rollback', 'other', '--to', first, '--hold'])).status).toBe(0);
    expect((await site.report()).actions).toEqual([]);
  });

  it('make an uninstall fail, since it did not happen', async () => {
    const { site } = await twoApps();
    await site.run(['suspend', 'shop']);
    site.configure({ apps: { shop: undefined } });
    const { apps } = await site.report(['uninstall', 'shop'], { status: 1 });
    expect(apps[0].errors).toEqual([{ code: 'not-uninstalled', message: expect.stringContaining('suspended by') }]);
  });
});
