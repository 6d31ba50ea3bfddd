import { describe, expect, test } from 'vitest';
import { saasDeploy } from '../../../src/apps/app-interface/integrations/saas-deploy.js';
import { sectionFor } from '../../../src/cli/integrations/runner.js';
import { configMap } from '../../support/index.js';
import { append, EXAMPLE_SAAS_FILE, edit, FIXTURE, listFixture, SECRETS } from './fixture.js';

const SHOP = 'data/services/shop/dev.yml';
const TOOLS = 'data/services/tools/dev.yml';

test('the fixture renders to the objects that each integration promises', async () => {
  const { apps, errors } = await listFixture();
  const only = (key) => apps[key].resources.map(({ resource }) => resource);
  expect(errors).toEqual([]);
  expect(apps['prod resources/shop'].names).toEqual(['settings', 'web', 'web', 'proxy']);
  expect(only('prod resources/shop')[0]).not.toHaveProperty('$schema');
  expect(only('prod resources/shop')[1].spec.template.spec.containers[0].env).toEqual([
    { name: 'CLUSTER', value: 'prod' },
    { name: 'LOG_LEVEL', value: 'info' },
  ]);
  expect(only('prod resourcequotas/shop')[0].spec).toEqual({
    hard: { 'limits.memory': '8Gi', pods: '20' },
    scopes: ['NotTerminating'],
  });
  expect(only('prod vault-secrets/shop')[0].data).toEqual({ password: btoa('prod-password-1'), key: 'AP8=' });
  expect(only('prod prometheus-rules/shop')[0].spec.groups[0].rules[0]).toMatchObject({
    expr: 'shop:errors:ratio5m{namespace="shop"} > 0.05',
    annotations: { summary: '{{ $value }} of requests to prod fail' },
  });
  expect(apps['dev rolebindings/shop'].names).toEqual(['edit-dev1', 'edit-dev2', 'edit-tools-deployer']);
  expect(apps['prod rolebindings/shop'].names).toEqual(['view-dev1-gh', 'view-dev2-gh', 'admin-ops1-gh']);
  expect(apps['prod clusterrolebindings'].names).toEqual(['view-ops1-gh']);
  expect(apps['dev routes/edge']).toMatchObject({ resources: [], policy: { allowEmpty: true } });
  expect(apps).not.toHaveProperty(['dev resourcequotas/shop']);
  expect(apps).not.toHaveProperty(['dev rolebindings/tools']);
});

test('every fault in a tree is reported at once, with its file and line', async () => {
  const { errors } = await listFixture({
    ...edit(SHOP, '/policy/limits.yml', '/policy/quota.yml'),
    ...edit('data/services/shop/prod.yml', 'managedRoles: true', 'managedRoles: "yes"'),
    ...edit('data/services/edge/prod.yml', 'team: platform', 'team: 7'),
    ...edit('data/roles/on-call.yml', '2099-01-01', '2099-02-30'),
    ...edit('data/users/dev1.yml', 'shop-dev', 'gone'),
    ...edit('data/users/dev2.yml', 'roles:', 'role:'),
    ...edit('data/shared/base.yml', 'proxy.yml', 'gone.yml'),
    'data/services/tools/copy.yml': FIXTURE[TOOLS],
    'data/users/ops2.yml': FIXTURE['data/users/ops1.yml'].replace('ops1-gh', 'ops2-gh'),
    'data/unused.yml': '$schema: /openshift/quota-1.yml\nquotas:\n- name: a\n',
    'data/untyped.json': '{"name": "x"}',
    'data/other.yml': '$schema: /app-sre/app-1.yml\nanything: [1]\n',
    'data/README.md': 'not: [yaml',
  });
  expect(errors).toEqual([
    'data/roles/on-call.yml:3 expirationDate must be a date such as "2030-01-31"',
    'data/services/edge/prod.yml:3 labels.team must be a string: put it in quotes',
    `${SHOP}:7 limitRanges refers to /policy/quota.yml, whose $schema is /openshift/quota-1.yml and not /openshift/limitrange-1.yml`,
    'data/services/shop/prod.yml:6 managedRoles must be true or false',
    `data/services/tools/copy.yml:2 the namespace "tools" on "dev" is also defined in ${TOOLS}`,
    `${TOOLS}:2 the namespace "tools" on "dev" is also defined in data/services/tools/copy.yml`,
    'data/shared/base.yml:5 openshiftResources[0].path names /shared/gone.yml, which is not in resources/',
    'data/untyped.json:1 $schema is missing',
    'data/unused.yml:3 quotas[0].resources is missing',
    'data/users/dev1.yml:5 roles[0] refers to /roles/gone.yml, which is not in data/',
    'data/users/dev2.yml:4 role is not a known field (did you mean "roles"?)',
    'data/users/ops1.yml:2 the org_username "ops1" is also defined in data/users/ops2.yml',
    'data/users/ops2.yml:2 the org_username "ops1" is also defined in data/users/ops1.yml',
  ]);
});

describe('a fault fails only the apps that read it', () => {
  const tools = (object, more = '') => ({
    'resources/tools/deployer.yml': object,
    ...(more && edit(TOOLS, 'managedResourceTypes: [ServiceAccount]', more)),
  });
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'r' } };
  const names = 'managedResourceTypes: [ConfigMap]\nmanagedResourceNames: [{resource: ConfigMap, resourceNames: [a]}]';
  const inTools = ['dev resources/tools'];

  test.each([
    ['an unparsable quota', { 'data/policy/quota.yml': 'a: [' }, ['prod resourcequotas/shop'], 'quota.yml:1'],
    [
      'an environment that only templates read',
      { 'data/environments/test.yml': null },
      ['dev resources/shop'],
      'not in data/',
    ],
    [
      'an environment that is a role',
      edit(SHOP, 'environments/test', 'roles/deploy'),
      ['dev resources/shop'],
      'role-1.yml and not',
    ],
    ['a misspelt field', edit(SHOP, 'limitRanges', 'limitranges'), ['dev limitranges/shop'], 'did you mean'],
    [
      'a source on another cluster',
      edit(SHOP, 'edge/dev', 'edge/prod'),
      ['dev network-policies/shop'],
      'another cluster',
    ],
    ['an unsupported provider', append(TOOLS, '- provider: rhcs-cert'), inTools, '"rhcs-cert" is not supported'],
    ['an empty resource file', tools('# nothing\n'), inTools, 'holds no object'],
    ['a resource file that is no manifest', tools('a: b\n'), inTools, 'not a manifest'],
    ['an unmanaged kind', tools(configMap('a')), inTools, 'managedResourceTypes does not list'],
    [
      'a kind of another group',
      tools(role, 'managedResourceTypes: [ClusterRole.example.com]'),
      inTools,
      'does not list',
    ],
    ['an unmanaged name', tools(configMap('b'), names), inTools, 'not among the managedResourceNames'],
    [
      'another namespace',
      tools(configMap('a', {}, { namespace: 'shop' }), names),
      inTools,
      'names the namespace "shop"',
    ],
    ['an unnamed cluster-scoped object', tools(role, 'managedResourceTypes: [ClusterRole]'), inTools, 'cluster-scoped'],
    [
      'a shared resource given again',
      append(SHOP, '- {provider: resource, path: /shared/proxy.yml}'),
      ['dev resources/shop'],
      'ConfigMap proxy is already provided',
    ],
    [
      'a route that is no Route',
      append(SHOP, '- {provider: route, path: /shared/proxy.yml}'),
      ['dev routes/shop'],
      'must be a Route',
    ],
    [
      'invalid JSON',
      edit('resources/shop/settings.yml', '"EUR"', 'EUR'),
      ['dev resources/shop', 'prod resources/shop'],
      'not valid JSON',
    ],
    [
      'an undefined variable',
      edit(SHOP, 'replicas: 1', 'count: 1'),
      ['dev resources/shop'],
      'web.yml.j2:8 "replicas" is undefined',
    ],
    ['a path that climbs out', edit(TOOLS, '/tools/deployer.yml', '/../crds.yml'), inTools, 'not in resources/'],
  ])('%s', async (_, changes, failing, message) => {
    const { failed, errors } = await listFixture(changes);
    expect(failed).toEqual(failing);
    expect(errors).toEqual([expect.stringContaining(message)]);
  });
});

test("a fault that an app reports is not everyone's", async () => {
  const { listing } = await listFixture(append(TOOLS, '- provider: rhcs-cert\n- {provider: resource, path: /gone}'));
  expect(listing.errors).toEqual([]);
});

test('an item with a misspelt provider does not read as a removal to the integration that it was meant for', async () => {
  const { apps } = await listFixture(edit(SHOP, 'vault-secret', 'vault-secrt'));
  const member = { kind: 'Secret', namespace: 'shop', name: 'db', source: SHOP };
  expect(apps['dev vault-secrets/shop'].spare(member)).toContain(`${SHOP} is broken`);
  expect(apps['prod vault-secrets/shop'].spare(member)).toBeUndefined();
});

test('a tree may lie in a folder, and config.toml may choose the integrations', async () => {
  const moved = Object.entries(FIXTURE).flatMap(([path, text]) => [
    [path, null],
    [`ai/${path}`, text],
  ]);
  const section = { path: 'ai/', integrations: ['openshift-routes'] };
  const { listing, apps } = await listFixture(Object.fromEntries(moved), { section });
  expect(new Set(listing.apps.map((app) => app.integration))).toEqual(new Set(['openshift-routes']));
  expect(apps['prod routes/shop'].resources[0].source).toBe('ai/resources/shop/route.yml');
});

test('saas files, groups and tokens are left alone unless config.toml or a subcommand asks for them', async () => {
  const usedWith = async (files, section) =>
    new Set((await listFixture(files, { section })).listing.apps.map((app) => app.integration));
  await expect(usedWith(EXAMPLE_SAAS_FILE, {})).rejects.toThrow('no [[remotes]] entry covers');
  const [all, unasked] = [await usedWith({}, {}), await usedWith(EXAMPLE_SAAS_FILE, { integrations: undefined })];
  expect([...all]).toEqual(expect.arrayContaining(['openshift-groups', 'openshift-serviceaccount-tokens']));
  expect([...unasked]).toEqual([...all].filter((name) => !/groups|serviceaccount-tokens/.test(name)));
  const { integrations } = sectionFor({ appInterface: {} }, saasDeploy);
  expect(integrations).toEqual(expect.arrayContaining([...unasked, saasDeploy.name]));
});

test('a wrong path or integration in config.toml is an error, and never an empty list', async () => {
  expect((await listFixture({}, { section: { path: 'nowhere' } })).errors[0]).toContain('nowhere/data/ holds no');
  await expect(listFixture({}, { section: { integrations: ['openshift-route'] } })).rejects.toThrow('did you mean');
});

test("an app of config.toml cannot share an integration's inventory", async () => {
  const config = { clusters: { dev: {} }, apps: { 'openshift-clusterrolebindings': { path: 'resources/tools' } } };
  const { listing, apps } = await listFixture({}, { config });
  expect(listing.errors).toMatchObject([{ code: 'name-collision' }]);
  expect(apps).not.toHaveProperty(['dev clusterrolebindings']);
});

test("a cluster's disable may be a reference, and a broken one does not read as nothing disabled", async () => {
  const referring = edit('data/clusters/dev.yml', /disable:.*/s, 'disable: {$ref: /off.yml}\n');
  const off = '$schema: /openshift/cluster-integrations-1.yml\nintegrations: [openshift-resources]\n';
  const { apps, errors } = await listFixture({ ...referring, 'data/off.yml': off });
  expect([errors, apps['dev resources/shop']]).toEqual([[], undefined]);
  expect((await listFixture(referring)).failed).toContain('dev resources/shop');
});

test('the active one of automationTokens is used, may be base64, and none of them can be read from git', async () => {
  const item = (path, active) =>
    `- {name: t, namespace: n, active: ${active}, secret: {path: ${path}, field: token, format: base64}}\n`;
  const server = /https:\S+/.exec(FIXTURE['data/clusters/dev.yml'])[0];
  const { listing, errors } = await listFixture(
    edit(
      'data/clusters/dev.yml',
      /^automationToken:.*\n( .*\n)*/m,
      `automationTokens:\n${item('shop/dev/db', false)}${item('new', true)}`,
    ),
    { config: { secrets: { ...SECRETS, new: { server, token: btoa('the-new-token') } } } },
  );
  expect(listing.clusters.find(({ name }) => name === 'dev').direct.token).toBe('the-new-token');
  expect(errors).toEqual([expect.stringContaining('"shop/dev/db" holds a cluster\'s token')]);
});

test('symlinks to files and folders are followed, and a bad one fails only what needs it', async () => {
  const { apps, errors, failed } = await listFixture(
    {
      'resources/shared/proxy.yml': null,
      'vendor/proxy.yml': FIXTURE['resources/shared/proxy.yml'],
      'resources/tools/deployer.yml': null,
      ...edit(SHOP, '/policy/limits.yml', '/alias/limits.yml'),
    },
    {
      links: {
        'resources/shared': '../vendor',
        'resources/tools/deployer.yml': '../../../outside.yml',
        'data/alias': 'policy',
        'data/again.yml': 'services/shop/dev.yml',
      },
    },
  );
  expect(apps['dev resources/shop'].names).toContain('proxy');
  expect(apps['dev limitranges/shop'].resources[0].source).toBe('data/policy/limits.yml');
  expect([failed, errors]).toEqual([['dev resources/tools'], [expect.stringContaining('outside the repository')]]);
});

test("a template can read its namespace's app", async () => {
  const changes = {
    ...edit(TOOLS, 'provider: resource', 'provider: resource-template', append(TOOLS, 'app: {$ref: /app.yml}')),
    'resources/tools/deployer.yml':
      'apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: {{ resource.namespace.app.name }} }',
  };
  const { apps } = await listFixture({ ...changes, 'data/app.yml': '$schema: /app-sre/app-1.yml\nname: kit\n' });
  expect(apps['dev resources/tools'].names).toEqual(['kit']);
  expect((await listFixture(changes)).errors).toEqual([expect.stringContaining('app refers to /app.yml')]);
});
