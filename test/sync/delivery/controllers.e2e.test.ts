import { expect, it } from 'vitest';
import { startSync } from '../../reconcile/cases/controller.js';
import { createStory } from '../../reconcile/cases/story.js';
import {
  clusterWithControllers,
  configMap,
  deployment,
  eventually,
  eventuallyPasses,
  job,
  namespace,
  statefulSet,
} from '../../support/index.js';

const withControllers = () => createStory({ cluster: clusterWithControllers(), app: { timeout: '90s' } });
const inWave = (wave) => ({ annotations: { 'trueup.dev/wave': `${wave}` } });
const hook = (name, when, image, spec = {}) =>
  job(name, { image, backoffLimit: 0, ...spec }, { annotations: { 'trueup.dev/hook': when } });
const names = async (t, kind) => (await t.cluster.list(kind, t.ns)).map(({ metadata }) => metadata.name);

it('a wave starts once the real rollout of the one before has ended, and not behind a pod that cannot be pulled', async () => {
  const t = await withControllers();
  const release = (db, web) => [
    statefulSet('db', { image: db }),
    // Its TTL removes it as soon as it ends.
    job('seed', { ttlSecondsAfterFinished: 0, image: 'seed:slow1' }, inWave(1)),
    deployment('web', { image: web }, inWave(2)),
  ];
  t.commit(release('db:slow600', 'web:1'));
  const { outcome, waiting } = startSync(t, { wait: true });
  await waiting('0 of 1 replicas are ready');
  expect([await names(t, 'Job'), await names(t, 'Deployment')]).toEqual([[], []]);
  await t.cluster.setPods(t.ns, 'app=db', 'Ready');
  expect((await outcome).apps).toMatchObject([{ errors: [], health: 'healthy' }]);

  t.site.configure({ apps: { shop: { timeout: '1s' } } });
  t.commit(release('db:nopull', 'web:2'));
  await eventuallyPasses(async () => {
    expect((await t.sync()).errors).toMatchObject([{ message: expect.stringMatching(/pod db-0: .*ImagePullBackOff/) }]);
  });
  expect((await t.get('Deployment', 'web')).spec.template.spec.containers[0].image).toBe('web:1');
});

it("a hook's failure names its pod and exit code, and its next run leaves no pod of the last", async () => {
  const t = await withControllers();
  const release = (image) => [
    deployment('web'),
    hook('migrate', 'pre-sync', image),
    hook('smoke', 'post-sync', 'smoke:1'),
  ];
  t.commit(release('migrate:fail'));
  const [{ code, message }] = (await t.sync()).errors;
  expect(code).toBe('hook-failed');
  expect(message).toContain('the hook failed: BackoffLimitExceeded');
  const [failedPod] = await names(t, 'Pod');
  expect(message).toContain(`pod ${failedPod}: container main failed (exit code 1)`);
  expect(await names(t, 'Deployment')).toEqual([]);

  await t.given(release('migrate:2'));
  expect((await t.get('Job', 'smoke')).status.succeeded).toBe(1);
  expect((await t.get('Deployment', 'web')).status.availableReplicas).toBe(1);
  await eventually(async () => !(await names(t, 'Pod')).includes(failedPod));
});

it('a prune takes ReplicaSets, pods and a namespace with it, and what controllers make is neither drift nor ours', async () => {
  const t = await withControllers();
  const other = `${t.ns}-b`;
  const kept = [deployment('web')];
  t.commit([
    ...kept,
    deployment('old', { replicas: 2 }),
    namespace(other),
    configMap('note', {}, { namespace: other }),
  ]);
  expect((await t.sync({ wait: true })).errors).toEqual([]);
  await eventually(() => t.cluster.get('ConfigMap', 'kube-root-ca.crt', other));
  expect((await t.preview({ deep: true })).actions).toEqual([]);

  const { actions } = await t.converges([
    ...kept,
    { ...namespace(other, { annotations: { 'trueup.dev/prune': 'true' } }) },
  ]);
  expect(actions).toEqual(expect.arrayContaining([`delete ConfigMap ${other}/note`, 'delete Deployment old']));
  await t.given(kept);
  await eventuallyPasses(async () => {
    expect([await names(t, 'ReplicaSet'), await names(t, 'Pod')]).toEqual([
      [expect.stringMatching(/^web-/)],
      [expect.stringMatching(/^web-/)],
    ]);
    expect(await t.cluster.get('Namespace', other)).toBeUndefined();
  });
  expect((await t.preview({ deep: true })).actions).toEqual([]);
});
