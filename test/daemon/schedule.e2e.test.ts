import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { configMap, deployment, eventually, eventuallyPasses, faultProxy, rolledOut } from '../support/index.js';
import { daemonSite, EVERY_SECOND, runDaemon } from './harness.js';
import { receiver } from './outcomes.js';

const files = { 'app/a.yaml': configMap('a') };
const withValue = (key: string) => ({ 'app/a.yaml': configMap('a', { key }) });

it('syncs on the schedule, and outlives a broken commit and a source that is away', async () => {
  const { url, bodies } = await receiver();
  const notifications = [{ url, on: ['failure', 'recovery'] }];
  const site = await daemonSite({ files, daemon: { schedule: EVERY_SECOND, notifications } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  site.commit({ 'app/a.yaml': 'kind: [' });
  await daemon.until({ state: 'failed', errors: [{ source: expect.stringContaining('app/a.yaml') }] });
  await daemon.afterPasses(1);
  await daemon.until({ state: 'synced', revision: site.commit(withValue('fixed')) });

  renameSync(site.remote, `${site.remote}.away`);
  await eventually(async () => !(await daemon.report()).ok);
  await site.edit('a', 'edited');
  await site.untilValue('a', 'fixed');
  renameSync(`${site.remote}.away`, site.remote);
  await eventuallyPasses(() => {
    const told = bodies.flatMap(({ events }) => events).map(({ type, app = 'source' }) => `${type} ${app}`);
    expect(told).toEqual(['failure shop', 'recovery shop', 'failure source', 'recovery source']);
  });
  const reasons = (await site.cluster.list('Event', site.stateNamespace)).map(({ reason }) => reason);
  expect(reasons.sort()).toEqual(['Failed', 'Recovered', 'Synced', 'Synced']);
});

it("keeps to each app's own schedule, also when it repairs drift", async () => {
  const site = await daemonSite({ files: { ...files, 'often/b.yaml': configMap('b') } });
  site.configure({ apps: { often: { path: 'often', namespace: site.namespace, schedule: EVERY_SECOND } } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  site.commit({ ...withValue('early'), 'often/b.yaml': configMap('b', { key: 'new' }) });
  await site.untilValue('b', 'new');
  await site.edit('a', 'edited');
  await site.untilValue('a', 'value');
});

it('merges a burst of webhooks into a few fetches, and misses no commit', async () => {
  const site = await daemonSite({ files });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  site.commit(withValue('pushed'));
  await Promise.all(Array.from({ length: 40 }, daemon.push));
  await site.untilValue('a', 'pushed');
  expect(Number(/trueup_fetches_total\S+ (\d+)/.exec(await daemon.metrics())[1])).toBeLessThan(20);
});

it('lets other apps, a repair and a new commit past a stuck wait, and keeps waiting through a commit to another app', async () => {
  const site = await daemonSite({
    files: { ...files, 'app/web.yaml': deployment('web', { image: 'broken:1' }), 'other/b.yaml': configMap('b') },
    app: { wait: true, timeout: '1h' },
  });
  site.configure({ apps: { other: { path: 'other', namespace: site.namespace } } });
  const daemon = await runDaemon(site);
  await eventually(() => site.get('Deployment', 'web'));
  const revision = site.commit({ 'other/b.yaml': configMap('b', { key: 'new' }) });
  await daemon.push();
  await daemon.until({ name: 'other', state: 'synced', revision });
  expect(daemon.logs().filter(({ app }) => app === 'shop')).toEqual([]);

  await site.edit('a', 'edited');
  await site.untilValue('a', 'value');

  const fix = site.commit({ 'app/web.yaml': deployment('web', { image: 'fixed:1' }) });
  await daemon.push();
  await eventually(
    async () => (await site.get('Deployment', 'web')).spec.template.spec.containers[0].image === 'fixed:1',
  );
  await site.cluster.setStatus('Deployment', 'web', site.namespace, rolledOut);
  await daemon.until({ state: 'synced', health: 'healthy', revision: fix });
  expect(daemon.complaints()).toEqual([]);
});

it('finishes the write in flight on SIGTERM, and exits 0', async () => {
  const site = await daemonSite({ files });
  const proxy = await faultProxy(site.cluster, async ({ write, path }) => {
    if (!write || !path.includes(`/${site.namespace}/configmaps`)) return;
    daemon.child.kill('SIGTERM');
    await daemon.waitForLog('stopping');
    return { delayMs: 1500 };
  });
  site.routeThrough(proxy);
  const daemon = site.start(['daemon']);
  expect(await daemon.exited).toMatchObject({ status: 0, stdout: '' });
  expect((await site.lease()).spec.holderIdentity).toBe('');
  expect((await site.report(['--dry-run', 'sync'])).actions).toEqual([]);
});

it('reloads a changed config and on SIGHUP, keeps the last good one, and obeys a freeze until it ends', async () => {
  const site = await daemonSite({ files: { ...files, 'blog/b.yaml': configMap('b') } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });

  writeFileSync(site.configFile, '[daemon]\nshedule = "typo"');
  await daemon.waitForLog('config not reloaded');
  expect((await daemon.report()).errors).toMatchObject([{ code: 'bad-config' }]);
  await site.edit('a', 'edited');
  await site.untilValue('a', 'value');

  const blog = { path: 'blog', namespace: site.namespace };
  site.configure({
    apps: { shop: undefined, blog },
    daemon: { freezes: [{ from: '2000-01-01T00:00:00Z', reason: 'sale' }] },
  });
  await daemon.until({
    name: 'blog',
    state: 'suspended',
    reason: 'in a freeze: sale',
    changes: [{ action: 'create' }],
  });
  await daemon.until({ state: 'orphaned' });
  expect(await site.get('ConfigMap', 'b')).toBeUndefined();

  const until = new Date(Date.now() + 3000);
  site.configure({ daemon: { freezes: [{ until: until.toISOString() }] } });
  await site.untilValue('b', 'value');
  expect(Date.now()).toBeGreaterThan(until.getTime());

  rmSync(join(site.dir, 'secret'));
  daemon.child.kill('SIGHUP');
  await daemon.waitForLog(({ code }) => code === 'secret-file');
  await site.untilValue('a', 'value');
  expect(daemon.logs().filter(({ msg }) => msg === 'leading')).toHaveLength(1);
});

it('leaves a suspended app alone, and syncs it as soon as it is resumed', async () => {
  const site = await daemonSite({ files });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  await site.report(['suspend', 'shop']);
  await site.edit('a', 'by hand');
  await daemon.until({ state: 'suspended' });
  site.commit(withValue('fixed'));
  await site.untilValue('a', 'by hand');
  await site.report(['resume', 'shop']);
  await site.untilValue('a', 'fixed');
});

it('finds the apps of a set as folders come, and prunes them as folders go', async () => {
  const site = await daemonSite({ app: false, files: { 'teams/a/x.yaml': configMap('a') } });
  site.configure({
    app_sets: { teams: { glob: 'teams/{team}', name: '${team}', namespace: site.namespace, prune_vanished: true } },
  });
  const daemon = await runDaemon(site);
  await daemon.until({ name: 'a', state: 'synced' });
  site.commit({ 'teams/a/x.yaml': null, 'teams/b/x.yaml': configMap('b') });
  await daemon.push();
  await site.untilValue('b', 'value');
  await eventually(async () => !(await site.get('ConfigMap', 'a')));
  await eventuallyPasses(async () => expect((await daemon.report()).apps).toMatchObject([{ name: 'b' }]));
});

it.each([
  [['--listen', 'nowhere'], '--listen must be a host and port'],
  [['--cluster', 'lap'], 'did you mean "lab"'],
])('refuses %j before it starts', async (args, message) => {
  const site = await daemonSite({ files });
  expect(await site.run(['daemon', ...args])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
    events: [],
  });
});
