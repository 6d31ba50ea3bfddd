import { beforeAll, expect, test } from 'vitest';
import { writes } from '../../support/index.js';
import { append, edit, FIXTURE } from './fixture.js';
import { createFixtureSite } from './site.js';

// One story: each test goes on from the state that the last one left.

const SHOP = 'data/services/shop/dev.yml';
const site = await createFixtureSite();
const { files } = site;

async function sync(args = ['sync'], options = {}) {
  const report = await site.report(args, options);
  return { ...report, actions: site.actionsOf(report) };
}

beforeAll(async () => {
  await site.prod.kubectl(['apply', '--server-side', '-f', '-'], FIXTURE['crds.yml']);
  await Promise.all(['Route', 'PrometheusRule'].map((kind) => site.prod.path(kind)));
});

test('an integration fails, and does not pass in silence, where its namespace does not exist', async () => {
  const { apps } = await sync(['--dry-run', 'openshift-limitranges', '--internal'], { status: 1 });
  expect(apps).toMatchObject([{ name: `openshift-limitranges/${site.shop}`, cluster: 'dev', ok: false }]);
});

test('one dry run covers new namespaces with their contents, and the sync does just that', async () => {
  const { preview, real } = await site.converge();
  expect(preview.changes.filter(({ verified }) => verified === 'none')).toEqual([]);
  expect(site.actionsOf(real).filter((action) => action.startsWith('prod'))).toEqual([
    'prod create ClusterRoleBinding view-ops1-gh',
    'prod create ConfigMap edge/proxy',
    'prod create ConfigMap shop/proxy',
    'prod create ConfigMap shop/settings',
    'prod create Deployment shop/web',
    'prod create LimitRange shop/small',
    'prod create Namespace edge',
    'prod create Namespace shop',
    'prod create NetworkPolicy shop/allow-from-edge-namespace',
    'prod create PrometheusRule shop/shop',
    'prod create ResourceQuota shop/compute',
    'prod create RoleBinding edge/admin-ops1-gh',
    'prod create RoleBinding shop/admin-ops1-gh',
    'prod create RoleBinding shop/view-dev1-gh',
    'prod create RoleBinding shop/view-dev2-gh',
    'prod create Route shop/web',
    'prod create Secret shop/db',
    'prod create Service shop/web',
    'prod update Namespace edge',
    'prod update Namespace shop',
  ]);
  const { dev, prod, shop, own } = site;
  expect((await prod.get('Namespace', shop)).metadata.labels.team).toBe('retail');
  expect((await prod.get('Secret', 'db', shop)).data.key).toBe('AP8=');
  expect((await dev.get('Deployment', 'web', shop)).spec.replicas).toBe(1);
  expect((await dev.get('NetworkPolicy', `allow-from-${own('edge')}-namespace`, shop)).spec.ingress).toEqual([
    { from: [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': own('edge') } } }] },
  ]);
  expect((await dev.get('RoleBinding', `edit-${own('tools')}-deployer`, shop)).subjects).toEqual([
    { kind: 'ServiceAccount', name: 'deployer', namespace: own('tools') },
  ]);
});

test('a quiet run writes nothing and asks nothing about any one namespace', async () => {
  const { events } = await sync();
  expect(writes(events)).toEqual([]);
  expect(events.map(({ requestURI }) => requestURI).filter((uri) => /shop-|edge-|tools-/.test(uri))).toEqual([]);
});

test('status knows the clusters that only git describes', async () => {
  const { apps } = await site.report(['status', `openshift-vault-secrets/${site.shop}`]);
  expect(apps.map(({ cluster, state }) => `${cluster} ${state}`)).toEqual(['dev synced', 'prod synced']);
});

test("an added subject and an added key are drift, and others' labels are not", async () => {
  const { dev, shop, own } = site;
  const subject = { kind: 'User', name: 'guest' };
  await dev.patch('RoleBinding', `edit-${own('dev1')}`, shop, [{ op: 'add', path: '/subjects/-', value: subject }]);
  await dev.patch('ConfigMap', 'proxy', shop, { data: { extra: 'x' } });
  await dev.patch('Namespace', shop, '', { metadata: { labels: { theirs: 'x' } } });
  site.change(edit(SHOP, /labels: .*/, 'labels: {tier: one}', files));
  expect((await sync()).actions).toEqual([
    'dev update ConfigMap shop/proxy',
    'dev update Deployment shop/web',
    'dev update Namespace shop',
    'dev update RoleBinding shop/edit-dev1',
  ]);
  const { labels } = (await dev.get('Namespace', shop)).metadata;
  expect(labels).toMatchObject({ theirs: 'x', tier: 'one' });
  expect(labels).not.toHaveProperty('team');
});

test('a workload restarts once when recycled data changes, and not for other changes', async () => {
  const template = async () => (await site.dev.get('Deployment', 'web', site.shop)).spec.template;
  const before = await template();
  site.change(edit('resources/shop/settings.yml', '  annotations:', '  labels: {a: b}\n  annotations:', files));
  expect((await sync(['sync', '--cluster', 'dev'])).actions).toEqual(['dev update ConfigMap shop/settings']);
  expect(await template()).toEqual(before);

  site.change(edit('resources/shop/settings.yml', 'EUR', 'USD', files));
  site.configure({
    secrets: { 'shop/dev/db': { password: 'dev-password-2' }, 'shop/prod/db': { password: 'prod-password-2' } },
  });
  const { real } = await site.converge(['sync', '--cluster', 'dev']);
  expect(site.actionsOf(real)).toEqual([
    'dev restart Deployment shop/web',
    'dev update ConfigMap shop/settings',
    'dev update Secret shop/db',
  ]);
  expect(await template()).not.toEqual(before);
  expect(
    (await sync(['openshift-vault-secrets', '--exclude-cluster', 'dev', '--thread-pool-size', '2'])).actions,
  ).toEqual(['prod restart Deployment shop/web', 'prod update Secret shop/db']);
  await sync(['openshift-resources', '--external']);
});

test('a store value in a ConfigMap is never shown, however it was transformed and after it has left git', async () => {
  const plain = files['resources/tools/deployer.yml'];
  const map = (value) =>
    `${plain}---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: url}\ndata: {url: "${value}"}\n`;
  const args = ['--log-level', 'DEBUG', 'openshift-resources', '--namespace-name', site.own('tools')];
  site.change(
    edit(
      'data/services/tools/dev.yml',
      /\].*provider: resource/s,
      ', ConfigMap]\nopenshiftResources:\n- provider: resource-template',
      files,
    ),
  );
  site.change({ 'resources/tools/deployer.yml': map("db://{{ vault('shop/dev/db', 'password') | reverse }}") });
  expect((await sync(args)).actions).toEqual(['dev create ConfigMap tools/url']);
  expect((await site.dev.get('ConfigMap', 'url', site.own('tools'))).data.url).toBe('db://2-drowssap-ved');
  site.change({ 'resources/tools/deployer.yml': map('none') });
  expect((await sync(['--dry-run', ...args])).actions).toEqual(['dev update ConfigMap tools/url']);
  site.change({ 'resources/tools/deployer.yml': plain });
  expect((await sync(args)).actions).toEqual(['dev delete ConfigMap tools/url']);
  for (const value of ['drowssap', 'password-', btoa('dev-password-2'), site.logins.dev.token])
    expect(site.said).not.toContain(value);
});

test('broken files remove nothing, and hold up no revocation or prune elsewhere', async () => {
  const sound = { ...files };
  const broken = [
    'data/users/dev1.yml',
    'data/policy/limits.yml',
    'resources/shop/web.yml.j2',
    'data/services/edge/dev.yml',
  ];
  site.change(
    ...broken.map((path) => ({ [path]: '{{{' })),
    { 'data/users/dev2.yml': null },
    edit('data/roles/on-call.yml', '2099', '2001', files),
    edit('data/services/tools/dev.yml', /openshiftResources.*/s, '', files),
  );
  const preview = await sync(['--dry-run', 'sync'], { status: 1 });
  const real = await sync(['sync'], { status: 1 });
  expect(real.actions).toEqual(preview.actions);
  expect(real.changes.filter(({ applied }) => !applied)).toEqual([]);
  expect(real.actions).toEqual([
    'dev delete RoleBinding shop/edit-dev2',
    'dev delete ServiceAccount tools/deployer',
    'prod delete ClusterRoleBinding view-ops1-gh',
    'prod delete RoleBinding edge/admin-ops1-gh',
    'prod delete RoleBinding shop/admin-ops1-gh',
    'prod delete RoleBinding shop/view-dev2-gh',
  ]);
  expect(await site.dev.get('RoleBinding', `edit-${site.own('dev1')}`, site.shop)).toBeDefined();
  site.change(...broken.map((path) => ({ [path]: sound[path] })));
  expect((await sync(['sync', '--cluster', 'dev'])).actions).toEqual([]);
});

test('a commit cannot send a token to another server, and the other cluster goes on', async () => {
  const sound = files['data/clusters/dev.yml'];
  site.change(edit('data/clusters/dev.yml', site.dev.server, site.prod.server, files));
  const { apps, events } = await sync(['openshift-vault-secrets', '--namespace-name', site.shop], { status: 1 });
  expect(apps).toMatchObject([
    { cluster: 'dev', errors: [{ code: 'no-credentials', source: 'data/clusters/dev.yml:4' }] },
    { cluster: 'prod', ok: true },
  ]);
  expect(events.filter(({ objectRef }) => objectRef?.namespace === site.own('tools'))).toEqual([]);
  site.change({ 'data/clusters/dev.yml': sound });
});

test('a namespace whose file goes loses its bindings and nothing else; only delete: true deletes one', async () => {
  site.change(
    { [SHOP]: null },
    edit('data/roles/shop-dev.yml', /- .*shop\/dev.*\n/, '', files),
    edit('data/roles/deploy.yml', /access:.*/s, '', files),
    append('data/services/edge/dev.yml', 'delete: true', files),
  );
  const { actions, apps } = await sync(['sync', '--cluster', 'dev']);
  expect(actions).toEqual([
    'dev delete Namespace edge',
    'dev delete RoleBinding shop/edit-dev1',
    'dev delete RoleBinding shop/edit-tools-deployer',
  ]);
  expect(apps.find(({ name }) => name === `openshift-resources/${site.shop}`).state).toBe('orphaned');
  expect((await site.dev.get('Namespace', site.shop)).metadata.deletionTimestamp).toBeUndefined();
  expect((await site.dev.get('Namespace', site.own('edge'))).metadata.deletionTimestamp).toBeDefined();
  expect((await sync(['sync', '--cluster', 'dev'])).actions).toEqual([]);
});
