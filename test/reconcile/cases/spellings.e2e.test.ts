import { expect } from 'vitest';
import { configMap, crd, namespace, secret, service, widget } from '../../support/index.js';
import { binding, claim, object, podOf, READ_PODS, role, SIZE, widgets, withMetadata, workload } from './objects.js';
import { appWrites, story } from './story.js';

story('empty values that the server drops are not drift, and those that carry meaning arrive', async (t) => {
  const container = { env: [{ name: 'BLANK', value: '' }], args: [], resources: { limits: {} }, ports: null };
  const pod = {
    tolerations: [],
    nodeSelector: {},
    hostNetwork: false,
    affinity: null,
    automountServiceAccountToken: false,
  };
  const policy = { podSelector: {}, policyTypes: ['Ingress', 'Egress'], ingress: [{}], egress: [] };
  await t.converges([
    withMetadata(workload('Deployment', { replicas: 0, container, pod }), { annotations: null, labels: {} }),
    binding('readers', 'reader', []),
    configMap('blank', {}),
    secret('blank', { empty: '' }),
    object('networking.k8s.io/v1', 'NetworkPolicy', 'allow-in', { spec: policy }),
  ]);
  const web = await t.get('Deployment', 'web');
  expect([web.spec.replicas, podOf(web).automountServiceAccountToken]).toEqual([0, false]);
  expect((await t.get('NetworkPolicy', 'allow-in')).spec).toEqual({ ...policy, egress: undefined });
  expect(appWrites(t.site, (await t.sync({ deep: true })).events)).toEqual([]);
});

story('values that the server respells are not drift', async (t) => {
  const resources = { requests: { cpu: 0.5, memory: '1024Mi' }, limits: { cpu: '1000m', memory: '1.5Gi' } };
  const volumeClaimTemplates = [
    { metadata: { name: 'data', creationTimestamp: null }, spec: claim('data', '2048Mi').spec },
  ];
  await t.converges([
    workload('StatefulSet', { container: { resources, ports: [{ containerPort: 80 }] }, volumeClaimTemplates }),
    object('v1', 'LimitRange', 'limits', { spec: { limits: [{ type: 'Container', max: { cpu: '2000m' } }] } }),
    object('v1', 'Secret', 'both', { data: { a: 'MQ==', b: 'MQ==' }, stringData: { b: '2' } }),
  ]);
  expect(podOf(await t.get('StatefulSet', 'web')).containers[0].resources.requests).toEqual({
    cpu: '500m',
    memory: '1Gi',
  });
  expect((await t.get('Secret', 'both')).data).toEqual({ a: 'MQ==', b: 'Mg==' });
});

story('objects saved from another cluster apply although they carry its bookkeeping', async (t) => {
  const managedFields = [
    { manager: 'old', operation: 'Update', apiVersion: 'v1', fieldsType: 'FieldsV1', fieldsV1: { 'f:data': {} } },
  ];
  const saved = (key) => [
    configMap('with-version', { key }, { resourceVersion: '12', generation: 4, selfLink: '/old' }),
    configMap(
      'with-uid',
      { key },
      { uid: '00000000-0000-4000-8000-000000000001', creationTimestamp: '2020-01-01T00:00:00Z' },
    ),
    configMap('with-managers', { key }, { managedFields }),
    { ...workload('Deployment'), status: { replicas: 9 } },
  ];
  await t.converges(saved('one'));
  await t.converges(saved('two'));
  await t.patch('ConfigMap', 'with-version', { data: { key: 'edited' } });
  await t.converges();
  expect((await t.cluster.list('ConfigMap', t.ns)).map(({ data }) => data.key)).toEqual(['two', 'two', 'two']);
});

story('what trueup applied can be saved back to git, marks and all', async (t) => {
  await t.given([configMap('saved'), service('web'), workload('Job')]);
  const saved = [await t.get('ConfigMap', 'saved'), await t.get('Service', 'web'), await t.get('Job', 'web')];
  const { changes } = await t.converges(saved);
  expect(changes.filter(({ action }) => action !== 'update')).toEqual([]);
});

story('List wrappers are unpacked and pruned item by item, but a real kind named like one stays whole', async (t) => {
  const list = (kind, apiVersion, items) => ({ apiVersion, kind, items });
  const files = (...items) => ({
    'crd.yaml': crd(t.group, 'AllowList'),
    'real.yaml': { ...widget(t.group, 'office', { items: ['a'] }), kind: 'AllowList' },
    'none.yaml': list('List', 'v1', []),
    'plain.yaml': list('List', 'v1', items),
    'typed.yaml': list('RoleList', role('').apiVersion, [role('in-typed-list')]),
  });
  expect((await t.converges(files(configMap('in-list'), configMap('retired')))).actions).toHaveLength(5);
  expect((await t.converges(files(configMap('in-list')))).actions).toEqual(['delete ConfigMap retired']);
  expect((await t.get(`AllowList.${t.group}`, 'office')).spec.items).toEqual(['a']);
});

story('every name that RBAC allows is applied, told from its look-alikes and pruned', async (t) => {
  const kept = ['a_b', 'no', 'why'];
  const odd = ['a:b', 'a__b', 'Has Space', 'why?', 'no#1', 'a,b=c', 'über', 'a+b', '__proto__', 'x'.repeat(300)];
  const names = async () => (await t.cluster.list('Role', t.ns)).map(({ metadata }) => metadata.name).sort();
  await t.converges([...[...kept, ...odd].map((name) => role(name)), role(`${t.ns}:view:all`, [], 'ClusterRole')]);
  expect(await names()).toEqual([...kept, ...odd].sort());
  await t.converges(kept.map((name) => role(name)));
  expect(await names()).toEqual(kept);
  expect(await t.get('ClusterRole', `${t.ns}:view:all`)).toBeUndefined();
});

story('unquoted scalars mean what they mean to kubectl', async (t) => {
  const volumes = [{ name: 'conf', configMap: { name: 'plain', defaultMode: 'OCTAL' } }];
  const web = JSON.stringify(workload('Deployment', { pod: { volumes, enableServiceLinks: 'YES' } }), null, 2);
  const data =
    'day: 2031-04-05\n  clock: 12:30\n  sign: =\n  8080: numeric-key\n  nested: |\n    a: 1\n    ---\n    b: 2\n';
  await t.converges({
    'web.yaml': `# Flow style.\n${web.replace('"OCTAL"', '0440').replace('"YES"', 'yes')}`,
    'plain.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: plain\ndata:\n  ${data}`,
  });
  expect(podOf(await t.get('Deployment', 'web'))).toMatchObject({
    enableServiceLinks: true,
    volumes: [{ configMap: { defaultMode: 288 } }],
  });
  expect((await t.get('ConfigMap', 'plain')).data).toEqual({
    day: '2031-04-05',
    clock: '12:30',
    sign: '=',
    8080: 'numeric-key',
    nested: 'a: 1\n---\nb: 2\n',
  });
});

story('a cluster-scoped object that names a namespace is the same object without it', async (t) => {
  await t.converges([withMetadata(role(t.ns, READ_PODS, 'ClusterRole'), { namespace: 'somewhere' })]);
  expect((await t.converges([role(t.ns, READ_PODS, 'ClusterRole')])).actions).toEqual([]);
});

story('a Job, a Pod, a Namespace and a CRD saved from another cluster can be made here', async (t) => {
  const uid = '00000000-0000-4000-8000-000000000001';
  const labels = {
    'batch.kubernetes.io/controller-uid': uid,
    'controller-uid': uid,
    'batch.kubernetes.io/job-name': 'web',
    'job-name': 'web',
  };
  const selector = { matchLabels: { 'batch.kubernetes.io/controller-uid': uid } };
  await t.converges([
    withMetadata(workload('Job', { labels, selector, manualSelector: false }), { labels, uid }),
    { ...workload('Pod'), status: { phase: 'Running' } },
    { ...namespace(`${t.ns}-b`), spec: { finalizers: ['kubernetes'] }, status: { phase: 'Active' } },
    {
      ...widgets(t.group, { v1: SIZE }),
      status: { acceptedNames: { kind: '', plural: '' }, conditions: null, storedVersions: null },
    },
  ]);
  expect((await t.get('Job', 'web')).spec.selector).not.toEqual(selector);
});
