import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { toYaml } from '../../../src/manifest/print.js';
import { ageKey, sops } from '../../render/project.js';
import {
  configMap,
  crd,
  defer,
  deployment,
  job,
  namespace,
  secret,
  service,
  statefulSet,
  widget,
  writeFiles,
} from '../../support/index.js';
import { object, policy, project } from './support.js';

const GROUP = 'example.test';
const OWNED = { labels: { owner: 'us' } };
const yaml = (...objects) => objects.map((each) => toYaml(each)).join('---\n');
const owned = (name, data = { key: 'value' }, rest = {}) => ({ ...configMap(name, data, OWNED), ...rest });
const messages = (problems) => problems.map(({ message }) => message);
const containing = (...texts) => texts.map((text) => expect.stringContaining(text));
const cpu = (request, limit) => ({ resources: { requests: { cpu: request }, limits: { cpu: limit } } });
const claim = (storage) => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } });
const restricted = (name) => namespace(name, { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } });

it('one run finds every fault of a change, by rules that other apps hold, and puts each on its changed line', async () => {
  const p = project({
    platform: {},
    shop: { namespace: 'shop' },
    tight: { namespace: 'tight' },
    overlay: { namespace: 'shop' },
    many: { namespace: 'shop', max_deletes: 1 },
    gone: { namespace: 'shop' },
    thief: { namespace: 'shop' },
    fresh: { namespace: 'fresh' },
    strict: { namespace: 'strict', refused_pods: 'error' },
  });
  const zone = { type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'it cannot move' }] };
  const shop = (bad) => [
    deployment(
      'selector',
      bad
        ? { selector: { matchLabels: { app: 'selector' }, matchExpressions: [{ key: 'app', operator: 'Exists' }] } }
        : {},
    ),
    statefulSet('claims', { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim(bad ? '2Gi' : '1Gi') }] }),
    owned('frozen', { key: bad ? 'new' : 'old' }, { immutable: true }),
    widget(GROUP, 'silo', { zone: bad ? 'south' : 'north' }),
    bad ? configMap('ownerless') : owned('ownerless'),
    deployment('greedy', { replicas: bad ? 2 : 1, container: cpu('100m', bad ? '10m' : '1') }),
    service('door', { ports: [{ port: 80 }, ...(bad ? [{ port: 81 }] : [])] }),
    service('pinned', { clusterIP: bad ? '172.20.0.11' : '172.20.0.10' }),
    ...(bad ? [service('clash', { type: 'NodePort', ports: [{ port: 80, nodePort: 30_080 }] })] : []),
    owned('sound', { key: bad ? 'new' : 'old' }),
    {
      ...owned('late', { key: 'value' }),
      ...(bad && { dta: 1 }),
      metadata: { name: 'late', ...OWNED, annotations: { 'trueup.dev/wave': '2' } },
    },
  ];
  const tight = (bad) => [
    deployment('scaled', { replicas: bad ? 4 : 2, container: cpu('200m', '200m') }),
    deployment('large', { replicas: 0, container: cpu('100m', bad ? '2' : '200m') }),
    ...(bad ? [owned('one-too-many')] : []),
  ];
  const overlay = (value) =>
    `resources: [map.yaml]\npatches:\n  - target: {name: patched}\n    patch: |\n      - {op: replace, path: /data/key, value: ${value}}\n`;
  const inTight = { namespace: 'tight' };
  const base = p.commit({
    'platform/all.yaml': [
      namespace('shop'),
      namespace('tight'),
      crd(GROUP, 'Widget', { spec: { type: 'object', properties: { zone } } }),
      ...policy('owners', "has(object.metadata.labels) && 'owner' in object.metadata.labels"),
      object('v1', 'ResourceQuota', 'share', { spec: { hard: { 'requests.cpu': '1', configmaps: '1' } } }, inTight),
      object('v1', 'LimitRange', 'sizes', { spec: { limits: [{ type: 'Container', max: { cpu: '1' } }] } }, inTight),
      deployment('resident', { container: cpu('400m', '400m') }, inTight),
      configMap('resident', {}, { ...inTight, ...OWNED }),
      service('first', { type: 'NodePort', ports: [{ port: 80, nodePort: 30_080 }] }, { namespace: 'default' }),
      configMap('taken', {}, { namespace: 'shop', ...OWNED }),
    ],
    'shop/all.yaml': yaml(...shop(false)),
    'tight/all.yaml': yaml(...tight(false)),
    'overlay/kustomization.yaml': overlay('one'),
    'overlay/map.yaml': yaml(owned('patched', { key: 'value' }, { immutable: true })),
    'many/all.yaml': [owned('a'), owned('b'), owned('c')],
    'gone/all.yaml': [owned('last')],
    'thief/all.yaml': [owned('own')],
  });
  const head = p.commit({
    'shop/all.yaml': yaml(...shop(true)),
    'tight/all.yaml': yaml(...tight(true)),
    'overlay/kustomization.yaml': overlay('two'),
    'many/all.yaml': [owned('a')],
    'gone/all.yaml': '# nothing\n',
    'thief/all.yaml': [owned('own'), owned('taken')],
    'fresh/all.yaml': [restricted('fresh'), deployment('root')],
    'strict/all.yaml': [restricted('strict'), deployment('refused')],
  });
  const args = ['--base', base, '--ref', head, '--github-annotations', '--code-quality', 'quality.json'];
  const report = await p.rehearse(args, 1);

  const said = Object.fromEntries(
    Object.entries(report.changes).map(([name, { error, verified }]) => [name, error?.message ?? verified]),
  );
  expect(said).toEqual({
    'Deployment selector': expect.stringMatching(/spec\.selector.*immutable.*trueup\.dev\/recreate/),
    'StatefulSet claims': expect.stringContaining('updates to statefulset spec'),
    'ConfigMap frozen': expect.stringContaining('immutable'),
    'Widget silo': expect.stringMatching(/it cannot move\. Correct that in git/),
    'ConfigMap ownerless': expect.stringMatching(/it breaks owners\. Make the object meet the policy/),
    'Deployment greedy': expect.stringContaining('less than or equal to cpu limit'),
    'Service door': expect.stringContaining('spec.ports[1].name: Required'),
    'Service pinned': expect.stringContaining('may not change once set'),
    'Service clash': expect.stringContaining('30080'),
    'ConfigMap sound': 'rehearsal',
    'ConfigMap late': expect.stringContaining('.dta: field not declared'),
    'Deployment scaled': 'rehearsal',
    'Deployment large': 'rehearsal',
    'ConfigMap one-too-many': expect.stringMatching(/exceeded quota: share.*raise the quota/),
    'ConfigMap patched': expect.stringContaining('immutable'),
    'ConfigMap b': expect.stringContaining('max_deletes'),
    'ConfigMap c': expect.stringContaining('max_deletes'),
    'ConfigMap last': 'none',
    'ConfigMap taken': expect.stringContaining('platform'),
    'Namespace fresh': 'rehearsal',
    'Deployment root': 'rehearsal',
    'Namespace strict': 'rehearsal',
    'Deployment refused': expect.stringContaining('its Pods would be refused: violates PodSecurity'),
  });
  expect(report.apps.find(({ name }) => name === 'gone').errors).toMatchObject([{ code: 'empty' }]);
  expect(messages(report.warnings.filter(({ code }) => code === 'pods-refused')).sort()).toEqual(
    containing(
      'fresh/root: its Pods would be refused: violates PodSecurity',
      'tight/large: its Pods would be refused: maximum cpu usage per Container is 1',
      'tight/scaled: not all of its Pods would fit: requests.cpu would come to 1.2',
    ),
  );
  expect(report.rehearsal).toMatchObject({ verdict: 'fails', base, head, baseFaults: [] });

  const lineOf = (name) => p.lineAt(report.changes[name].error.source);
  expect(['Deployment greedy', 'Widget silo', 'Service door', 'ConfigMap frozen'].map(lineOf)).toEqual([
    'cpu: 10m',
    'zone: south',
    '- port: 81',
    'key: new',
  ]);
  expect(report.changes['ConfigMap patched'].error.changedAt).toBe('overlay/kustomization.yaml:5');
  expect(report.stderr).toContain('::error file=overlay/kustomization.yaml,line=5,title=overlay on lab::');
  const quality = JSON.parse(readFileSync(join(p.dir, 'quality.json'), 'utf8'));
  expect(quality.filter(({ severity }) => severity === 'blocker')).toHaveLength(report.appErrors.length);
});

it('a sound working tree passes: faults of the base and what cannot be judged are told apart, and nothing is called', async () => {
  let calls = 0;
  const listener = createServer((socket) => socket.destroy(void calls++));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  defer(() => listener.close());
  const { port } = listener.address();
  const clientConfig = { url: `https://127.0.0.1:${port}/hook` };

  const inShop = { namespace: 'shop' };
  const p = project({
    platform: {},
    shop: {
      ...inShop,
      wait: true,
      sops_key_file: 'no-such-key',
      depends_on: ['platform'],
      service_account: 'shop/deployer',
    },
    chart: inShop,
    torn: inShop,
    from: inShop,
    to: inShop,
  });
  // Logging in would run this.
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'touch', args: [join(p.dir, 'logged-in')] };
  const login = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
    clusters: [{ name: 'c', cluster: { server: `https://127.0.0.1:${port}` } }],
    users: [{ name: 'c', user: { exec: { ...exec, interactiveMode: 'Never' } } }],
  };
  writeFileSync(join(p.dir, 'nowhere'), JSON.stringify(login));

  const { recipient } = await ageKey();
  const encrypted = (value) =>
    sops('s.yaml', yaml(value), `--age=${recipient}`, '--encrypted-regex=^(data|stringData)$');
  const pull = (user) => ({
    ...secret('pull', { '.dockerconfigjson': `{"${user}":1}` }),
    type: 'kubernetes.io/dockerconfigjson',
  });
  const twoVersions = crd(GROUP);
  twoVersions.spec.versions.push({ ...twoVersions.spec.versions[0], name: 'v2', storage: false });
  twoVersions.spec.conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
  const rules = [{ apiGroups: ['apps'], apiVersions: ['*'], operations: ['*'], resources: ['deployments'] }];
  const webhooks = [
    { name: 'check.example.test', admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig, rules },
  ];
  const wave = (n) => ({ annotations: { 'trueup.dev/wave': `${n}` } });
  const shop = (n) => [
    deployment('web', { image: `web:${n}` }, wave(1)),
    configMap('after', { n: `${n}` }, wave(2)),
    job('migrate', { image: `web:${n}` }, { annotations: { 'trueup.dev/hook': 'pre-sync' } }),
    job('once', { image: `web:${n}` }, { annotations: { 'trueup.dev/recreate': 'true' } }),
    service('broken', { ports: [{ port: 80 }, { port: 81 }] }),
    service('still-broken', { selector: { n: `v${n}` }, ports: [{ port: 0 }] }),
    service('mended', { ports: [{ port: n > 1 ? 80 : 0 }] }),
    service('dual', { ipFamilyPolicy: 'RequireDualStack', selector: { n: `v${n}` } }),
    configMap('grandfathered', { forbidden: 'yes' }),
    object('cert-manager.io/v1', 'Certificate', 'site', { spec: { n } }),
    object(`${GROUP}/v2`, 'Widget', 'converted', { spec: { n } }),
    object('v1', 'PersistentVolumeClaim', 'grows', { spec: { ...claim(`${n}Gi`), storageClassName: 'fast' } }),
    ...(n > 1
      ? [configMap('abroad', {}, { namespace: 'elsewhere' })]
      : [
          configMap('old', {}, { finalizers: ['example.test/wait'] }),
          object('v1', 'PersistentVolumeClaim', 'data', { spec: claim('1Gi') }),
        ]),
  ];
  const paramKind = { apiVersion: 'v1', kind: 'ConfigMap' };
  const paramRef = { name: 'on-cluster', namespace: 'default', parameterNotFoundAction: 'Deny' };
  const platform = [
    namespace('shop'),
    twoVersions,
    object('storage.k8s.io/v1', 'StorageClass', 'fast', {
      provisioner: 'example.test/disk',
      allowVolumeExpansion: true,
    }),
    ...policy('tidy', "!has(object.data) || !('forbidden' in object.data)"),
    ...policy('limits', 'true', { spec: { paramKind }, binding: { paramRef } }),
  ];
  const base = p.commit({
    'platform/all.yaml': platform,
    'shop/all.yaml': shop(1),
    'shop/pull.yaml': encrypted(pull('canary-one')),
    'chart/Chart.yaml': 'apiVersion: v2\nname: chart\nversion: 1.0.0\n',
    'chart/values.yaml': 'image: task:1\n',
    'chart/templates/job.yaml': yaml(job('run-{{ .Release.Revision }}', { image: 'IMAGE' })).replace(
      'IMAGE',
      '{{ .Values.image }}',
    ),
    'torn/bad.yaml': 'a: [\n',
    'torn/good.yaml': configMap('good', { n: '1' }),
    'from/all.yaml': [configMap('stays'), configMap('moves')],
    'to/all.yaml': [configMap('here')],
  });
  writeFiles(p.work, {
    'platform/all.yaml': [
      ...platform,
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'check', { webhooks }),
      object('v1', 'Service', 'outside', { spec: { type: 'ExternalName', externalName: 'localhost' } }, inShop),
      object('apiregistration.k8s.io/v1', 'APIService', 'v1.metrics.example.test', {
        spec: {
          ...{ group: 'metrics.example.test', version: 'v1', groupPriorityMinimum: 100, versionPriority: 100 },
          ...{ insecureSkipTLSVerify: true, service: { ...inShop, name: 'outside', port } },
        },
      }),
    ],
    'shop/all.yaml': shop(2),
    'shop/pull.yaml': encrypted(pull('canary-two')),
    'shop/login.yaml': encrypted(secret('login', { password: 'canary-three' })),
    'chart/values.yaml': 'image: task:2\n',
    'torn/good.yaml': configMap('good', { n: '2' }),
    'from/all.yaml': [configMap('stays')],
    'to/all.yaml': [configMap('here'), configMap('moves')],
  });
  const report = await p.rehearse(['--base', base, '--worktree'], 0);

  const done = Object.entries(report.changes).map(([name, { action, verified }]) => `${action} ${name}: ${verified}`);
  expect(done.sort()).toEqual([
    'adopt ConfigMap moves: rehearsal',
    'create APIService v1.metrics.example.test: rehearsal',
    'create ConfigMap abroad: rehearsal',
    'create Job run-2: rehearsal',
    'create Secret login: rehearsal',
    'create Service outside: rehearsal',
    'create ValidatingWebhookConfiguration check: rehearsal',
    'delete ConfigMap old: rehearsal',
    'delete Job run-1: rehearsal',
    'hook Job migrate: rehearsal',
    'replace Job once: rehearsal',
    'update Certificate site: none',
    'update ConfigMap after: rehearsal',
    'update ConfigMap good: rehearsal',
    'update Deployment web: rehearsal',
    'update PersistentVolumeClaim grows: rehearsal',
    'update Secret pull: none',
    'update Service dual: rehearsal',
    'update Service mended: rehearsal',
    'update Service still-broken: rehearsal',
    'update Widget converted: rehearsal',
  ]);
  const { verdict, baseFaults, unjudged } = report.rehearsal;
  expect(verdict).toBe('passes');
  expect(baseFaults.map(({ app, source }) => `${app} ${source.split(':')[0]}`).sort()).toEqual([
    'shop shop/all.yaml',
    'shop shop/all.yaml',
    'torn torn/bad.yaml',
  ]);
  expect(unjudged.map(({ code, message }) => `${code} ${message}`).sort()).toEqual(
    containing(
      'cluster-input ConfigMap elsewhere/abroad: the namespace elsewhere',
      "cluster-input ValidatingAdmissionPolicyBinding limits: its policy's parameters",
      'no-crd Certificate shop/site: the CRD of Certificate.cert-manager.io',
      'rights the rights of its service account, shop/deployer',
      'stand-in Secret shop/pull',
      'webhook Deployment shop/web: the webhook check.example.test is not called',
      'webhook Widget shop/converted',
    ),
  );
  expect(messages(report.warnings)).toContainEqual(expect.stringMatching(/shop\/data .* it may hold data/));
  expect([calls, existsSync(join(p.dir, 'logged-in')), report.said.includes('canary')]).toEqual([0, false, false]);
});

it('starts no server unless something renders differently', async () => {
  const p = project({ shop: {}, old: {} });
  const base = p.commit({ 'shop/a.yaml': yaml(configMap('a')), 'old/a.yaml': 'a: [\n' });
  const comment = p.commit({ 'shop/a.yaml': `# why\n${yaml(configMap('a'))}`, 'old/a.yaml': '\na: [\n' });
  const quiet = await p.rehearse(['--base', base, '--ref', comment], 0);
  expect(quiet.rehearsal).toMatchObject({ verdict: 'unchanged', kubernetesVersions: [], baseFaults: [{ app: 'old' }] });
  expect([quiet.rehearsal.unjudged, quiet.stderr]).toMatchObject([[{ app: 'old', code: 'prerequisite' }], '']);

  const broken = p.commit({ 'shop/b.yaml': 'b: [\n' });
  const { status, stdout, stderr } = await p.run(['--base', comment, '--ref', broken, '--rehearse']);
  expect([status, stderr]).toEqual([1, '']);
  expect(stdout).toMatch(
    /^Rehearsal: the sync would fail\.\n.*with no server: 1 error\.\n.*error: shop on lab: shop\/b\.yaml/s,
  );

  const stray = await p.run(['--base', base, '--rules', 'rules.yaml']);
  expect([stray.status, stray.stderr]).toEqual([2, expect.stringContaining('--rules goes with --rehearse')]);
});
