import { expect, test } from 'vitest';
import { configMap, createSite, namespace, rule, secret, unique, writes } from '../../support/index.js';

const stateOf = ({ apps }, name) => apps.find((app) => app.name === name)?.state;

test('a new folder becomes an app, and a vanished one is an orphan until the set opts in', async () => {
  const site = await createSite({ app: false, files: { 'apps/one/a.yaml': configMap('one') } });
  site.configure({
    app_sets: { all: { glob: 'apps/{app}', name: '${app}', namespace: site.namespace, max_deletes: 1 } },
  });
  site.commit({ 'apps/two/a.yaml': configMap('two'), 'apps/big/a.yaml': [configMap('b1'), configMap('b2')] });
  expect((await site.report()).apps.map(({ name }) => name).sort()).toEqual(['big', 'one', 'two']);

  site.commit({ 'apps/two': null, 'apps/big': null });
  const orphaned = await site.report();
  expect([stateOf(orphaned, 'two'), orphaned.actions]).toEqual(['orphaned', []]);

  site.configure({ app_sets: { all: { prune_vanished: true } } });
  expect(stateOf(await site.report(['sync'], { status: 1 }), 'big')).toBe('failed');
  const left = await site.cluster.list('ConfigMap', site.namespace);
  expect(left.map(({ metadata }) => metadata.name)).toEqual(['b1', 'b2', 'one']);
  expect(stateOf(await site.report(['sync'], { status: 1 }), 'two')).toBeUndefined();
});

async function tenantSite(keys = {}) {
  const site = await createSite({ app: false });
  const rights = {
    namespaces: {
      [site.namespace]: [
        rule(['get', 'list', 'watch', 'create', 'patch', 'update', 'delete'], ['configmaps', 'roles']),
      ],
    },
  };
  const account = await site.cluster.serviceAccount(site.namespace, 'deployer', rights);
  const shop = { path: 'app', namespace: site.namespace, service_account: `${site.namespace}/deployer`, ...keys };
  site.configure({ apps: { shop } });
  return { site, account };
}

test("every request about a tenant's objects is impersonated, and none about its inventory is", async () => {
  const { site, account } = await tenantSite();
  const hook = configMap('hook', {}, { annotations: { 'trueup.dev/hook': 'pre-sync' } });
  site.commit({ 'app/a.yaml': [configMap('a'), configMap('b'), hook] });
  await site.report();
  site.commit({ 'app/a.yaml': [configMap('a', { key: 'new' }), hook] });
  expect((await site.report(['sync', '--wait'])).actions).toContain('delete ConfigMap b');
  await site.report(['status']);

  const asked = site.events().filter(({ objectRef }) => objectRef?.resource === 'configmaps');
  const who = (inNamespace) => [
    ...new Set(
      asked
        .filter(({ objectRef }) => objectRef.namespace === inNamespace)
        .map((event) => event.impersonatedUser?.username),
    ),
  ];
  expect(who(site.namespace)).toEqual([account.name]);
  expect(who(site.stateNamespace)).toEqual([undefined]);
});

test("a tenant's commit cannot grant, read or claim more than its account may", async () => {
  const { site } = await tenantSite();
  const where = { namespace: site.namespace };
  site.configure({ apps: { platform: { path: 'platform', namespace: site.namespace } } });
  await site.cluster.apply({
    ...secret('guarded', { token: 'not-for-tenants' }, { ...where, labels: { note: 'private-label' } }),
  });
  site.commit({ 'platform/a.yaml': configMap('theirs', { owner: 'platform' }) });
  await site.report(['sync', 'platform']);

  const role = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'Role',
    metadata: { name: 'more' },
    rules: [rule(['get'], ['secrets'])],
  };
  const forged = configMap('theirs', { owner: 'tenant' }, { annotations: { 'trueup.dev/app': 'platform' } });
  site.commit({ 'app/a.yaml': [role, secret('guarded', { token: 'x' }), forged] });
  const { apps, said } = await site.report(['sync', 'shop'], { status: 1 });
  const errors = apps[0].errors.map(({ message }) => message).join('\n');
  for (const name of ['more', 'guarded', 'theirs']) expect(errors).toContain(name);
  expect(said).not.toMatch(/private-label|not-for-tenants/);
  expect([await site.get('Role', 'more'), (await site.get('ConfigMap', 'theirs')).data]).toEqual([
    undefined,
    { owner: 'platform' },
  ]);

  // Marks in git are not believed: the object is the tenant's own.
  site.commit({ 'app/a.yaml': configMap('mine', {}, { annotations: { 'trueup.dev/app': 'platform' } }) });
  await site.report();
  expect((await site.get('ConfigMap', 'mine')).metadata.annotations['trueup.dev/app']).toBe('shop');
});

test('a tenant cannot hold up another app by asking for what its account may not have', async () => {
  const { site } = await tenantSite();
  site.configure({ apps: { platform: { path: 'platform', namespace: site.namespace } } });
  site.commit({ 'platform/a.yaml': secret('new', { a: 'platform' }), 'app/a.yaml': secret('new', { a: 'tenant' }) });
  const report = await site.report(['sync'], { status: 1 });
  expect([stateOf(report, 'platform'), stateOf(report, 'shop')]).toEqual(['synced', 'failed']);
});

test('allow_namespaces refuses other namespaces and cluster scope before anything is written', async () => {
  const site = await createSite();
  const [other, fresh] = [await site.cluster.createNamespace(), unique('ns')];
  site.configure({ apps: { shop: { allow_namespaces: [site.namespace] } } });
  site.commit({
    'app/a.yaml': [
      configMap('fine'),
      configMap('abroad', {}, { namespace: other }),
      namespace(fresh, { namespace: site.namespace }),
    ],
  });
  const { apps, events } = await site.report(['sync'], { status: 1 });
  expect(apps[0].errors.map(({ message }) => message).sort()).toEqual([
    expect.stringContaining('abroad'),
    expect.stringContaining(fresh),
  ]);
  expect(events.filter(({ requestURI }) => requestURI.includes(other) || requestURI.includes(fresh))).toEqual([]);
  expect(writes(events).filter(({ objectRef }) => objectRef.namespace === site.namespace)).toEqual([]);
});
