import { expect, it, onTestFinished } from 'vitest';
import { silentLogger } from '../../src/log/logger.js';
import { SandboxCluster } from '../../src/sync/rehearsal/sandbox-cluster.js';
import { sanitize, withoutAnnotations } from '../../src/sync/rehearsal/sanitize.js';
import { claim, env, object, SIZE, widgets, withMetadata, workload } from '../reconcile/cases/objects.js';
import { story } from '../reconcile/cases/story.js';
import { configMap, crd, faultProxy, namespace, secret, service, widget } from '../support/index.js';

const size = (rule, message) => ({ size: { type: 'integer', 'x-kubernetes-validations': [{ rule, message }] } });
const verdicts = ({ changes }) =>
  Object.fromEntries(changes.map(({ kind, name, verified, error }) => [`${kind} ${name}`, error?.message ?? verified]));

story('a rehearsal catches what only a server with the new state can', async (t) => {
  await t.given([
    widgets(t.group, { v1: { size: { type: 'integer' } } }),
    widget(t.group, 'shrinks', { size: 5 }),
    widget(t.group, 'grows', { size: 5 }),
  ]);
  const strict = `${t.ns}-b`;
  t.commit([
    widgets(t.group, { v1: size('self >= oldSelf', 'it may only grow') }),
    widget(t.group, 'shrinks', { size: 4 }),
    widget(t.group, 'grows', { size: 6 }),
    namespace(strict, { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } }),
    withMetadata(workload('Pod'), { namespace: strict }),
  ]);
  const plain = await t.preview();
  expect([plain.ok, verdicts(plain)['Pod web']]).toEqual([true, 'none']);
  const report = await t.site.report(['--dry-run', 'sync', '--rehearse'], { status: 1 });
  expect(verdicts(report)).toMatchObject({
    'Widget shrinks': expect.stringContaining('it may only grow'),
    'Widget grows': 'rehearsal',
    'Pod web': expect.stringContaining('violates PodSecurity'),
  });
  expect(report.apps[0].errors).toHaveLength(2);
});

story('a rehearsal passes a sound plan with chained steps, and calls nothing', async (t) => {
  const listener = await faultProxy(t.cluster);
  const clientConfig = { url: `${listener.server}/hook` };
  const rules = [{ apiGroups: [t.group], apiVersions: ['*'], operations: ['*'], resources: ['*'] }];
  const webhooks = [
    { name: `check.${t.group}`, admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig, rules },
  ];
  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
  const port = { type: 'NodePort', ports: [{ port: 80, nodePort: 30_074 }] };
  await t.kubectlApply(
    workload('Deployment', { container: env('KEEP', 'RETIRED') }),
    secret('login', { a: 'canary-live', b: 'canary-old' }),
  );
  await t.given([service('old', port), workload('Job')]);
  t.commit([
    workload('Deployment', { container: env('KEEP'), strategy: { type: 'Recreate' } }),
    secret('login', { a: 'canary-new' }),
    service('new', port),
    withMetadata(workload('Job', { container: { image: 'web:2' } }), {
      annotations: { 'trueup.dev/recreate': 'true' },
    }),
    widgets(t.group, { v1: size('self > 0', 'too small'), v2: size('self > 0', 'too small') }, { conversion }),
    widget(t.group, 'first', { size: 1 }, { annotations: { 'trueup.dev/wave': '1' } }),
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', t.ns, { webhooks }),
    configMap('plain'),
  ]);
  const report = await t.site.report(['--log-level', 'trace', '--dry-run', 'sync', '--rehearse']);
  expect(verdicts(report)).toMatchObject({
    'ConfigMap plain': 'server',
    'Deployment web': 'rehearsal',
    'Job web': 'rehearsal',
    'Secret login': 'rehearsal',
    'Service new': 'rehearsal',
    'Widget first': 'rehearsal',
  });
  expect(listener.connections).toBe(0);
  expect(report.said).not.toMatch(/canary|Y2FuYXJ5/);
});

story('a rehearsal judges by the state that the cluster will have, or says that it did not', async (t) => {
  const [phased, hidden, converted] = ['phased', 'hidden', 'converted'].map((name) => `${name}.${t.group}`);
  const frozen = crd(phased);
  frozen.spec.versions[0].schema.openAPIV3Schema['x-kubernetes-validations'] = [
    { rule: '!has(oldSelf.status) || self.spec == oldSelf.spec', message: 'it has started' },
  ];
  const clientConfig = { url: `${(await faultProxy(t.cluster)).server}/hook` };
  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
  const chart = (objects) => ({
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'templates/all.yaml': objects,
  });
  const pod = (pod) =>
    withMetadata(workload('Pod', { pod: { nodeName: 'a', ...pod } }), {
      annotations: { 'trueup.dev/recreate': 'true' },
    });
  const storage = object('storage.k8s.io/v1', 'StorageClass', t.ns, { provisioner: 'a', allowVolumeExpansion: true });
  const disk = (size) => claim('disk', size, { storageClassName: t.ns, volumeName: 'a' });
  await t.kubectlApply(storage, withMetadata(disk('1Gi'), { labels: { old: 'yes' } }));
  await t.cluster.setStatus('PersistentVolumeClaim', 'disk', t.ns, { phase: 'Bound' });
  t.site.configure({ apps: { base: { path: 'base' }, shop: { depends_on: ['base'] } } });
  t.site.commit({ 'base/crd.yaml': t.tidyAway([widgets(t.group, { v1: SIZE })]) });
  await t.given(
    chart([
      widget(t.group, 'dependent', { size: 5 }),
      crd(phased),
      widget(phased, 'started', { size: 1 }),
      widgets(hidden, { v1: SIZE }),
      widgets(converted, { v1: SIZE }),
      widget(converted, 'moved', { size: 1 }),
      pod(),
    ]),
  );
  await t.cluster.setStatus(`Widget.${phased}`, 'started', t.ns, { phase: 'Running' });

  const immutable = {
    count: { type: 'integer', default: 0, 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
  };
  const tighter = { ...size('self >= oldSelf', 'it may only grow').size, maximum: 4 };
  t.site.commit({ 'base/crd.yaml': [widgets(t.group, { v1: { size: tighter } })] });
  t.commit(
    chart([
      widget(t.group, 'dependent', { size: 4 }),
      frozen,
      widget(phased, 'started', { size: 2 }),
      // A generated value counts as a secret, which keeps this CRD out of the sandbox.
      withMetadata(widgets(hidden, { v1: size('self > 0', 'too small') }), {
        annotations: { a: 'x{{ randAlpha 9 }}' },
      }),
      widget(hidden, 'unjudged', { size: 0 }),
      widgets(converted, { v2: immutable, v1: SIZE }, { conversion }),
      { ...widget(converted, 'moved', { count: 1 }), apiVersion: `${converted}/v2` },
      pod({ hostname: 'other' }),
      disk('2Gi'),
    ]),
  );
  const { apps } = await t.site.report(['--dry-run', 'sync', '--rehearse'], { status: 1 });
  const changes = apps.flatMap((app) => app.changes);
  expect(verdicts({ changes })).toMatchObject({
    'Widget dependent': expect.stringContaining('it may only grow'),
    'Widget started': expect.stringContaining('it has started'),
    'Widget unjudged': 'schema',
    'Widget moved': 'schema',
    'Pod web': 'rehearsal',
    'PersistentVolumeClaim disk': 'stand-in',
  });
  expect(changes.find(({ name }) => name === 'unjudged').notes).toEqual([
    'Some rules of its CRD, such as CEL ones, were not judged.',
    `It was not rehearsed: CustomResourceDefinition widgets.${hidden} could not be staged.`,
  ]);
});

story("a rehearsal does not enforce the plan's admission policy, whose parameters it lacks", async (t) => {
  const ADMISSION = 'admissionregistration.k8s.io/v1';
  const inWave = (wave, base) => withMetadata(base, { annotations: { 'trueup.dev/wave': String(wave) } });
  const policy = {
    paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
    matchConstraints: {
      resourceRules: [{ apiGroups: [t.group], apiVersions: ['*'], operations: ['*'], resources: ['*'] }],
    },
    validations: [{ expression: 'object.spec.size <= int(params.data.most)' }],
  };
  const paramRef = { name: 'limits', namespace: t.ns, parameterNotFoundAction: 'Deny' };
  await t.apply(configMap('limits', { most: '5' }));
  // A server takes up to a second to enforce a policy, and each wave's CRD spends some of that.
  const delay = Array.from({ length: 45 }, (_, i) => inWave(i + 1, widgets(`w${i}.${t.group}`, { v1: SIZE })));
  t.commit([
    object(ADMISSION, 'ValidatingAdmissionPolicy', t.ns, { spec: policy }),
    object(ADMISSION, 'ValidatingAdmissionPolicyBinding', t.ns, {
      spec: { policyName: t.ns, paramRef, validationActions: ['Deny'] },
    }),
    widgets(t.group, { v1: SIZE }),
    ...delay,
    inWave(delay.length + 1, widget(t.group, 'small', { size: 1 })),
  ]);
  const report = await t.site.report(['--dry-run', 'sync', '--rehearse']);
  expect(verdicts(report)['Widget small']).toBe('rehearsal');
});

story('a rehearsal keeps silent on a Secret that nobody judged, since its stand-in would always pass', async (t) => {
  const quota = (secrets) => object('v1', 'ResourceQuota', 'few', { spec: { hard: { secrets } } });
  await t.given([quota('0')]);
  await t.cluster.setStatus('ResourceQuota', 'few', t.ns, { hard: { secrets: '0' }, used: { secrets: '0' } });
  t.commit([quota('1'), secret('login', { a: 'canary' })]);
  const report = await t.site.report(['--dry-run', 'sync', '--rehearse']);
  expect(report.changes.find(({ name }) => name === 'login')).toMatchObject({
    verified: 'none',
    notes: expect.arrayContaining(['It was not rehearsed: it holds secret values.']),
  });
});

story('a rehearsal keeps silent on an object that the sandbox cannot store as it is', async (t) => {
  const v2 = (fields) => ({ ...widget(t.group, 'old', fields), apiVersion: `${t.group}/v2` });
  const colour = { colour: { type: 'string' } };
  const old = v2({ size: 5, colour: 'red' });
  await t.given([widgets(t.group, { v1: SIZE, v2: { ...SIZE, ...colour } }), old]);
  // From now on objects are stored as v1, so a new copy loses its colour.
  await t.given([widgets(t.group, { v2: { ...SIZE, ...colour }, v1: SIZE }), old]);
  const growing = size('self >= oldSelf', 'it may only grow');
  t.commit([widgets(t.group, { v2: { ...growing, ...colour }, v1: SIZE }), v2({ size: 6, colour: 'red' })]);
  const report = await t.site.report(['--dry-run', 'sync', '--rehearse']);
  expect(report.changes.find(({ name }) => name === 'old')).toMatchObject({
    verified: 'schema',
    notes: expect.arrayContaining(['It was not rehearsed: the sandbox differs from the cluster here.']),
  });
});

it('a rehearsal fails when it cannot tell that its CRDs are in force', async () => {
  const sandbox = await SandboxCluster.start([30_000, 32_767], { log: silentLogger });
  onTestFinished(sandbox.stop);
  // The write is answered, and lost.
  sandbox.client.send = sandbox.client.dryRun;
  await expect(sandbox.settleCrds()).rejects.toThrow('did not take up its CRDs');
});

story('a rehearsal is refused outside a dry run', async (t) => {
  t.commit([configMap('plain')]);
  expect(await t.site.run(['sync', '--rehearse'])).toMatchObject({ status: 2, events: [] });
});

it('a Secret enters a rehearsal with stand-ins for its values, equal where they were', () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'canary' };
  const real = object(
    'v1',
    'Secret',
    'login',
    { data: { a: btoa('canary'), b: btoa('canary'), c: btoa('other') } },
    { annotations },
  );
  const { data, metadata } = sanitize(real, Buffer.from('key'));
  expect(JSON.stringify([metadata, Object.values(data).map(atob)])).not.toMatch(/canary|Y2FuYXJ5/);
  expect([data.a === data.b, data.a === data.c]).toEqual([true, false]);
});

it('a CRD that a rehearsal only needs enters it with no annotation but the one that the server demands', () => {
  const approval = { 'api-approved.kubernetes.io': 'unapproved' };
  const live = withMetadata(crd('example.k8s.io'), { annotations: { ...approval, token: 'canary' } });
  expect(withoutAnnotations(live).metadata.annotations).toEqual(approval);
});
