import { expect, it } from 'vitest';
import { daemonSite, runDaemon } from '../../daemon/harness.js';
import {
  configMap,
  createSite,
  deployment,
  eventually,
  eventuallyPasses,
  job,
  rule,
  statefulSet,
  writes,
} from '../../support/index.js';
import { syncInProcess } from '../cases/story.js';

const podReads = (events) => events.filter(({ objectRef }) => objectRef?.resource === 'pods');
const podNames = async (site, selector) =>
  (await site.cluster.list('Pod', site.namespace, selector)).map(({ metadata }) => metadata.name);
const untilReady = (site, kind, name, replicas = 1) =>
  eventually(async () => {
    const { metadata, status } = await site.get(kind, name);
    const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
    return status.observedGeneration === metadata.generation && counts.every((count) => (count ?? 0) === replicas);
  });
const reasons = ({ apps }) => Object.fromEntries(apps.map(({ name, healthReason }) => [name, healthReason]));

it('status names the stuck pod and its reason, or the policy that refuses it, or the right that it lacks', async () => {
  const site = await createSite({ controllers: true, app: false });
  const strict = await site.cluster.createNamespace();
  await site.cluster.patch('Namespace', strict, '', {
    metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  });
  const small = await site.cluster.createNamespace();
  await site.cluster.apply({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'tight', namespace: small },
    spec: { hard: { pods: '0' } },
  });
  await eventually(async () => (await site.cluster.get('ResourceQuota', 'tight', small)).status.used);
  const nowhere = deployment('nowhere');
  nowhere.spec.template.spec.nodeSelector = { gpu: 'yes' };
  // Its pod has the labels of the Deployment `nopull`, and must not be taken for one of that Deployment's.
  const task = job('task', { image: 'task:fail', backoffLimit: 0 });
  task.spec.template.metadata = { labels: { app: 'nopull' } };
  const objects = {
    nopull: deployment('nopull', { image: 'web:nopull' }),
    crash: statefulSet('crash', { image: 'db:crash' }),
    nowhere,
    task,
    policy: statefulSet('policy', {}, { namespace: strict }),
    quota: deployment('quota', {}, { namespace: small }),
  };
  for (const name of Object.keys(objects))
    site.configure({ apps: { [name]: { path: name, namespace: site.namespace } } });
  site.commit(Object.fromEntries(Object.entries(objects).map(([name, object]) => [`${name}/a.yaml`, object])));
  await syncInProcess(site);

  await eventuallyPasses(async () =>
    expect(reasons(await site.report(['status']))).toEqual({
      nopull: expect.stringMatching(/pod nopull-\S+: container main: ImagePullBackOff.*web:nopull/),
      crash: expect.stringContaining('pod crash-0: container main: CrashLoopBackOff (exit code 1)'),
      nowhere: expect.stringMatching(/pod nowhere-\S+: Unschedulable: 0\/1 nodes/),
      task: expect.stringMatching(/BackoffLimitExceeded.*pod task-\S+: container main failed \(exit code 1\)/),
      policy: expect.stringMatching(/FailedCreate.*violates PodSecurity/),
      quota: expect.stringContaining('exceeded quota: tight'),
    }),
  );

  const read = ['get', 'list'];
  site.loginAs(await site.cluster.user({ cluster: [rule(read, ['configmaps', 'deployments'])] }));
  const { stdout } = await site.run(['status', 'nopull']);
  expect(stdout).toContain(`to say why, trueup needs the right to list pods in ${site.namespace}`);
});

it('a wait names the crashing pod, and the deadline that it passed does not fail the way back', async () => {
  const site = await createSite({ controllers: true, app: { wait: true, timeout: '90s' } });
  const ship = (image, progressDeadlineSeconds) =>
    site.commit({ 'app/a.yaml': deployment('web', { image, progressDeadlineSeconds }) });
  ship('web:1', 600);
  expect((await syncInProcess(site)).ok).toBe(true);
  expect(podReads((await site.report(['status'])).events)).toEqual([]);

  ship('web:crash', 2);
  await site.report(['sync'], { status: 1 });
  await eventuallyPasses(async () => {
    const [{ errors }] = (await syncInProcess(site)).apps;
    expect(errors[0].message).toMatch(/ProgressDeadlineExceeded.*pod web-\S+: container main: CrashLoopBackOff/);
  });

  ship('web:1', 600);
  expect((await syncInProcess(site)).apps[0]).toMatchObject({ ok: true, health: 'healthy' });
});

it('a StatefulSet whose pod still crashes on the old revision is not healthy, and says what to do', async () => {
  const site = await createSite({ controllers: true });
  site.commit({ 'app/a.yaml': statefulSet('db', { image: 'db:crash' }) });
  await syncInProcess(site);
  await eventually(async () => (await site.get('Pod', 'db-0')).status.containerStatuses);
  await site.cluster.apply(statefulSet('db', { image: 'db:1' }), { namespace: site.namespace });
  await eventuallyPasses(async () => {
    const [{ health, healthReason }] = (await site.report(['status'])).apps;
    expect(health).toBe('progressing');
    expect(healthReason).toMatch(
      /pod db-0: .*CrashLoopBackOff.*old revision, and is not replaced until it is ready or deleted/,
    );
  });
});

it('the daemon tells of a workload that loses every ready pod, and of its recovery', async () => {
  const site = await daemonSite({ controllers: true });
  const commit = site.commit({
    'app/a.yaml': [deployment('web', { replicas: 2, image: 'web:slow1' }), statefulSet('db')],
  });
  const daemon = await runDaemon(site);
  await daemon.until({ health: 'healthy', revisions: { healthy: { revision: commit } } });
  const events = async (reason) =>
    (await site.cluster.list('Event', site.stateNamespace)).filter((event) => event.reason === reason);

  await site.cluster.setPods(site.namespace, 'app=web', 'CrashLoopBackOff');
  const why = expect.stringMatching(/web: it had rolled out, and now has no ready pod.*pod web-\S+: .*exit code 1/);
  await daemon.until({ state: 'synced', health: 'failed', reason: why });
  expect(await daemon.waitForLog('unhealthy')).toMatchObject({ level: 'error', app: 'shop', reason: why });
  expect(await daemon.metrics()).toContain('health="failed"} 1');
  await eventuallyPasses(async () => expect(await events('Failed')).toMatchObject([{ message: why }]));
  expect((await site.run(['status'])).status).toBe(0);
  expect(await site.run(['status', '--exit-code'])).toMatchObject({ status: 1, stdout: why });

  await site.cluster.setPods(site.namespace, 'app=web', 'Ready');
  await daemon.waitForLog('healthy again');
  await eventually(async () => (await events('Recovered')).length === 1);

  // Only the record says that a StatefulSet had rolled out.
  await site.cluster.setPods(site.namespace, 'app=db', 'ImagePullBackOff');
  await daemon.until({ health: 'failed', reason: expect.stringContaining('pod db-0') });
});

it('a scale from zero is no outage while its pods start', async () => {
  const site = await createSite({ controllers: true });
  site.commit({ 'app/a.yaml': deployment('web', { image: 'web:slow600', replicas: 0 }) });
  await syncInProcess(site);
  await untilReady(site, 'Deployment', 'web', 0);
  await site.cluster.patch('Deployment', 'web', site.namespace, { spec: { replicas: 1 } });
  await eventually(async () => (await site.get('Deployment', 'web')).status.updatedReplicas);
  expect(await podNames(site)).toHaveLength(1);
  expect((await site.report(['status', '--exit-code'])).apps[0].health).toBe('progressing');
});

it('without a wait, health is recorded by status or by the next release, and not after a hand edit', async () => {
  const site = await createSite({ controllers: true });
  async function ship(image) {
    const commit = site.commit({ 'app/a.yaml': deployment('web', { image }) });
    const [{ revisions }] = (await syncInProcess(site)).apps;
    return { commit, healthy: revisions.healthy?.revision };
  }
  const first = await ship('web:1');
  await untilReady(site, 'Deployment', 'web');
  expect(writes((await syncInProcess(site)).events)).toEqual([]);
  const second = await ship('web:2');
  expect(second.healthy).toBe(first.commit);

  await untilReady(site, 'Deployment', 'web');
  await site.report(['--dry-run', 'status']);
  const seen = await site.report(['status']);
  expect([seen.apps[0].revisions.healthy.revision, writes(seen.events).length]).toEqual([second.commit, 1]);
  expect(writes((await site.report(['status'])).events)).toEqual([]);

  await ship('web:crash');
  const mend = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'web:2' }];
  await site.cluster.patch('Deployment', 'web', site.namespace, mend);
  await untilReady(site, 'Deployment', 'web');
  expect((await site.report(['status'])).apps[0]).toMatchObject({
    health: 'healthy',
    revisions: { healthy: { revision: second.commit } },
  });
  expect((await ship('web:crash2')).healthy).toBe(second.commit);
});

it("a user's check decides a wait and status, also for a kind that has no health of its own", async () => {
  const check = { api_version: 'v1', kind: 'ConfigMap', failed: "data.key == 'broken'", current: "data.key == 'done'" };
  const site = await createSite({ files: { 'app/a.yaml': configMap('flag', { key: 'broken' }) } });
  await syncInProcess(site);
  site.configure({ apps: { shop: { health_checks: [check] } } });
  await syncInProcess(site);
  const [down] = (await site.report(['status', '--exit-code'], { status: 1 })).apps;
  expect(down.reason).toContain('flag: its health check says that it has failed');

  site.configure({ apps: { shop: { wait: true, timeout: '1s' } } });
  site.commit({ 'app/a.yaml': configMap('flag', { key: 'working' }) });
  expect((await syncInProcess(site)).apps[0].errors).toMatchObject([{ code: 'not-ready' }]);
  site.commit({ 'app/a.yaml': configMap('flag', { key: 'done' }) });
  expect((await syncInProcess(site)).apps[0]).toMatchObject({ ok: true, health: 'healthy' });
});
