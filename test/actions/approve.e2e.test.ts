import { expect, test } from 'vitest';
import { approve } from '../../src/actions/approve.js';
import { configMap, createSite, faultProxy, namespace, secret, sharedCluster } from '../support/index.js';
import { ann, bob, inProcess } from './in-process.js';

const shop = { app: 'shop', clusters: [], dryRun: false };
const settings = (key) => ({ 'app/settings.yaml': configMap('settings', { key }) });

async function approvalSite(files = settings('1')) {
  const site = await createSite({ app: { approval: true }, files });
  const { act, daemonPass, history } = inProcess(site);
  return Object.assign(site, {
    daemonPass,
    history,
    approve: async (request = {}, actor = ann) =>
      (await act((session) => approve(session, actor, { ...shop, ...request }))).approvals[0],
    value: async () => (await site.get('ConfigMap', 'settings'))?.data.key,
    edit: (name, key) => site.cluster.patch('ConfigMap', name, site.namespace, { data: { key } }),
  });
}

test('an approval is of one plan: it is used once, and lapses when the inputs or the changes move', async () => {
  const site = await approvalSite({ ...settings('1'), 'app/other.yaml': configMap('other') });
  const waits = async () => expect(await site.daemonPass()).toMatchObject({ state: 'awaiting-approval' });
  await site.approve();
  expect(await site.daemonPass()).toMatchObject({ state: 'synced' });
  await expect(site.approve()).rejects.toMatchObject({ code: 'nothing-to-approve' });

  site.commit(settings('2'));
  await waits();
  const shown = await site.approve({ dryRun: true });
  site.commit(settings('3'));
  await expect(site.approve()).rejects.toMatchObject({ code: 'plan-moved' });
  await waits();
  await expect(site.approve({ plans: [shown.plan] })).rejects.toMatchObject({ code: 'plan-moved' });

  // The inputs move, and come back.
  await site.approve();
  site.commit(settings('4'));
  await waits();
  site.commit(settings('3'));
  await waits();

  // The value that the plan would replace moves. The pass then repairs it.
  await site.approve();
  await site.edit('settings', 'by hand');
  await waits();
  await waits();
  expect(await site.value()).toBe('1');

  await site.approve();
  site.commit({ 'README.md': 'Not part of the app.' });
  await site.edit('other', 'by hand');
  expect(await site.daemonPass()).toMatchObject({ state: 'synced' });
  expect(await site.value()).toBe('3');
  const { history, actions } = await site.history();
  expect(history[0].actor).toBe('Ann <ann@example.invalid>');
  expect(actions.map(({ summary }) => summary.endsWith('(lapsed)'))).toEqual([false, true, true, false]);

  site.commit(settings('1'));
  await waits();
  await site.approve();
  await site.daemonPass();
  site.commit(settings('3'));
  await waits();
  const requests = site.record();
  await waits();
  expect(requests().filter(({ verb, requestURI }) => verb === 'patch' && !requestURI.includes('dryRun'))).toEqual([]);
});

test("another value of a secret is another plan, also before the cluster has a key, and the value isn't stored", async () => {
  const login = (password) => ({ 'app/login.yaml': secret('login', { password }) });
  const site = await approvalSite(login('first-password'));
  for (const password of ['second-password', 'third-password']) {
    site.commit(login(`almost-${password}`));
    const { plan } = await site.approve({ dryRun: true });
    site.commit(login(password));
    await expect(site.approve({ plans: [plan] })).rejects.toMatchObject({ code: 'plan-moved' });
    await site.approve();
    expect(await site.daemonPass()).toMatchObject({ state: 'synced' });
  }
  expect(JSON.stringify(await site.cluster.list('ConfigMap', site.stateNamespace))).not.toContain('-password');
});

test('two people who approve at once make one approval, under which a sync that fails half way is finished', async () => {
  const last = configMap('last', { key: '1' }, { annotations: { 'trueup.dev/wave': '1' } });
  const site = await approvalSite({ ...settings('1'), 'app/last.yaml': last });
  const both = await Promise.all([site.approve({}, ann), site.approve({}, bob)]);
  expect(both.map(({ result }) => result).sort()).toEqual(['already-approved', 'approved']);
  expect(both[0].by).toBe(both[1].by);
  expect((await site.history()).actions).toHaveLength(1);
  expect(await site.cluster.list('Event', site.stateNamespace)).toMatchObject([{ reason: 'Approve' }]);

  const proxy = await faultProxy(site.cluster, ({ write, path }) =>
    write && path.includes('/configmaps/last') ? { status: 403, reason: 'Forbidden' } : undefined,
  );
  site.routeThrough(proxy);
  expect(await site.daemonPass()).toMatchObject({ state: 'failed' });
  expect(await site.value()).toBe('1');
  proxy.hook = undefined;
  expect(await site.daemonPass()).toMatchObject({ state: 'synced', changes: [{ name: 'last', applied: true }] });
});

test('--all fails for a cluster that cannot be planned, and approves the others', async () => {
  const clusters = { eu: sharedCluster(0), us: sharedCluster(1) };
  const site = await createSite({ clusters, app: { approval: true }, files: settings('1') });
  site.configure({ clusters: { us: { kubeconfig: 'missing' } } });
  const { approvals, apps } = await site.report(['approve', 'shop', '--all'], { status: 1 });
  expect(approvals).toMatchObject([{ cluster: 'eu', result: 'approved' }]);
  expect(apps).toMatchObject([
    { cluster: 'eu', ok: true },
    { cluster: 'us', state: 'failed' },
  ]);
});

test('the plan that waits after the pass in which a dependency made its namespace can be approved', async () => {
  const site = await approvalSite();
  const later = `${site.namespace}-later`;
  site.commit({ 'spaces/later.yaml': namespace(later) });
  site.configure({ apps: { shop: { namespace: later, depends_on: ['spaces'] }, spaces: { path: 'spaces' } } });
  const { approval } = await site.daemonPass();
  expect(await site.approve()).toMatchObject({ plan: approval.plan, result: 'approved' });
  expect(await site.daemonPass()).toMatchObject({ state: 'synced' });
  expect((await site.cluster.get('ConfigMap', 'settings', later)).data).toEqual({ key: '1' });
});
