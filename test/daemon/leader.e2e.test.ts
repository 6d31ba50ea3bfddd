import { copyFileSync, renameSync } from 'node:fs';
import { expect, it } from 'vitest';
import { configMap, deployment, eventually, faultProxy, rolledOut, sharedCluster, writes } from '../support/index.js';
import { daemonSite, isLease, runDaemon } from './harness.js';

const files = { 'app/a.yaml': configMap('a') };

it('has a ready standby that passes a webhook on, and takes over at once after a clean stop', async () => {
  const site = await daemonSite({ files, daemon: { lease_seconds: 3000 } });
  const leader = await runDaemon(site);
  await leader.until({ state: 'synced' });
  const standby = await runDaemon(site);
  await standby.waitForLog('standing by');
  expect(await standby.status('/readyz')).toBe(200);

  const revision = site.commit({ 'app/a.yaml': configMap('a', { key: 'pushed' }) });
  expect(await standby.push()).toBe(202);
  await standby.until({ state: 'synced', revision });
  expect(standby.passes()).toEqual([]);
  expect(await standby.metrics()).not.toContain('trueup_app_state{');

  expect(await leader.stop()).toMatchObject({ status: 0 });
  await standby.waitForLog('leading');
  await site.edit('a', 'edited');
  await site.untilValue('a', 'pushed');
  await standby.stop();
  expect((await site.lease()).spec).toMatchObject({ holderIdentity: '', leaseTransitions: 1 });
  expect([...leader.complaints(), ...standby.complaints()]).toEqual([]);
});

it('writes nothing more once it was paused past its lease, even in the middle of a pass', async () => {
  const site = await daemonSite({ files, daemon: { lease_seconds: 4 } });
  const proxy = await faultProxy(site.cluster);
  site.routeThrough(proxy);
  const leader = await runDaemon(site);
  await leader.until({ state: 'synced' });

  let paused = false;
  proxy.hook = ({ dryRun }) => {
    paused ||= dryRun && leader.child.kill('SIGSTOP');
  };
  await site.edit('a', 'edited');
  await eventually(() => paused);
  const rival = { spec: { holderIdentity: 'rival', leaseDurationSeconds: 3000 } };
  const until = Date.now() + 4000;
  await eventually(() => Date.now() > until);
  await site.cluster.patch('Lease', (await site.lease()).metadata.name, site.stateNamespace, rival);

  const events = site.record();
  // Whatever its trigger: on a busy machine so short a Lease may have lapsed before.
  const ended = leader.afterPasses(1);
  leader.child.kill('SIGCONT');
  await leader.waitForLog('no longer leading');
  await ended;
  await leader.stop();
  expect(writes(events()).filter((event) => !isLease(event))).toEqual([]);
  expect((await site.lease()).spec.holderIdentity).toBe('rival');
});

it('takes over from a leader that was killed', async () => {
  const site = await daemonSite({ files, daemon: { lease_seconds: 4 } });
  const leader = await runDaemon(site);
  await leader.until({ state: 'synced' });
  const standby = await runDaemon(site);
  await standby.waitForLog('standing by');
  await leader.stop('SIGKILL');
  site.commit({ 'app/a.yaml': configMap('a', { key: 'meanwhile' }) });
  await site.untilValue('a', 'meanwhile');
});

it('needs the Lease of the new cluster once a reload finds its kubeconfig pointing there', async () => {
  const site = await daemonSite({ files });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  const other = sharedCluster(1);
  for (const name of [site.namespace, site.stateNamespace]) await other.createNamespace(name);
  const { apiVersion, kind, metadata } = await site.lease();
  const spec = { holderIdentity: 'rival', leaseDurationSeconds: 3000 };
  await other.apply({ apiVersion, kind, metadata: { name: metadata.name }, spec }, { namespace: site.stateNamespace });

  const login = other.superuser();
  copyFileSync(login.kubeconfig, site.logins.lab.kubeconfig);
  daemon.child.kill('SIGHUP');
  await eventually(() => daemon.logs().some(({ msg }) => msg === 'standing by') || daemon.passes().length > 1);
  expect(writes(login.events())).toEqual([]);
  await eventually(async () => (await site.lease()).spec.holderIdentity === '');
});

it('backs off from a source that is away when it takes over an app that is to be pruned', async () => {
  const site = await daemonSite({
    app: false,
    files: { 'teams/a/x.yaml': configMap('a'), 'teams/b/x.yaml': configMap('b') },
    daemon: { lease_seconds: 3000 },
  });
  site.configure({
    app_sets: { teams: { glob: 'teams/{team}', name: '${team}', namespace: site.namespace, prune_vanished: true } },
  });
  const leader = await runDaemon(site);
  await leader.waitForLog('pass ended');
  site.commit({ 'teams/a/x.yaml': null });
  const standby = await runDaemon(site);
  await eventually(async () => (await standby.metrics()).includes('result="ok"'));
  renameSync(site.remote, `${site.remote}.away`);
  await leader.stop();
  await standby.waitForLog('cannot fetch');
  const until = Date.now() + 2000;
  await eventually(() => Date.now() > until);
  expect(standby.logs().filter(({ msg }) => msg === 'cannot fetch').length).toBeLessThan(3);

  renameSync(`${site.remote}.away`, site.remote);
  await standby.push();
  await eventually(async () => !(await site.get('ConfigMap', 'a')));
});

it('takes a rival writer on its Lease, inventory and objects as an ordinary race', async () => {
  const site = await daemonSite({ files });
  const raced = new Map();
  const proxy = await faultProxy(site.cluster, async ({ write, method, path }) => {
    const [object] = path.split('?');
    if (!write || method === 'POST') return;
    raced.set(object, (raced.get(object) ?? 0) + 1);
    if (raced.get(object) % 2 === 0) return;
    const patch = { metadata: { annotations: { rival: String(Math.random()) } } };
    await site.cluster.request('PATCH', `${object}?fieldManager=rival`, patch, {
      'content-type': 'application/merge-patch+json',
    });
  });
  site.routeThrough(proxy);
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  const revision = site.commit({ 'app/a.yaml': null, 'app/b.yaml': configMap('b') });
  await daemon.push();
  await daemon.until({ state: 'synced', revision });
  const conflicts = () => site.events().filter(({ responseStatus }) => responseStatus?.code === 409);
  await eventually(() => conflicts().some(isLease) && !conflicts().every(isLease));
  await daemon.stop();
  expect(await site.get('ConfigMap', 'a')).toBeUndefined();
  expect(daemon.complaints()).toEqual([]);
});

it('lets neither a dead cluster nor a dead source delay the rest', async () => {
  const site = await daemonSite({
    files,
    clusters: { lab: sharedCluster(0), dead: sharedCluster(1) },
    app: { source: 'main' },
    config: {
      sources: { gone: { url: 'no-such-repository' } },
      apps: { blog: { source: 'gone', cluster: 'lab', path: 'app' } },
    },
    daemon: { lease_seconds: 5 },
  });
  const proxy = await faultProxy(sharedCluster(1), () => 'hang');
  site.routeThrough(proxy, 'dead');
  const daemon = await runDaemon(site);
  await daemon.until({ cluster: 'lab', state: 'synced' });
  await site.edit('a', 'edited');
  await site.untilValue('a', 'value');
  await daemon.until({ name: 'blog', state: 'failed' });
  await daemon.until({ cluster: 'dead', state: 'failed', errors: [{ code: 'lease' }] });
  expect(await daemon.status('/readyz')).toBe(200);
  proxy.hook = undefined;
  proxy.dropConnections();
  await daemon.until({ cluster: 'dead', state: 'synced' });
});

it('shares apps between shards, orders them across shards, and loses nothing when their number changes', async () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  const site = await daemonSite({
    app: false,
    files: {
      ...Object.fromEntries(names.map((name) => [`${name}/x.yaml`, configMap(name)])),
      'db/x.yaml': deployment('db'),
    },
  });
  const app = (path: string, depends_on = ['db']) => [path, { path, namespace: site.namespace, depends_on }];
  site.configure({ apps: Object.fromEntries([app('db', []), ...names.map((name) => app(name))]) });
  const namesOn = async (daemon) => (await daemon.report()).apps.map(({ name }) => name);
  const shards = await Promise.all([
    runDaemon(site, ['--shards', '2', '--shard-id', '0']),
    runDaemon(site, [], { env: { SHARDS: '2', HOSTNAME: 'trueup-1' } }),
  ]);
  const parts = () => Promise.all(shards.map(namesOn));
  await eventually(async () => (await parts()).flat().length === 7);
  expect((await parts()).flat().sort()).toEqual([...names, 'db'].sort());
  expect((await parts()).map((part) => part.length)).not.toContain(0);
  expect(await site.cluster.list('ConfigMap', site.namespace)).toEqual([]);
  await site.cluster.setStatus('Deployment', 'db', site.namespace, rolledOut);
  for (const name of names) await site.untilValue(name, 'value');

  site.commit(Object.fromEntries(names.map((name) => [`${name}/x.yaml`, configMap(name, { key: 'new' })])));
  await shards[0].push();
  for (const name of names) await site.untilValue(name, 'new');
  expect((await site.lease(0)).spec.holderIdentity).not.toBe((await site.lease(1)).spec.holderIdentity);

  await Promise.all(shards.map((shard) => shard.stop()));
  const events = site.record();
  const single = await runDaemon(site);
  await single.waitForLog('pass ended');
  expect((await single.report()).apps.map(({ state }) => state)).toEqual(Array(7).fill('synced'));
  expect(writes(events()).filter((event) => !isLease(event))).toEqual([]);
});
