import { expect, test } from 'vitest';
import { clusterWithControllers, configMap, deployment, eventually, job, sharedCluster } from '../support/index.js';
import { transcriptOf } from '../support/transcript.js';
import { daemonSite, runDaemon } from './harness.js';

const daemon = { leader_election: false };
const imageIn = async (site, namespace = site.namespace) =>
  (await site.cluster.get('Deployment', 'web', namespace)).spec.template.spec.containers[0].image;
const eventsIn = async (site, wanted, namespace = site.stateNamespace) =>
  (await site.cluster.list('Event', namespace)).filter(({ reason }) => reason === wanted);

test('the release in docs/releases.md fails in the second of three stages, goes back, and is followed by its fix', async () => {
  const cluster = clusterWithControllers();
  const names = ['dev', 'staging', 'prod'];
  const site = await daemonSite({
    daemon,
    clusters: Object.fromEntries(names.map((name) => [name, cluster])),
    app: { stages: names.map((name) => [name]), substitute: true, on_failure: 'rollback', retries: 0 },
  });
  const [namespaceOf, stateOf] = [(name) => `${site.name}-${name}`, (name) => `${site.name}-${name}-state`];
  const entry = (name) => ({ state_namespace: stateOf(name), vars: { smoke: name === 'staging' ? 'fail' : 'pass' } });
  await Promise.all(names.map((name) => cluster.createNamespace(namespaceOf(name))));
  site.configure({
    clusters: Object.fromEntries(names.map((name) => [name, entry(name)])),
    apps: { shop: { namespace: namespaceOf('${cluster}') } },
  });
  const page = transcriptOf('docs/releases.md', site, 'A release through three stages');
  const annotations = { 'trueup.dev/hook': 'post-sync' };
  const release = (tag, smoke?) =>
    site.commit({
      'app/web.yaml': deployment('web', { image: `web:${tag}` }),
      ...(smoke && { 'app/smoke.yaml': job('smoke', { image: `smoke:${smoke}`, backoffLimit: 0 }, { annotations }) }),
    });
  const images = () => Promise.all(names.map((name) => imageIn(site, namespaceOf(name))));

  const good = release('1.3');
  await site.report(['sync', '--wait']);
  site.configure({ apps: { shop: { soak: '30m' } } });
  const bad = release('1.4', '${smoke}');
  const running = await runDaemon(site);
  await running.until({ cluster: 'staging', revision: bad, soakUntil: expect.any(String) });
  await page.next({ status: 1, again: true });
  expect(await images()).toEqual(['web:1.4', 'web:1.3', 'web:1.3']);

  // In place of waiting for half an hour.
  site.configure({ apps: { shop: { soak: '1s' } } });
  await running.until({ cluster: 'staging', revision: good, state: 'synced', health: 'healthy' });
  await running.until({ cluster: 'prod', state: 'blocked', reason: expect.stringContaining('was rolled back') });
  await page.next({ status: 1, again: true });
  await page.next();
  expect(await images()).toEqual(['web:1.4', 'web:1.3', 'web:1.3']);
  expect(await running.metrics()).toContain('trueup_app_rolled_back{app="shop",cluster="staging"} 1');
  const failures = await eventsIn(site, 'Failed', stateOf('staging'));
  expect(failures.map(({ message }) => message)).toContainEqual(expect.stringContaining('until its inputs change'));

  const other = site.commit({ 'README.md': 'Not part of the app.' });
  await running.push();
  await running.until({ cluster: 'prod', revision: other, reason: expect.stringContaining('was rolled back') });

  const fix = release('1.4.1', 'pass');
  await running.push();
  await running.until({ cluster: 'prod', revision: fix, state: 'synced', health: 'healthy' });
  await page.next({ again: true });
  expect(page.left()).toBe(0);
  const { history, actions } = JSON.parse((await site.run(['history', 'shop', '--output', 'json'])).stdout);
  expect(
    history.filter(({ revision, counts }) => revision === bad && counts.update).map((sync) => sync.cluster),
  ).toEqual(['staging', 'dev']);
  expect(actions.map(({ cluster, action, by }) => `${cluster} ${action} ${by}`)).toEqual([
    'staging resume trueup daemon',
    'staging rollback trueup daemon',
  ]);
  expect(await eventsIn(site, 'Rollback', stateOf('staging'))).toHaveLength(1);
});

test('a release that is not healthy in time is rolled back, but never past a delete guard or to nothing', async () => {
  const app = { on_failure: 'rollback', timeout: '2s', max_deletes: 0 };
  const site = await daemonSite({ daemon, app, controllers: true });
  const web = (image) => ({ 'app/web.yaml': deployment('web', { image }) });
  const refused = (why) => ({
    state: 'failed',
    warnings: [{ code: 'no-rollback', message: expect.stringMatching(why) }],
  });
  site.commit(web('web:nopull'));
  const running = await runDaemon(site);
  await running.until(refused('no revision has been seen healthy'));

  const good = site.commit(web('web:1'));
  await running.push();
  await running.until({ state: 'synced', revisions: { healthy: { revision: good } } });
  site.commit({ ...web('web:crash'), 'app/new.yaml': configMap('new') });
  await running.push();
  await running.until(refused('going back to .* would fail: .*max_deletes'));
  expect((await site.run(['status'])).stdout).toMatch(/is not rolled back: going back/);
  expect(await imageIn(site)).toBe('web:crash');
  expect(await eventsIn(site, 'NoRollback')).toHaveLength(2);

  site.configure({ apps: { shop: { max_deletes: 1 } } });
  await running.until({ state: 'synced', revision: good, holds: [{ by: 'trueup daemon' }] });
  expect([await imageIn(site), await site.get('ConfigMap', 'new')]).toEqual(['web:1', undefined]);

  // With no daemon, the command lifts the pin by itself.
  await running.stop();
  const { edit, apps } = await site.report(['rollback', 'shop']);
  expect(edit).toMatchObject({ result: 'done', to: { commit: good } });
  expect(apps[0].holds).toBeUndefined();
});

test('the approval in docs/releases.md is announced once, outlives a restart, and drift is repaired meanwhile', async () => {
  const settings = (key) => ({ 'app/settings.yaml': configMap('settings', { key }) });
  const clusters = { prod: sharedCluster() };
  const site = await daemonSite({ daemon, clusters, app: { approval: true }, files: settings('1') });
  const page = transcriptOf('docs/releases.md', site, 'approval');
  await site.report();
  site.commit(settings('2'));
  const first = await runDaemon(site);
  const { approval } = await first.until({ state: 'awaiting-approval', ok: true });
  expect(await first.metrics()).toContain('state="awaiting-approval"} 1');
  await site.edit('settings', 'by hand');
  await site.untilValue('settings', '1');
  await first.until({ approval, changes: [{ cause: 'git' }] });
  await first.stop();
  expect(await eventsIn(site, 'AwaitingApproval')).toMatchObject([{ message: expect.stringContaining(approval.plan) }]);

  await page.next();
  await page.next();
  await page.next();
  expect(page.left()).toBe(0);
  const second = await runDaemon(site);
  await site.untilValue('settings', '2');

  // No schedule and no webhook tells the daemon of this approval.
  site.commit(settings('3'));
  await second.push();
  await second.until({ state: 'awaiting-approval' });
  await site.report(['approve', 'shop']);
  await site.untilValue('settings', '3');
  await eventually(async () => (await eventsIn(site, 'Approve')).length === 2);
});
