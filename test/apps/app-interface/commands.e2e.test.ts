import { expect, test } from 'vitest';
import {
  configMap,
  crd,
  deployment,
  eventually,
  faultProxy,
  rule,
  secret,
  trueup,
  unique,
  widget,
  writes,
} from '../../support/index.js';
import { append, edit } from './fixture.js';
import { createFixtureSite } from './site.js';

const TOOLS = 'data/services/tools/dev.yml';

/** Only the namespace `tools`, which exists already. */
async function toolsSite() {
  const site = await createFixtureSite(/clusters\/dev|tools/);
  return Object.assign(site, { tools: await site.dev.createNamespace(site.own('tools')) });
}

test('integrations lists them in the order of a sync', async () => {
  const { integrations } = JSON.parse((await trueup(['integrations', '-o', 'json'])).stdout);
  expect(integrations.map(({ name }) => name.replace('openshift-', '')).join(' ')).toBe(
    'namespaces namespace-labels limitranges resourcequotas network-policies vault-secrets resources routes prometheus-rules saas-deploy rolebindings clusterrolebindings groups serviceaccount-tokens',
  );
});

test('validate reports every fault of a tree, with no cluster and no secret store', async () => {
  const site = await createFixtureSite();
  site.configure({ secrets: undefined });
  expect((await site.run(['validate'])).status).toBe(0);
  site.change(
    edit('data/users/dev1.yml', 'shop-dev', 'gone', site.files),
    edit('data/services/shop/prod.yml', 'policy/quota', 'policy/limits', site.files),
    edit('resources/shop/web.yml.j2', '{{ replicas }}', '{{ count }}', site.files),
    append(
      'data/services/edge/dev.yml',
      'openshiftResources: [{provider: vault-secret, path: db}, {provider: resource, path: /db.yml}]',
      {
        ...edit('data/services/edge/dev.yml', '[ConfigMap]', '[ConfigMap, Secret]', site.files),
      },
    ),
    { 'resources/db.yml': secret('db', {}) },
    { 'data/copy.yml': site.files[TOOLS] },
  );
  const { status, said, events } = await site.run(['validate']);
  expect([status, events]).toEqual([1, []]);
  for (const place of ['users/dev1.yml:5', 'shop/prod.yml:8', 'web.yml.j2:8', 'data/copy.yml:2', 'resources/db.yml:1'])
    expect(said).toContain(place);
});

test('validate alone minds a dangling $ref that nothing reads, and tells each once', async () => {
  const site = await toolsSite();
  site.change({
    'data/app.yml':
      "$schema: /app-sre/app-1.yml\nown: {$ref: '#/x'}\nfine: {$ref: /app.yml}\nteams:\n- $ref: /gone.yml\n",
  });
  expect((await site.run(['--dry-run', 'sync'])).status).toBe(0);
  site.change({ 'data/user.yml': '$schema: /access/user-1.yml\norg_username: a\nroles: [{$ref: /lost.yml}]\n' });
  const { errors, apps } = JSON.parse((await site.run(['--output', 'json', 'validate'])).stdout);
  const sources = [errors, ...apps.map((app) => app.errors)].flat().map(({ source }) => source);
  expect(new Set(sources)).toEqual(new Set(['data/app.yml:5', 'data/user.yml:3']));
  expect(errors.filter(({ source }) => source === 'data/user.yml:3').length).toBeLessThan(2);
  expect(errors).toContainEqual({
    code: 'dangling-ref',
    message: 'teams[0] refers to /gone.yml, which is not in data/',
    source: 'data/app.yml:5',
  });
});

test('a broken file fails only the runs that may depend on it', async () => {
  const site = await toolsSite();
  const statusOf = async (...args) => (await site.run(['--dry-run', ...args])).status;
  site.change({ 'data/user.yml': '$schema: /access/user-1.yml\nroles: [' });
  const { status, said } = await site.run(['openshift-resources']);
  expect([status, said]).toEqual([0, expect.stringContaining('data/user.yml')]);
  expect(await statusOf('openshift-rolebindings')).toBe(1);
  site.change({ 'data/other.yml': '$schema: /openshift/namespace-1.yml\nname: [' });
  expect(await statusOf('openshift-resources')).toBe(1);
  expect(await statusOf('openshift-resources', '--namespace-name', site.tools)).toBe(0);
  site.change({ 'data/other.yml': '{{{' });
  expect(await statusOf('openshift-resources', '--namespace-name', site.tools)).toBe(1);
});

test("one pass, and its preview, cover a custom resource whose CRD is among another namespace's resources", async () => {
  const site = await toolsSite();
  const group = `${unique()}.example.com`;
  const definition = crd(group, 'Widget');
  const operator = await site.dev.createNamespace(site.own('works'));
  site.change(edit(TOOLS, 'ServiceAccount', 'Widget', site.files), {
    'resources/tools/deployer.yml': widget(group, 'w'),
    'resources/crd.yml': definition,
    'data/works.yml': {
      $schema: '/openshift/namespace-1.yml',
      name: operator,
      cluster: { $ref: '/clusters/dev.yml' },
      managedResourceTypes: ['CustomResourceDefinition'],
      managedResourceNames: [{ resource: 'CustomResourceDefinition', resourceNames: [definition.metadata.name] }],
      openshiftResources: [{ provider: 'resource', path: '/crd.yml' }],
    },
  });
  const { real } = await site.converge(['openshift-resources']);
  expect(site.actionsOf(real)).toContain('dev create Widget tools/w');
});

test('a name that is nowhere is a usage error', async () => {
  const site = await toolsSite();
  for (const flag of ['--namespace-name', '--cluster-name', '--exclude-cluster']) {
    const { errors } = await site.report(['openshift-resources', flag, 'nowhere'], { status: 2 });
    expect(errors[0].message).toContain('"nowhere"');
  }
  expect((await site.report(['openshift-resources', '--external'])).apps).toEqual([]);
});

test("qontract-reconcile's objects are adopted in place by the matching integration alone", async () => {
  const site = await toolsSite();
  const { dev, tools } = site;
  const marked = (integration) => ({ annotations: { 'qontract.integration': integration, 'qontract.sha256sum': 'x' } });
  const web = (env, metadata = {}) => deployment('web', { container: { env } }, metadata);
  const env = [
    { name: 'A', value: '1' },
    { name: 'B', value: '2' },
  ];
  for (const object of [
    web(env, marked('openshift_resources')),
    configMap('theirs', {}, marked('openshift-saas-deploy')),
  ]) {
    await dev.kubectl(['apply', '-n', tools, '-f', '-'], JSON.stringify(object));
  }
  const before = await dev.get('Deployment', 'web', tools);
  site.change(edit(TOOLS, 'ServiceAccount', 'Deployment, ConfigMap', site.files), {
    'resources/tools/deployer.yml': web(env),
  });

  expect(site.actionsOf(await site.report(['openshift-resources']))).toEqual(['dev adopt Deployment tools/web']);
  const after = await dev.get('Deployment', 'web', tools);
  expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
  expect(after.metadata.annotations).not.toHaveProperty(['qontract.integration']);

  site.change({ 'resources/tools/deployer.yml': web(env.slice(1)) });
  await site.report(['openshift-resources']);
  expect((await dev.get('Deployment', 'web', tools)).spec.template.spec.containers[0].env).toEqual(env.slice(1));

  site.change({ 'resources/tools/deployer.yml': [web(env), configMap('theirs')] });
  expect((await site.report(['openshift-resources'], { status: 1 })).said).toContain('openshift-saas-deploy');
});

test('a label and a recycled ConfigMap from before the move restart nothing, and leave when git drops them', async () => {
  const site = await toolsSite();
  const { dev, tools } = site;
  const recycled = { 'qontract.recycle': 'true' };
  const map = (data, more = {}) => configMap('map', data, { annotations: { ...recycled, ...more } });
  const user = deployment('web', { container: { envFrom: [{ configMapRef: { name: 'map' } }] } });
  const items = [map({ a: '1', b: '2' }, { 'qontract.integration': 'openshift_resources' }), user];
  await dev.kubectl(['apply', '-n', tools, '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await dev.kubectl(['label', 'namespace', tools, 'team=old', 'theirs=x']);
  site.change(edit(TOOLS, '[ServiceAccount]', '[ConfigMap]\nlabels: {team: old}', site.files), {
    'resources/tools/deployer.yml': map({ a: '1', b: '2' }),
  });
  expect((await site.report()).changes.map(({ action }) => action)).not.toContain('restart');

  site.change(edit(TOOLS, /labels.*/, '', site.files), { 'resources/tools/deployer.yml': map({ a: '1' }) });
  expect(site.actionsOf(await site.report())).toContain('dev restart Deployment tools/web');
  expect((await dev.get('ConfigMap', 'map', tools)).data).toEqual({ a: '1' });
  const { labels } = (await dev.get('Namespace', tools)).metadata;
  expect([labels.team, labels.theirs]).toEqual([undefined, 'x']);
});

test("delete: true cannot take trueup's own state with it", async () => {
  const site = await toolsSite();
  await site.report();
  site.change(edit(TOOLS, /name: .*/, `name: ${site.stateNamespace}\ndelete: true`, site.files));
  expect((await site.run(['openshift-namespaces'])).said).toContain(site.stateNamespace);
  expect((await site.dev.get('Namespace', site.stateNamespace)).metadata.deletionTimestamp).toBeUndefined();
});

test('a cluster-scoped custom resource needs its name listed, and clusterAdmin uses the admin token', async () => {
  const site = await toolsSite();
  const group = `${unique()}.example.com`;
  await site.dev.apply(crd(group, 'Widget', { scope: 'Cluster' }));
  site.change(edit(TOOLS, 'ServiceAccount', `Widget.${group}`, site.files), {
    'resources/tools/deployer.yml': widget(group, 'w'),
  });
  expect((await site.report(['openshift-resources'], { status: 1 })).said).toContain(
    'managedResourceNames must list it',
  );

  const limited = await site.dev.user({ cluster: [rule(['*'], ['configmaps', 'secrets', 'namespaces'])] });
  site.configure({ secrets: { 'clusters/dev': { token: limited.token, admin: site.logins.dev.token } } });
  site.change(
    append(TOOLS, 'clusterAdmin: true\nmanagedResourceNames: [{resource: Widget, resourceNames: [w]}]', site.files),
  );
  expect((await site.report(['openshift-resources'], { status: 1 })).said).toContain('no clusterAdminAutomationToken');
  site.change(
    append('data/clusters/dev.yml', 'clusterAdminAutomationToken: {path: clusters/dev, field: admin}', site.files),
  );
  expect((await site.report(['openshift-resources'])).actions).toEqual(['create Widget w']);
});

test('a role that expires is revoked, however many hold it, and --support-role-ref names a Role', async () => {
  const site = await toolsSite();
  const role = `$schema: /access/role-1.yml\naccess: [{namespace: {$ref: /services/tools/dev.yml}, role: local}]\n`;
  const users = Array.from({ length: 22 }, (_, i) => ({
    [`data/users/${i}.json`]: {
      $schema: '/access/user-1.yml',
      org_username: `user${i}`,
      roles: [{ $ref: '/role.yml' }],
    },
  }));
  site.change(append(TOOLS, 'managedRoles: true', site.files), { 'data/role.yml': role }, ...users);
  await site.report(['openshift-rolebindings', '--support-role-ref']);
  expect((await site.dev.get('RoleBinding', 'local-user0', site.tools)).roleRef.kind).toBe('Role');
  site.change({ 'data/role.yml': `${role}expirationDate: 2001-01-01\n` });
  await site.report(['openshift-rolebindings']);
  expect(await site.dev.list('RoleBinding', site.tools)).toEqual([]);
});

test("a binding's kind of role and a quota's scopes can change, although the server holds them immutable", async () => {
  const site = await toolsSite();
  const quota = (scope) => ({
    'data/quota.json': {
      $schema: '/openshift/quota-1.yml',
      quotas: [{ name: 'q', resources: { pods: 1 }, scopes: [scope] }],
    },
  });
  const access = [{ namespace: { $ref: '/services/tools/dev.yml' }, role: 'view' }];
  site.change(append(TOOLS, 'managedRoles: true\nquota: {$ref: /quota.json}', site.files), quota('Terminating'), {
    ...edit('data/clusters/dev.yml', 'openshift-resourcequotas', '', site.files),
    'data/role.json': { $schema: '/access/role-1.yml', access },
    'data/user.json': { $schema: '/access/user-1.yml', org_username: 'u', roles: [{ $ref: '/role.json' }] },
  });
  await site.report();
  site.change(quota('NotTerminating'));
  site.configure({ app_interface: { support_role_ref: true } });
  expect(site.actionsOf(await site.report())).toEqual([
    'dev replace ResourceQuota tools/q',
    'dev replace RoleBinding tools/view-u',
  ]);
});

test('annotate previews the one request that it sends, is idempotent, and leaves every byte', async () => {
  const site = await toolsSite();
  const { dev, tools } = site;
  const group = `${unique()}.example.com`;
  const text = 'é 日本語 😀 \u0085 \u2028 \u007f \ufeff';
  await dev.apply(crd(group));
  const objects = [
    { ...configMap('map', { text }), binaryData: { blob: 'AP/+gA==' } },
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'secret' }, data: { blob: 'AP/+gA==' } },
    widget(group, 'custom', { text, large: 'LARGE', nested: [{ empty: {} }] }),
  ];
  for (const object of objects) {
    const { name } = object.metadata;
    const kind = object.kind === 'Widget' ? `Widget.${group}` : object.kind;
    const path = await dev.path(kind, name, tools);
    await dev.request(
      'POST',
      await dev.path(kind, '', tools),
      JSON.stringify(object).replace('"LARGE"', '9007199254740993'),
    );
    const payload = async () => {
      const { text, body } = await dev.request('GET', path);
      return [{ ...body, metadata: body.metadata.uid }, text.includes('9007199254740993')];
    };
    const patches = ({ events }) =>
      events.filter(({ verb, requestURI }) => verb !== 'get' && requestURI.startsWith(path));
    const before = await payload();
    const args = ['openshift-resources-annotate', 'dev', tools, kind, name];

    const preview = await site.run(['--dry-run', ...args]);
    expect([preview.status, writes(preview.events)]).toEqual([0, []]);
    expect(preview.stdout).toContain('would annotate');
    const real = await site.report(args);
    const [sent, ...more] = writes(patches(real));
    expect([Object.keys(sent.requestObject), more]).toEqual([['metadata'], []]);
    expect(patches(preview).map(({ requestObject }) => requestObject)).toEqual([sent.requestObject]);
    expect(real.apps[0].warnings).toMatchObject([{ code: 'undeclared' }]);
    expect(await payload()).toEqual(before);
    if (name === 'map') expect(writes((await site.report(args)).events)).toEqual([]);
  }
  expect(site.actionsOf(await site.report(['--dry-run', 'openshift-resources']))).toEqual([
    'dev create ServiceAccount tools/deployer',
    'dev delete ConfigMap tools/map',
    'dev delete Secret tools/secret',
    'dev delete Widget tools/custom',
  ]);
});

test('annotate fails alike in both modes, retries a conflict, and does not warn of what git declares', async () => {
  const site = await toolsSite();
  const { dev, tools } = site;
  const args = ['openshift-resources-annotate', 'dev', tools, 'sa', 'deployer'];
  const preview = await site.report(['--dry-run', ...args], { status: 1 });
  expect((await site.report(args, { status: 1 })).apps[0].errors).toEqual(preview.apps[0].errors);

  await dev.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'deployer', namespace: tools } });
  let attempts = 0;
  const proxy = await faultProxy(dev, async ({ write, path }) => {
    if (!write || !path.includes('/deployer') || attempts++ > 0) return;
    await dev.patch('ServiceAccount', 'deployer', tools, { metadata: { labels: { raced: 'yes' } } });
  });
  site.configure({ clusters: { dev: { state_namespace: site.stateNamespace } } });
  site.routeThrough(proxy, 'dev');
  expect((await site.report(args)).apps[0]).toMatchObject({ warnings: [], changes: [{ applied: true }] });
  expect(attempts).toBe(2);
  expect((await dev.get('ServiceAccount', 'deployer', tools)).metadata.labels).toMatchObject({ raced: 'yes' });
});

test('run-integration obeys its variables, and its shards share the namespaces out', async () => {
  const site = await createFixtureSite();
  const env = {
    CONFIG: site.configFile,
    INTEGRATION_NAME: 'openshift-namespaces',
    INTEGRATION_EXTRA_ARGS: `--cluster-name 'dev' --thread-pool-size "2"`,
    DRY_RUN: '--dry-run',
    RUN_ONCE: 'true',
    LOG_LEVEL: 'ERROR',
    SHARDS: '2',
  };
  const run = (more) => trueup(['run-integration', '-o', 'json'], { env: { ...env, ...more } });
  const shards = await Promise.all(['0', '1'].map(async (SHARD_ID) => JSON.parse((await run({ SHARD_ID })).stdout)));
  expect(shards.flatMap(site.actionsOf).sort()).toEqual(
    ['edge', 'shop', 'tools'].map((name) => `dev create Namespace ${name}`),
  );
  for (const wrong of [
    { DRY_RUN: 'true' },
    { INTEGRATION_NAME: 'openshift-route' },
    { INTEGRATION_EXTRA_ARGS: '--dry-run' },
  ]) {
    expect(await run({ SHARD_ID: '0', ...wrong })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(Object.keys(wrong)[0]),
    });
  }
  expect(writes(site.events())).toEqual([]);
});

test('run-integration keeps going through a broken commit, and serves metrics', async () => {
  const site = await toolsSite();
  const env = { INTEGRATION_NAME: 'openshift-resources', SLEEP_DURATION_SECS: '1', PROMETHEUS_PORT: '0' };
  const loop = site.start(['run-integration'], { env });
  const { url } = await loop.waitForLog('listening');
  await loop.waitForLog('pass ended');
  site.change({ 'resources/tools/deployer.yml': '{{{' });
  await loop.waitForLog(({ source }) => source === 'resources/tools/deployer.yml:1');
  expect(await (await fetch(`${url}/metrics`)).text()).toContain(
    `app="openshift-resources/${site.tools}",cluster="dev",state="failed"} 1`,
  );
  site.change({
    'resources/tools/deployer.yml': { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'next' } },
  });
  await eventually(() => site.dev.get('ServiceAccount', 'next', site.tools));
  expect((await loop.stop()).status).toBe(0);
});

test('the daemon runs the integrations on the clusters that only git describes', async () => {
  const site = await createFixtureSite(/clusters\/dev|tools/);
  site.configure({ daemon: { listen: '127.0.0.1:0' } });
  const daemon = site.start(['daemon']);
  const account = () => site.dev.get('ServiceAccount', 'deployer', site.own('tools'));
  await eventually(account, { timeoutMs: 30_000 });
  expect((await daemon.stop()).status).toBe(0);
});
