import { expect, it } from 'vitest';
import { configMap, deployment, eventually, faultProxy, job, sharedCluster } from '../support/index.js';
import { daemonSite, runDaemon } from './harness.js';

const withValue = (key: string) => ({ 'app/a.yaml': configMap('a', { key }) });

/** Holds up the next write to one of the app's ConfigMaps. Once it has come, gives the way to let it go on. */
function stallNextWrite(proxy, site): Promise<() => void> {
  return new Promise((stalled) => {
    proxy.hook = ({ write, path }) => {
      if (!write || !path.includes(`/${site.namespace}/configmaps`)) return;
      proxy.hook = undefined;
      return new Promise((release) => stalled(() => release(undefined)));
    };
  });
}

it('repairs a write of the last leader that lands after its own', async () => {
  const site = await daemonSite({ files: withValue('first'), daemon: { lease_seconds: 3000 } });
  const proxy = await faultProxy(site.cluster);
  site.routeThrough(proxy);
  const old = await runDaemon(site);
  await old.until({ state: 'synced' });
  const stalled = stallNextWrite(proxy, site);
  site.commit(withValue('late'));
  await old.push();
  const release = await stalled;
  await old.stop('SIGKILL');
  await site.cluster.delete('Lease', (await site.lease()).metadata.name, site.stateNamespace);

  const revision = site.commit(withValue('newest'));
  const next = await runDaemon(site);
  await next.until({ state: 'synced', revision });
  release();
  await next.waitForLog(({ trigger, changes }) => trigger === 'drift' && changes?.[0]?.applied);
  await site.untilValue('a', 'newest');
});

it('reloads and stops past a write that is stalled, and keeps that Lease until it has landed', async () => {
  const site = await daemonSite({
    files: { ...withValue('first'), 'blog/b.yaml': configMap('b') },
    clusters: { lab: sharedCluster(0), slow: sharedCluster(1) },
    daemon: { lease_seconds: 3000 },
  });
  const proxy = await faultProxy(sharedCluster(1));
  site.routeThrough(proxy, 'slow');
  const daemon = await runDaemon(site);
  for (const cluster of ['lab', 'slow']) await daemon.until({ cluster, state: 'synced' });
  const { name } = (await site.lease()).metadata;
  const holder = async (server) =>
    (await sharedCluster(server).get('Lease', name, site.stateNamespace)).spec.holderIdentity;
  async function stall(key: string) {
    const stalled = stallNextWrite(proxy, site);
    const revision = site.commit(withValue(key));
    await daemon.push();
    await daemon.until({ cluster: 'lab', state: 'synced', revision });
    return stalled;
  }

  let release = await stall('second');
  const revision = site.commit(withValue('third'));
  site.configure({ apps: { blog: { path: 'blog', namespace: site.namespace, clusters: ['lab', 'slow'] } } });
  for (const cluster of ['lab', 'slow']) await daemon.until({ name: 'blog', cluster, state: 'synced' });
  expect((await sharedCluster(1).get('ConfigMap', 'a', site.namespace)).data.key).toBe('first');
  release();
  await daemon.until({ cluster: 'slow', state: 'synced', revision });

  release = await stall('fourth');
  const before = await Promise.all([holder(0), holder(1)]);
  site.configure({ daemon: { lease_seconds: 2999 } });
  await eventually(async () => ![before[0], ''].includes(await holder(0)));
  expect(await holder(1)).toBe(before[1]);
  release();
  await eventually(async () => ![before[1], ''].includes(await holder(1)));
  await daemon.until({ cluster: 'slow', state: 'synced', changes: [] });

  release = await stall('fifth');
  const exited = daemon.stop();
  await eventually(async () => (await holder(0)) === '');
  expect(await holder(1)).not.toBe('');
  release();
  expect(await exited).toMatchObject({ status: 0 });
  expect(await holder(1)).toBe('');
  expect((await site.report(['--dry-run', 'sync'])).actions).toEqual([]);
  expect(daemon.complaints()).toEqual([]);
});

it('follows a force-push back, also when someone else syncs it first', async () => {
  const site = await daemonSite();
  const good = site.commit(withValue('good'));
  const daemon = await runDaemon(site);
  async function goAndComeBack(key: string) {
    await daemon.until({ state: 'synced', revision: good });
    const revision = site.commit(withValue(key));
    await daemon.push();
    await daemon.until({ state: 'synced', revision });
    site.git('reset', '-q', '--hard', good);
    site.git('push', '-qf', 'origin', 'HEAD');
  }
  await goAndComeBack('bad');
  await daemon.push();
  await goAndComeBack('worse');

  await site.report();
  await daemon.waitForLog(({ msg, trigger }) => msg === 'pass ended' && ['moved', 'drift'].includes(trigger));
  expect((await site.get('ConfigMap', 'a')).data.key).toBe('good');
  await daemon.until({ state: 'synced', revision: good });
});

it('fetches the commit that someone else synced while the app waited for a dependency, and ended blocked', async () => {
  const site = await daemonSite({ files: { ...withValue('first'), 'db/db.yaml': deployment('db') } });
  site.configure({
    apps: { db: { path: 'db', namespace: site.namespace }, shop: { depends_on: ['db'], timeout: '1h' } },
  });
  await site.report(['sync', 'db']);
  const daemon = await runDaemon(site);
  await daemon.until({ activity: { phase: 'waiting' } });

  const broken = site.commit({ 'app/a.yaml': 'a: [\n' });
  await site.report(['sync', 'shop'], { status: 1 });
  const stalled = { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' };
  const { generation } = (await site.get('Deployment', 'db')).metadata;
  await site.cluster.setStatus('Deployment', 'db', site.namespace, {
    observedGeneration: generation,
    conditions: [stalled],
  });
  await daemon.waitForLog(({ app, state }) => app === 'shop' && state === 'blocked');
  await daemon.waitForLog(({ app, revision }) => app === 'shop' && revision === broken);
});

it('lets a hook that is running finish before the next commit, but not one that cannot start', async () => {
  const release = (n: number) => ({
    ...withValue(`${n}`),
    'app/hook.yaml': job('migrate', { image: `task:${n}` }, { annotations: { 'trueup.dev/hook': 'pre-sync' } }),
  });
  const site = await daemonSite({ app: { timeout: '1h' } });
  const started = (n: number) =>
    eventually(async () => (await site.get('Job', 'migrate')).spec.template.spec.containers[0].image === `task:${n}`);
  const startTime = '2020-01-01T00:00:00Z';
  const setStatus = (status) => site.cluster.setStatus('Job', 'migrate', site.namespace, { startTime, ...status });
  site.commit(release(1));
  const daemon = await runDaemon(site);
  await started(1);
  await setStatus({ active: 1, ready: 1 });

  const events = site.record();
  site.commit(release(2));
  await daemon.push();
  const looks = () => events().filter(({ verb, objectRef }) => verb === 'get' && objectRef?.name === 'migrate');
  await eventually(() => looks().length >= 3);
  expect(daemon.passes()).toEqual([]);
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
  await setStatus({ active: 0, ready: 0, succeeded: 1, completionTime: startTime, conditions });

  await started(2);
  await setStatus({ active: 1, ready: 0 });
  site.commit(release(3));
  await daemon.push();
  await started(3);
});
