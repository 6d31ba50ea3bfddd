import { expect, it } from 'vitest';
import { assessHook } from '../../../src/reconcile/health/assess.js';
import { HealthCache } from '../../../src/reconcile/health/cache.js';
import { checkHealth } from '../../../src/reconcile/health/check.js';
import { awaitGone, awaitHealthy as wait } from '../../../src/reconcile/health/wait.js';
import {
  configMap,
  connectTo,
  crd,
  defer,
  deployment,
  eventually,
  faultProxy,
  job,
  rolledOut,
  sharedCluster,
  widget,
} from '../../support/index.js';
import { finishJob } from '../cases/controller.js';

const cluster = sharedCluster(1);
const awaitHealthy = (client, targets, options) => wait(client, targets, { cache: new HealthCache(), ...options });
const PATIENT = { timeoutMs: 120_000 };

async function scene(objects) {
  const namespace = await cluster.createNamespace();
  const live = [];
  for (const object of objects) live.push(await cluster.apply(object, { namespace }));
  const proxy = await faultProxy(cluster);
  const kubeconfig = proxy.kubeconfigFor(cluster.superuser());
  const client = await connectTo(kubeconfig);
  const discovery = await client.discover();
  const targets = live.map(({ apiVersion, kind, metadata: { name, resourceVersion } }) => ({
    type: discovery.find(apiVersion, kind),
    namespace,
    name,
    resourceVersion,
  }));
  proxy.requests.length = 0;
  const watches = () => proxy.requests.filter(({ watch }) => watch).length;
  const rollOut = (name) => cluster.setStatus('Deployment', name, namespace, rolledOut);
  return { namespace, live, proxy, client, targets, watches, rollOut };
}

const NAMES = ['a', 'b', 'c', 'd', 'e'];
const many = NAMES.map((name) => deployment(name, {}, { labels: { 'trueup.dev/instance': 'test' } }));

it('waits for many objects with one watch, and tells how far it is', async () => {
  const { client, targets, proxy, watches, rollOut } = await scene([...many, configMap('plain')]);
  const done = new Set();
  const waiting = awaitHealthy(client, targets, { ...PATIENT, onProgress: (p) => done.add(`${p.done}/${p.total}`) });
  await eventually(() => watches() > 0);
  for (const [i, name] of NAMES.entries()) {
    await rollOut(name);
    await eventually(() => done.has(`${i + 1}/5`), { intervalMs: 10 });
  }
  expect(await waiting).toEqual({ health: 'healthy' });
  expect(watches()).toBe(1);
  expect(proxy.requests.filter(({ path }) => /deployments\/|configmaps/.test(path))).toEqual([]);
});

it('ends at the first failure, and says which object and why', async () => {
  const { client, targets, namespace, watches } = await scene([deployment('slow'), job('migrate')]);
  const waiting = awaitHealthy(client, targets, PATIENT);
  await eventually(() => watches() > 0);
  await finishJob(cluster, namespace, 'migrate', false);
  expect(await waiting).toEqual({
    health: 'failed',
    reason: expect.stringContaining(`Job ${namespace}/migrate: BackoffLimitExceeded`),
  });
});

it('says what is pending when time runs out or it is stopped', async () => {
  const { client, targets, namespace } = await scene([deployment('slow')]);
  const pending = { health: 'progressing', reason: `Deployment ${namespace}/slow: 0 of 1 replicas are updated` };
  expect(await awaitHealthy(client, targets, { timeoutMs: 50 })).toEqual(pending);
  expect(await awaitHealthy(client, targets, { ...PATIENT, signal: AbortSignal.timeout(50) })).toEqual(pending);
});

it.each([
  ['are forbidden', { status: 403 }],
  ['are too old', { status: 410 }],
  ['are cut', 'reset'],
])('sees the end although watches %s', async (_, fault) => {
  const { client, targets, proxy, watches, rollOut } = await scene([deployment('web')]);
  proxy.hook = ({ watch }) => (watch ? fault : undefined);
  const waiting = awaitHealthy(client, targets, PATIENT);
  await eventually(() => watches() > 0);
  proxy.dropConnections();
  await rollOut('web');
  expect(await waiting).toEqual({ health: 'healthy' });
});

it('never calls healthy what it may not read', async () => {
  const { client, targets, proxy } = await scene([deployment('web')]);
  proxy.hook = () => ({ status: 403 });
  expect((await awaitHealthy(client, targets, PATIENT)).health).toBe('unknown');
  expect((await checkHealth(client, targets, new HealthCache())).health).toBe('unknown');
});

it('counts a Job that is deleted once it is complete, and fails one that is deleted before', async () => {
  const { client, targets, namespace } = await scene([job('done'), job('cut-short')]);
  for (const [target, health] of [
    [targets[0], 'healthy'],
    [targets[1], 'failed'],
  ]) {
    let looks = 0;
    const waiting = awaitHealthy(client, [target], { ...PATIENT, judge: assessHook, onProgress: () => looks++ });
    await eventually(() => looks > 1);
    if (health === 'healthy') await finishJob(cluster, namespace, target.name);
    await cluster.delete('Job', target.name, namespace);
    expect((await waiting).health).toBe(health);
  }
});

it.each([
  ['Ready', [{ type: 'Synced', status: 'True' }]],
  ['Succeeded', []],
])('waits for the %s condition that a CRD prints as a column', async (type, others) => {
  const group = `${await cluster.createNamespace()}.example.com`;
  const definition = crd(group);
  const jsonPath = `.status.conditions[?(@.type=="${type}")].status`;
  definition.spec.versions[0].additionalPrinterColumns = [{ name: type, type: 'string', jsonPath }];
  await cluster.apply(definition);
  defer(() => cluster.delete(definition.kind, definition.metadata.name));
  const { client, targets, namespace } = await scene([widget(group, 'new')]);
  const cache = new HealthCache();
  const look = () => awaitHealthy(client, targets, { cache, timeoutMs: 0 });
  const report = (conditions) => cluster.setStatus(`Widget.${group}`, 'new', namespace, { conditions });
  expect((await look()).reason).toContain('has not reported');
  await report(others);
  expect((await look()).reason).toContain('has not reported');
  await report([{ type, status: 'True' }]);
  expect(await look()).toEqual({ health: 'healthy' });
});

it('does not trust a Rollout whose controller has yet to notice that its workload changed', async () => {
  await cluster.apply(crd('argoproj.io', 'Rollout'));
  defer(() => cluster.delete('CustomResourceDefinition', 'rollouts.argoproj.io'));
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const { client, targets, namespace, rollOut } = await scene([deployment('web', { replicas: 0 })]);
  const type = { group: 'argoproj.io', version: 'v1', kind: 'Rollout', plural: 'rollouts', namespaced: true };
  await cluster.apply(
    { apiVersion: 'argoproj.io/v1', kind: 'Rollout', metadata: { name: 'web' }, spec: { workloadRef } },
    { namespace },
  );
  const rollout = { type, namespace, name: 'web', resourceVersion: '' };
  const notice = async (generation) => {
    const annotations = { 'rollout.argoproj.io/workload-generation': generation };
    await cluster.patch('Rollout.argoproj.io', 'web', namespace, { metadata: { annotations } });
    const status = { observedGeneration: '1', workloadObservedGeneration: generation, phase: 'Healthy' };
    await cluster.setStatus('Rollout.argoproj.io', 'web', namespace, status);
    rollout.resourceVersion = (await cluster.get('Rollout.argoproj.io', 'web', namespace)).metadata.resourceVersion;
  };
  const cache = new HealthCache();
  const health = async () =>
    (await checkHealth(client, [{ ...targets[0], resourceVersion: undefined }, rollout], cache)).health;
  await notice('1');
  expect(await health()).toBe('healthy');
  await cluster.apply(deployment('web', { replicas: 0, image: 'web:2' }), { namespace });
  await rollOut('web');
  expect(await health()).toBe('progressing');
  expect((await awaitHealthy(client, [rollout], { timeoutMs: 0 })).reason).toContain('its workload');
  await notice('2');
  expect(await health()).toBe('healthy');
});

it('checks a kind with one request, and what has not moved with none', async () => {
  const { client, targets, proxy } = await scene(many);
  const cache = new HealthCache();
  const first = await checkHealth(client, targets, cache);
  expect(first.reason).toMatch(/\/a: .* \(and 4 more not healthy\)/);
  expect(await checkHealth(client, targets, cache)).toEqual(first);
  expect(proxy.requests).toHaveLength(1);
});

it('asks the pods of a stuck workload at each check, and reads the workload once', async () => {
  const { client, targets, proxy, namespace } = await scene([deployment('web')]);
  await cluster.setStatus('Deployment', 'web', namespace, { observedGeneration: 1, replicas: 1 });
  targets[0].resourceVersion = (await cluster.get('Deployment', 'web', namespace)).metadata.resourceVersion;
  const cache = new HealthCache();
  const first = await checkHealth(client, targets, cache);
  const [seen] = cache.verdicts.values();
  const requestsAtAge = async (ms: number) => {
    seen.at = performance.now() - ms;
    proxy.requests.length = 0;
    expect(await checkHealth(client, targets, cache)).toEqual(first);
    return proxy.requests.map(({ path }) => /deployments|pods/.exec(path)?.[0]);
  };
  expect(first.health).toBe('progressing');
  expect(await requestsAtAge(0)).toEqual(['pods']);
  // Its verdict may change with time alone.
  expect(await requestsAtAge(60_000)).toEqual(['deployments', 'pods']);
});

it('waits until an object is gone, finalizers and all', async () => {
  const { client, targets, live, namespace } = await scene([
    configMap('held', {}, { finalizers: ['example.com/hold'] }),
  ]);
  const { uid } = live[0].metadata;
  await cluster.delete('ConfigMap', 'held', namespace);
  expect(await awaitGone(client, targets[0], uid, { timeoutMs: 50 })).toBe(false);
  const waiting = awaitGone(client, targets[0], uid, PATIENT);
  await cluster.patch('ConfigMap', 'held', namespace, { metadata: { finalizers: null } });
  expect(await waiting).toBe(true);
});
