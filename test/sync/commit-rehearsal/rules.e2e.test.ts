import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { toYaml } from '../../../src/manifest/print.js';
import { readRules } from '../../../src/sync/commit-rehearsal/rules-file.js';
import { configMap, crd, createSite, defer, secret, tempDir, widget, writeFiles, writes } from '../../support/index.js';
import { object, policy, project } from './support.js';

const FORMAT_1 = join(import.meta.dirname, 'rules-1.yaml');

it("a cluster's exported rules hold no secret, and judge a change as that cluster and version would", async () => {
  const site = await createSite();
  const { cluster, name, namespace } = site;
  const group = `${name}.example.test`;
  const annotations = { copy: 'canary-annotation' };
  const mine = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } };
  const takes = (kind, parameter) => ({
    spec: { paramKind: { apiVersion: 'v1', kind } },
    binding: { matchResources: mine, paramRef: { name: parameter, namespace, parameterNotFoundAction: 'Allow' } },
  });
  const webhook = {
    ...{ name: `check.${group}`, admissionReviewVersions: ['v1'], sideEffects: 'None', failurePolicy: 'Ignore' },
    clientConfig: { service: { namespace, name: 'none', path: '/canary-path' } },
    rules: [{ apiGroups: [group], apiVersions: ['*'], operations: ['*'], resources: ['*'] }],
  };
  const widgets = crd(group, 'Widget', {
    spec: { type: 'object', properties: { size: { type: 'integer', maximum: 5 } } },
  });
  await cluster.apply(configMap('limit', { most: '1' }, { namespace, annotations }));
  await cluster.apply(configMap('unrelated', { key: 'canary-map' }, { namespace }));
  await cluster.apply(secret('token', { key: 'canary-secret' }, { namespace }));
  for (const each of [
    { ...widgets, metadata: { ...widgets.metadata, annotations } },
    ...policy(name, '!has(object.data) || size(object.data) <= int(params.data.most)', takes('ConfigMap', 'limit')),
    ...policy(`${name}-secret`, 'true', takes('Secret', 'token')),
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, { webhooks: [webhook] }),
    object('storage.k8s.io/v1', 'StorageClass', name, { provisioner: group, parameters: { key: 'canary-class' } }),
  ]) {
    await cluster.apply(each);
    defer(() => cluster.delete(each.kind, each.metadata.name));
  }

  const exported = await site.run(['export-rules']);
  expect(exported.status, exported.stderr).toBe(0);
  expect(exported.stdout).not.toMatch(/canary|managedFields|resourceVersion/);
  expect(exported.stderr).toContain(`${name}-secret, which are Secrets`);
  expect(writes(exported.events)).toEqual([]);
  expect(exported.events.filter(({ objectRef }) => objectRef?.resource === 'secrets')).toEqual([]);

  // The server is shared, and other tests' rules must not judge this one's objects.
  const [header, ...rules] = parseAllDocuments(exported.stdout).map((document) => document.toJS());
  expect(header).toMatchObject({
    metadata: { name: 'lab' },
    format: 1,
    kubernetesVersion: expect.stringMatching(/^v1\./),
  });
  const own = rules.filter(({ metadata }) => `${metadata.name} ${metadata.namespace}`.includes(name));
  const p = project({ shop: { namespace } });
  writeFileSync(join(p.dir, 'rules.yaml'), [header, ...own].map((each) => toYaml(each)).join('---\n'));
  const base = p.commit({ 'shop/all.yaml': [configMap('settings'), widget(group, 'a', { size: 1 })] });
  const head = p.commit({
    'shop/all.yaml': [
      configMap('settings', { a: '1', b: '2' }),
      widget(group, 'a', { size: 6 }),
      widget(group, 'b', { size: 2 }),
      configMap('lost', {}, { namespace: 'no-such-namespace' }),
      object('networking.k8s.io/v1', 'ServiceCIDR', 'since-1-33', { spec: { cidrs: ['10.200.0.0/24'] } }),
    ],
  });
  const report = await p.rehearse(
    ['--base', base, '--ref', head, '--rules', 'rules.yaml', '--kube-version', '1.32'],
    1,
  );
  expect(report.appErrors.map(({ message }) => message).sort()).toEqual([
    expect.stringMatching(/^ConfigMap no-such-namespace\/lost: .*export the rules again/),
    expect.stringMatching(new RegExp(`^ConfigMap .*/settings: .*it breaks ${name}`)),
    expect.stringMatching(/^ServiceCIDR .*no kind ServiceCIDR/),
    expect.stringMatching(/^Widget .*\/a: .*less than or equal to 5/),
  ]);
  expect(report.rehearsal.kubernetesVersions).toEqual(['1.32']);
  expect(report.changes['Widget b'].notes).toEqual([`Not judged: the webhook check.${group} is not called.`]);

  const old = await p.run(['--base', base, '--ref', head, '--rehearse', '--kube-version', '1.20']);
  expect([old.status, old.stderr]).toEqual([2, expect.stringContaining('KUBEBUILDER_ASSETS')]);
});

it('objects after a header are for its cluster, and others for all', async () => {
  const folder = writeFiles(tempDir(), { 'sub/crd.json': crd('example.test'), 'README.md': 'no manifest' });
  const rulesFor = await readRules([FORMAT_1, folder], ['lab', 'prod']);
  const kinds = ({ objects }) => objects.map(({ resource }) => resource.kind);
  expect(rulesFor('lab')).toMatchObject({ exported: true, kubernetesVersion: 'v1.32.9-eks-1' });
  expect(kinds(rulesFor('lab'))).toEqual(['Namespace', 'CustomResourceDefinition']);
  expect([rulesFor('prod').exported, kinds(rulesFor('prod'))]).toEqual([false, ['CustomResourceDefinition']]);
});

it.each([
  ['a newer format', (text) => text.replace('format: 1', 'format: 2'), /newer trueup/],
  ['an unknown cluster', (text) => text.replace('name: lab', 'name: lap'), /no such cluster.*lab/],
  ['a bad version', (text) => text.replace(/v1\.32\S+/, '1.32'), /kubernetesVersion must be text/],
  ['a Secret', (text) => text.replace('Namespace', 'Secret'), /takes no Secret/],
  ['broken YAML', () => 'a: [', /./],
  ['nothing', () => '', /holds no manifest/],
])('rules with %s are refused', async (_, edit, said) => {
  const folder = writeFiles(tempDir(), { 'rules.yaml': edit(readFileSync(FORMAT_1, 'utf8')) });
  const refusal = { code: 'bad-rules', message: expect.stringMatching(said) };
  await expect(readRules([join(folder, 'rules.yaml')], ['lab'])).rejects.toMatchObject(refusal);
});
