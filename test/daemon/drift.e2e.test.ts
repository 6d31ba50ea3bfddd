import { expect, it } from 'vitest';
import {
  configMap,
  crd,
  deployment,
  eventually,
  eventuallyPasses,
  faultProxy,
  privateCluster,
  rolledOut,
  service,
  unique,
  widget,
  writes,
} from '../support/index.js';
import { daemonSite, EVERY_SECOND, isLease, runDaemon, untilQuiet } from './harness.js';
import { receiver } from './outcomes.js';

const files = { 'app/all.yaml': [configMap('a'), configMap('b'), service('web'), deployment('web')] };
const one = { 'app/a.yaml': configMap('a') };
const touched = (events, namespace: string) =>
  writes(events)
    .filter(({ objectRef }) => objectRef.namespace === namespace && objectRef.resource !== 'events')
    .map(({ objectRef }) => `${objectRef.resource}/${objectRef.name}`);

it('repairs edits and deletions, touches nothing else, and says who did it', async () => {
  const { url, bodies } = await receiver();
  const site = await daemonSite({ files, daemon: { notifications: [{ url }] } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });

  const events = site.record();
  const { metadata } = await site.edit('a', 'edited');
  await site.untilValue('a', 'value');
  await site.cluster.patch('Deployment', 'web', site.namespace, [
    { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'web:2' },
  ]);
  await eventually(
    async () => (await site.get('Deployment', 'web')).spec.template.spec.containers[0].image === 'web:1',
  );
  await site.cluster.delete('Service', 'web', site.namespace);
  await eventually(() => site.get('Service', 'web'));

  await eventuallyPasses(async () => {
    expect(bodies.flatMap((body) => body.events)).toMatchObject([
      { type: 'drift', object: { name: 'a' }, managers: ['kubectl-patch'], repaired: true },
      { object: { kind: 'Deployment' } },
      { object: { kind: 'Service' }, message: expect.stringContaining('was deleted') },
    ]);
    expect(await site.cluster.list('Event', site.namespace)).toContainEqual(
      expect.objectContaining({
        reason: 'DriftRepaired',
        involvedObject: expect.objectContaining({ uid: metadata.uid }),
      }),
    );
    expect(await site.cluster.list('Event', site.stateNamespace)).toMatchObject([{ reason: 'Synced' }]);
  });
  // Only now, since the server stores an object before it logs the request.
  expect(new Set(touched(events(), site.namespace))).toEqual(
    new Set(['configmaps/a', 'deployments/web', 'services/web']),
  );
  expect(daemon.complaints()).toEqual([]);
});

it('starts no pass for its own writes or for status updates, yet keeps health fresh', async () => {
  const site = await daemonSite({ files: { ...files, 'app/lb.yaml': service('lb', { type: 'LoadBalancer' }) } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced', health: 'progressing' });
  const revision = site.commit({
    'app/c.yaml': configMap('c'),
    'app/all.yaml': [configMap('a', { key: 'new' }), deployment('web')],
  });
  await daemon.push();
  await daemon.until({ state: 'synced', revision });

  await site.cluster.setStatus('Service', 'lb', site.namespace, { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } });
  await site.cluster.setStatus('Deployment', 'web', site.namespace, rolledOut);
  await daemon.until({ health: 'healthy' });
  await site.cluster.setStatus('Service', 'lb', site.namespace, { loadBalancer: { ingress: null } });
  await daemon.until({ health: 'progressing' });
  expect(daemon.passes().map(({ trigger }) => trigger)).toEqual(['start', 'webhook']);

  const members = await (await fetch(`${daemon.url}/dashboard/resources?app=shop&cluster=lab`)).text();
  expect(members).toContain('progressing');
});

it('makes no request at rest but for its Lease', async () => {
  const site = await daemonSite({ files, daemon: { schedule: EVERY_SECOND, lease_seconds: 10 } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  await untilQuiet(site, () => daemon.afterPasses(3));

  const agents = (all) => [...new Set(all.map(({ userAgent }) => userAgent.replace(/\/\S+/, '')))];
  const applies = writes(site.events()).filter(({ objectRef }) => objectRef.namespace === site.namespace);
  expect(agents(site.events().filter(isLease))).toEqual(['trueup (leader-election)']);
  expect(agents(applies)).toEqual(['trueup (daemon)']);
  expect((await site.get('ConfigMap', 'a')).metadata.managedFields).toMatchObject([{ manager: 'trueup' }]);
});

it('only reports in a dry run, with the manager that caused the drift', async () => {
  const site = await daemonSite({ files: one });
  await site.report();
  const events = site.record();
  const daemon = await runDaemon(site, ['--dry-run']);
  await daemon.waitForLog('pass ended');
  await site.edit('a', 'edited', 'operator');
  await daemon.until({ state: 'out-of-sync', changes: [{ name: 'a', cause: 'drift', driftedBy: ['operator'] }] });
  expect(await daemon.stop()).toMatchObject({ status: 0 });
  expect(writes(events())).toEqual([]);
});

it('backs off from a controller that keeps undoing a field, names it, and still repairs the rest', async () => {
  const site = await daemonSite({ files });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  for (let round = 0; round < 5; round++) {
    await site.edit('a', 'mine', 'stubborn-operator');
    await site.untilValue('a', 'value');
  }
  const warnings = [{ code: 'fight', message: expect.stringContaining('stubborn-operator') }];
  await daemon.until({ warnings });
  await eventuallyPasses(async () => {
    await site.edit('a', 'mine', 'stubborn-operator');
    expect((await daemon.report()).apps).toMatchObject([{ state: 'out-of-sync', warnings }]);
  });
  await site.untilValue('a', 'value');
  await site.edit('b', 'edited');
  await site.untilValue('b', 'value');
});

it('does not roll back a sync from a commit that it has not fetched', async () => {
  const site = await daemonSite({ files: { ...one, 'app/b.yaml': configMap('b') } });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  const events = site.record();
  const revision = site.commit({ 'app/a.yaml': configMap('a', { key: 'new' }), 'app/b.yaml': null });
  await site.report();
  await daemon.until({ state: 'synced', revision });
  const own = events().filter(({ userAgent }) => userAgent.includes('(daemon)'));
  expect(touched(own, site.namespace)).toEqual([]);
});

it('does not bring back an app that was pruned by a commit that it has not fetched', async () => {
  const site = await daemonSite({
    app: false,
    files: { 'teams/a/x.yaml': configMap('a'), 'teams/b/x.yaml': configMap('b') },
  });
  site.configure({
    app_sets: { teams: { glob: 'teams/{team}', name: '${team}', namespace: site.namespace, prune_vanished: true } },
  });
  const daemon = await runDaemon(site);
  await daemon.waitForLog('pass ended');
  const events = site.record();
  site.commit({ 'teams/a/x.yaml': null });
  // So that it hears of the deletions only once the other sync has let go of the app.
  daemon.child.kill('SIGSTOP');
  await site.report().finally(() => daemon.child.kill('SIGCONT'));
  await eventually(async () => (await daemon.report()).apps.length === 1 || site.get('ConfigMap', 'a'));
  await daemon.stop();
  const own = events().filter(({ userAgent }) => userAgent.includes('(daemon)'));
  expect(touched(own, site.namespace)).toEqual([]);
});

it('fetches at once when its failing pass is overtaken by a sync of the fix', async () => {
  const site = await daemonSite({ files: one });
  const proxy = await faultProxy(site.cluster);
  site.routeThrough(proxy);
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  proxy.hook = async ({ dryRun }) => {
    if (!dryRun) return;
    proxy.hook = undefined;
    site.commit({ 'app/a.yaml': configMap('a', { key: 'fixed' }) });
    await site.report();
  };
  site.commit({ 'app/a.yaml': configMap('a', { 'no key': 'x' }) });
  await daemon.push();
  await daemon.waitForLog('sync failed');
  await daemon.until({ state: 'synced' });
});

it('finds the drift that it missed while its watches had expired, and never passes them off as current', async () => {
  const site = await daemonSite({ files: one, daemon: { leader_election: false } });
  const proxy = await faultProxy(site.cluster);
  site.routeThrough(proxy);
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });

  proxy.hook = ({ watch }) => (watch ? { status: 410 } : undefined);
  proxy.dropConnections();
  await site.edit('a', 'edited');
  await site.untilValue('a', 'value');

  proxy.hook = () => ({ status: 401 });
  await eventually(async () => (await daemon.metrics()).includes('state="up"} 0'));
  await daemon.push();
  await daemon.until({ state: 'failed' });
  proxy.hook = undefined;
  await daemon.until({ state: 'synced' });
  await eventually(async () => (await daemon.metrics()).includes('state="down"} 0'));
});

it('outlives a restart of the API server, and CRDs that go and come back', async () => {
  const cluster = await privateCluster();
  const group = `${unique('g')}.example.com`;
  const site = await daemonSite({
    clusters: { lab: cluster },
    files: { ...one, 'app/w.yaml': widget(group, 'w', { size: 1 }) },
  });
  const size = async () => (await site.get('Widget', 'w'))?.spec.size;
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'failed' });
  await cluster.apply(crd(group));
  await daemon.until({ state: 'synced' });

  await cluster.delete('CustomResourceDefinition', `widgets.${group}`);
  await daemon.until({ state: 'failed' });
  await eventually(async () => !(await cluster.get('CustomResourceDefinition', `widgets.${group}`)));
  await cluster.apply(crd(group));
  await daemon.until({ state: 'synced' });
  await cluster.patch('Widget', 'w', site.namespace, { spec: { size: 2 } });
  await eventually(async () => (await size()) === 1);

  await cluster.restartApiServer();
  await eventually(() => site.edit('a', 'edited'));
  await site.untilValue('a', 'value');
  await eventually(() => cluster.patch('Widget', 'w', site.namespace, { spec: { size: 3 } }));
  await eventually(async () => (await size()) === 1);
  expect(await daemon.stop()).toMatchObject({ status: 0 });
});
