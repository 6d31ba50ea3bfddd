import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { ociRegistry } from '../../../sources/servers.js';
import { configMap, deployment, ROOT } from '../../../support/index.js';
import { EXAMPLE_SAAS_FILE, FIXTURE, SECRETS } from '../fixture.js';
import { codeRepo, fleet, lister, SAAS, saasFile, target, template, URL } from './support.js';

const NAMES = ['A', 'B', 'C', 'D', 'E', 'IMAGE_TAG', 'COMMIT_SHA'];
const rule = { apiVersion: 'monitoring.coreos.com/v1', kind: 'PrometheusRule', metadata: { name: 'rule' } };
const CODE = {
  'web.yml': template([configMap('web', Object.fromEntries(NAMES.map((name) => [name, `\${${name}}`])))], NAMES),
  'image.yml': template([deployment('web', { image: '${IMAGE}' })], ['IMAGE']),
  'built.yml': template([deployment('web', { image: '${IMAGE}:${IMAGE_TAG}' })], ['IMAGE', 'IMAGE_TAG']),
  'digest.yml': template([configMap('web', { a: '${REPO_DIGEST} ${IMAGE_DIGEST}' })], ['REPO_DIGEST', 'IMAGE_DIGEST']),
  'plain/a.yaml': [configMap('a', { a: '${A}' }), configMap('b')],
  'plain/deep/rule': JSON.stringify({ ...rule, spec: { groups: [{ rules: [{ annotations: { a: 'b' } }, {}] }] } }),
  'plain/OWNERS': 'just: [text',
  'elsewhere/a.yaml': configMap('a', {}, { namespace: 'kube-system' }),
  'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  'chart/templates/a.yaml': `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {plain: {{ list .Release.Namespace .Values.deep.on | toJson | quote }}, sum: {{ .Values.url | sha256sum }}}`,
};
const secretParameter = (name, path = 'shop/db', more = {}) => ({ name, secret: { path, field: 'word', ...more } });

let code;
let list;
const only = (more = {}, ...rest) => ({ 'data/saas.yml': saasFile([target('stage', more)], ...rest) });

beforeAll(async () => {
  code = codeRepo(CODE);
  const secrets = {
    'shop/db': { word: 'from-the-store' },
    'shop/stage': { word: btoa('decoded-word') },
    'shop/theirs': { word: 'for-prod-only', allow_namespaces: ['prod'] },
  };
  list = await lister({ remotes: code.remotes, secrets });
});

describe('parameters', () => {
  test('go from environment to saas file, template and target, and in each a secret wins', async () => {
    const of = (value, ...names) => ({ parameters: Object.fromEntries(names.map((name) => [name, value])) });
    const { app } = await list({
      'data/env-stage.yml': { ...fleet()['data/env-stage.yml'], ...of('env', 'A', 'B', 'C', 'D') },
      ...only(
        { ...of('target', 'D', 'E'), secretParameters: [secretParameter('E')] },
        { ...of('file', 'B', 'C', 'D'), secretParameters: [secretParameter('C')] },
        { ...of('template', 'C', 'D'), hash_length: 10 },
      ),
    });
    expect(app.objects.web.data).toEqual({
      ...{ A: 'env', B: 'file', C: 'template', D: 'target', E: 'from-the-store' },
      ...{ IMAGE_TAG: code.first.slice(0, 10), COMMIT_SHA: code.first },
    });
    expect(app.resources[0]).toMatchObject({ secretAt: ['/data/E'], source: expect.stringContaining('//web.yml') });
  });

  test("are written as Python writes them, name each other, and in a target see the target's namespace", async () => {
    const parameters = {
      A: { z: [true, 'é'], a: 1 },
      B: false,
      C: '${B} ${D} ${E}',
      D: 2,
      IMAGE_TAG: '{{{ resource.namespace.cluster.name }}}',
    };
    const secretParameters = [secretParameter('E', 'shop/{{{ resource.namespace.name }}}', { format: 'base64' })];
    const { app } = await list(only({ parameters, secretParameters }));
    expect(app.objects.web.data).toMatchObject({ A: '{"a": 1, "z": [true, "\\u00e9"]}', D: '2', IMAGE_TAG: 'lab' });
    expect(app.objects.web.data.C).toMatch(/^false .* decoded-word$/);
    expect(app.resources[0].secretAt.sort()).toEqual(['/data/C', '/data/E']);
  });

  test('give IMAGE_TAG a channel on request, and stand in for secrets when sealed', async () => {
    const files = only(
      { parameters: { CHANNEL: 'beta' }, secretParameters: [secretParameter('A')] },
      { use_channel_in_image_tag: true },
    );
    const { data } = (await list(files, { sealed: true })).app.objects.web;
    expect(data).toMatchObject({ IMAGE_TAG: `beta-${code.first.slice(0, 7)}`, A: expect.stringMatching(/^standin/) });
  });
});

test('a directory is taken as it is, less what the saas file does not manage, which is not pruned either', async () => {
  const file = {
    managedResourceTypes: ['ConfigMap', 'PrometheusRule'],
    managedResourceNames: [{ resource: 'ConfigMap', resourceNames: ['a'] }],
  };
  const { app, errors } = await list(
    only({ parameters: { A: 'x' } }, file, { provider: 'directory', path: '/plain/' }),
  );
  expect([errors, Object.keys(app.objects), app.objects.a.data]).toEqual([[], ['a', 'rule'], { a: '${A}' }]);
  expect(app.objects.rule.spec.groups[0].rules).toEqual([
    { annotations: { a: 'b', html_url: `${URL}/tree/main/plain/` } },
    {},
  ]);
  expect(app.warnings).toMatchObject([{ message: 'ConfigMap b is skipped: managedResourceNames does not list it' }]);
  expect(['b', 'c'].map((name) => !!app.spare({ group: '', kind: 'ConfigMap', name }))).toEqual([true, false]);
});

test('a chart gets the parameters as values, and what it derives from a secret is masked', async () => {
  const given = {
    parameters: { deep: { on: true }, url: 'db://${word}' },
    secretParameters: [secretParameter('word')],
  };
  const { app, errors } = await list(only(given, {}, { provider: 'helm', path: '/chart' }));
  expect(errors).toEqual([]);
  expect(app.objects['release-name'].data.plain).toBe('["stage",true]');
  expect(app.resources[0].secretAt).toEqual(['/data/sum']);
});

const image = (IMAGE, file = {}) => only({ parameters: { IMAGE } }, file, { path: '/image.yml' });
const APP = { $schema: '/app-sre/app-1.yml', name: 'shop' };
const BLOCKS = {
  $schema: '/app-interface/app-interface-settings-1.yml',
  imagePatternsBlockRules: [{ environmentLabelSelector: { type: 'stage' }, imagePatterns: ['quay.io/shop/wip'] }],
};
const doubling = Object.fromEntries([...Array(40).keys()].map((i) => [`P${10 + i}`, `x\${P${9 + i}}\${P${9 + i}}`]));

test.each([
  [/saas.yml:\d+ the image quay.io\/shopping:1 of Deployment web fits none/, image('quay.io/shopping:1')],
  [/fits none of the imagePatterns/, image('quay.io/shop/web:1', { imagePatterns: undefined })],
  [/settings.yml:3 .* is blocked in this environment/, { ...image('quay.io/shop/wip:1'), 'data/settings.yml': BLOCKS }],
  [
    /with upstream, .* Jenkins .*remotes/,
    only({ upstream: {}, parameters: { IMAGE: 'quay.io/shop/web' } }, {}, { path: '/built.yml' }),
  ],
  [/slos .* Prometheus/, only({ slos: [{ $ref: '/slo.yml' }] })],
  [
    /not under allowedSecretParameterPaths/,
    only({ secretParameters: [secretParameter('A')] }, { allowedSecretParameterPaths: ['sho'] }),
  ],
  [
    /saas.yml:\d+ the saas file needs allowedSecretParameterPaths/,
    only({ secretParameters: [secretParameter('A')] }, { allowedSecretParameterPaths: undefined }),
  ],
  [
    /needs allowedSecretParameterPaths to read the secret "shop\/db"/,
    {
      ...only({}, { allowedSecretParameterPaths: [] }),
      'data/env-stage.yml': { ...fleet()['data/env-stage.yml'], secretParameters: [secretParameter('A')] },
    },
  ],
  [/allow_namespaces .* leave out lab\/stage/, only({ secretParameters: [secretParameter('A', 'shop/theirs')] })],
  [/has no "word" at "shop\/none"/, only({ secretParameters: [secretParameter('A', 'shop/none')] })],
  [/cannot call vault/, only({ parameters: { A: '{{{ vault("shop/db", "word") }}}' } })],
  [/is over 2 MiB/, only({ parameters: doubling })],
  [/needs the parameter CHANNEL/, only({}, { use_channel_in_image_tag: true })],
  [/needs the parameter REGISTRY_IMG/, only({}, {}, { path: '/digest.yml' })],
  [/saas.yml:\d+ there is no "wep.yml" .*did you mean "web.yml"/, only({}, {}, { path: '/wep.yml' })],
  [/needs a file/, only({}, {}, { path: '/plain' })],
  [/needs a folder with a Chart.yaml/, only({}, {}, { path: '/plain', provider: 'helm' })],
  [/names the namespace "kube-system"/, only({}, {}, { path: '/elsewhere', provider: 'directory' })],
  [
    /must belong to the saas file's app/,
    { ...only({}, { validateTargetsInApp: true, app: { $ref: '/app.yml' } }), 'data/app.yml': APP },
  ],
  [/disable must be true or false/, only({ disable: 'later' })],
  [/did you mean "delete"/, only({ delet: true })],
  [/managedResourceTypes is missing/, only({}, { managedResourceTypes: undefined })],
  [/is published by no target/, only({ promotion: { subscribe: ['nobody'] } })],
  [/refers to \/gone.yml, which is not in data/, { 'data/saas.yml': saasFile([target('gone')]) }],
  [/give one of the two targets a name/, { 'data/saas.yml': saasFile([target('stage'), target('stage')]) }],
])('refuses with %s', async (message, files) => {
  const { errors, app } = await list(files);
  expect(errors[0]).toMatch(message);
  expect(app?.resources ?? []).toEqual([]);
});

test('a repository that [[remotes]] does not allow is refused at the target', async () => {
  const refused = list(only({}, {}, { url: 'https://other.example.invalid/web' }));
  await expect(refused).rejects.toMatchObject({
    message: /remotes/,
    source: expect.stringMatching(/^data\/saas.yml:\d+/),
  });
});

test('fields that only report or tune are named in one warning', async () => {
  const files = only(
    { promotion: { auto: true }, upstream: { name: 'build' } },
    { pipelinesProvider: { $ref: '/tekton.yml' }, slack: { channel: 'a' } },
  );
  const { app, errors } = await list(files);
  expect(errors).toEqual([]);
  expect(app.warnings).toMatchObject([
    { message: expect.stringMatching(/pipelinesProvider .*Tekton.*slack.*upstream .*Jenkins.*promotion.auto/) },
  ]);
});

test.each([
  [['namespace[*]'], ['namespace[?@.name="prod"]'], ['stage']],
  [['$.namespace[?(@.cluster.name=~"^l" & @.environment.labels.type != \'stage\')]'], [], ['prod']],
  [['namespace[?@.path=="/stage.yml"]', 'namespace[?@.environment["name"]=prod]'], [], ['stage', 'prod']],
  [['namespace[?@.skupperSite]'], [], []],
  [['namespace[?(@.name=="a" | @.name=="prod")]'], [], /is not supported/],
  [['namespace[?@.name=~"("]'], [], /no regular expression/],
])('the selector %j less %j', async (include, exclude, expected) => {
  const dynamic = { provider: 'dynamic', ref: 'main', namespaceSelector: { jsonPathSelectors: { include, exclude } } };
  const { apps, errors } = await list({ 'data/saas.yml': saasFile([dynamic]) });
  if (expected instanceof RegExp) expect(errors[0]).toMatch(expected);
  else expect([errors, Object.keys(apps).sort()]).toEqual([[], expected.map((name) => `${name}/shop/web`).sort()]);
});

describe('channels', () => {
  const subscriber = target('prod', { promotion: { subscribe: ['tested'], soakDays: 2 } });
  const publisher = {
    $schema: '/app-sre/saas-file-target-1.yml',
    ...target('stage', { name: 'a', promotion: { publish: ['tested'] } }),
  };
  const files = (file = {}) => ({
    'data/saas.yml': saasFile([{ $ref: '/a.yml' }, subscriber], file),
    'data/a.yml': publisher,
  });

  test("a subscriber waits for each publisher, and its app's lists of versions count", async () => {
    const withApp = (lists) => ({
      ...files({ app: { $ref: '/app.yml' } }),
      'data/app.yml': { ...APP, codeComponents: [{ url: URL, ...lists }] },
    });
    const { apps } = await list(withApp({ hotfixVersions: ['abc'] }));
    expect(apps['stage/shop/web/a'].publishes).toBe(true);
    expect(apps['prod/shop/web'].subscription).toEqual({ soakMs: 2 * 86_400_000, exempt: ['abc'] });
    expect(apps['prod/shop/web'].after).toContainEqual({
      name: `${SAAS}/stage/shop/web/a`,
      cluster: 'lab',
      needs: 'promotion',
    });
    expect((await list(withApp({ blockedVersions: [code.first] }))).errors).toEqual([
      expect.stringContaining('blockedVersions'),
    ]);
  });

  test('a saas file that cannot be read stops its possible subscribers, and every prune of a target', async () => {
    const { apps } = await list({
      ...files(),
      'data/other.yml': '$schema: /app-sre/saas-file-2.yml\npublish: [tested',
    });
    expect(apps['prod/shop/web'].errors[0].message).toContain('data/other.yml');
    expect(apps['stage/shop/web/a'].errors).toEqual([]);
    expect(apps['stage/shop/web/a'].spare({ group: '', kind: 'ConfigMap', name: 'x' })).toContain('data/other.yml');
  });
});

test('digests come from the registry, and `images` and `upstream` wait for the tag of the commit', async () => {
  const registry = await ociRegistry();
  const tag = code.first.slice(0, 7);
  const digest = await registry.pushArtifact('shop/web', tag, { 'a.yaml': configMap('a') });
  const listWith = await lister({ remotes: [...code.remotes, ...registry.remotes()] });
  const REGISTRY_IMG = `${registry.host}/shop/web`;
  const files = (name) => ({
    ...only(
      { parameters: { REGISTRY_IMG }, images: [{ org: { $ref: '/org.yml' }, name }] },
      { imagePatterns: [registry.host] },
      { path: '/digest.yml' },
    ),
    'data/org.yml': { $schema: '/dependencies/quay-org-1.yml', name: 'shop', instance: { $ref: '/quay.yml' } },
    'data/quay.yml': { $schema: '/dependencies/quay-instance-1.yml', url: registry.host },
  });
  const { app } = await listWith(files('web'));
  expect(app.pins).toMatchObject([{ kind: 'oci', digest }]);
  expect(app.objects.web.data.a).toBe(`${REGISTRY_IMG}@${digest} ${digest}`);
  expect((await listWith(files('unbuilt'))).errors).toEqual([expect.stringContaining(`has no tag "${tag}"`)]);
  const built = (IMAGE) =>
    listWith(only({ upstream: {}, parameters: { IMAGE } }, { imagePatterns: [registry.host] }, { path: '/built.yml' }));
  expect((await built(REGISTRY_IMG)).errors).toEqual([]);
  expect((await built(`${REGISTRY_IMG}-unbuilt`)).errors).toEqual([expect.stringContaining('has no tag')]);
});

test('the example deploys to both clusters', async () => {
  const folder = join(ROOT, 'fixtures/shop-code/openshift');
  const shop = codeRepo(
    Object.fromEntries(
      readdirSync(folder).map((name) => [`openshift/${name}`, readFileSync(join(folder, name), 'utf8')]),
    ),
  );
  const listWith = await lister({
    remotes: [{ url: 'https://git.example.com/retail/shop', mirror: shop.remote }],
    secrets: SECRETS,
  });
  const { listing, errors, apps } = await listWith({ ...FIXTURE, ...EXAMPLE_SAAS_FILE });
  expect(errors).toEqual([]);
  expect(listing.apps.filter(({ integration }) => integration === SAAS).map(({ cluster }) => cluster)).toEqual([
    'dev',
    'prod',
  ]);
  expect(apps['shop/shop/api'].objects.api.spec.replicas).toBe(3);
});
