import { expect, it } from 'vitest';
import {
  clusterWithControllers,
  configMap,
  deployment,
  eventually,
  job,
  secret,
  service,
  statefulSet,
} from '../../support/index.js';
import { autoscaler } from './objects.js';
import { appWrites, createStory, story } from './story.js';

const withControllers = (name, play) =>
  it(name, async () => play(await createStory({ cluster: clusterWithControllers() })));
const pods = async (t) => (await t.cluster.list('Pod', t.ns)).filter(({ metadata }) => !metadata.deletionTimestamp);

story("a controller's key in a selector stays, while git's keys change and a person's are reverted", async (t) => {
  const stable = (selector) => [service('stable', { selector })];
  const selector = async () => (await t.get('Service', 'stable')).spec.selector;
  const edit = (keys, manager?) => t.patch('Service', 'stable', { spec: { selector: keys } }, { manager });
  await t.given(stable({ app: 'web', tier: 'front', zone: 'a' }));

  await edit({ hash: '1' }, 'rollouts-controller');
  await t.converges(stable({ app: 'web', tier: 'front' }));
  expect(await selector()).toEqual({ app: 'web', tier: 'front', hash: '1' });
  // The last apply made trueup the map's only owner.
  await t.converges(stable({ app: 'shop' }));
  expect(await selector()).toEqual({ app: 'shop', hash: '1' });

  await edit({ hash: '2', step: '1' }, 'rollouts-controller');
  const quiet = await t.sync();
  expect([quiet.actions, appWrites(t.site, quiet.events)]).toEqual([[], []]);

  await edit({ app: 'debug', pod: 'one' });
  expect((await t.converges()).changes).toMatchObject([{ cause: 'drift' }]);
  expect(await selector()).toEqual({ app: 'shop', hash: '2', step: '1' });
});

withControllers('a sync never scales below what the autoscaler holds', async (t) => {
  const replicas = async () => (await t.get('Deployment', 'web')).spec.replicas;
  const scale = (count) => t.patch('Deployment', 'web', { spec: { replicas: count } }, { subresource: 'scale' });
  const app = (image) => [
    deployment('web', { replicas: 1, image }),
    autoscaler('Deployment', { minReplicas: 2, maxReplicas: 5 }),
  ];
  await t.given(app('web:1'));
  await scale(3);
  await t.converges();
  expect(await replicas()).toBe(2);
  await t.converges(app('web:2'));
  expect(await replicas()).toBe(2);
  // Zero switches the autoscaler off, so only the sync can undo it.
  await scale(0);
  await t.converges();
  expect(await replicas()).toBe(2);
});

withControllers('a ConfigMap or Secret that left git waits for the pods and Jobs that need it', async (t) => {
  const reading = (object, envFrom) => {
    object.spec.template.spec.containers[0].envFrom = [envFrom];
    return object;
  };
  const web = (name, image) => [configMap(name), reading(deployment('web', { image }), { configMapRef: { name } })];
  const task = reading(job('task', { image: 'hang:1' }), { secretRef: { name: 'token' } });
  const leaves = reading(deployment('old'), { configMapRef: { name: 'unneeded' } });
  await t.given([...web('one', 'web:1'), task, secret('token', { a: 'b' }), leaves, configMap('unneeded')]);
  await eventually(async () => (await t.get('Deployment', 'web')).status.availableReplicas === 1);

  t.commit([...web('two', 'nopull:2'), task]);
  const [preview, real] = [await t.preview(), await t.sync()];
  expect(real.actions).toEqual(preview.actions);
  expect(real.actions.filter((action) => action.startsWith('delete'))).toEqual([
    'delete ConfigMap unneeded',
    'delete Deployment old',
  ]);
  expect(preview.apps[0].warnings.map(({ message }) => message).sort()).toEqual([
    expect.stringMatching(/^ConfigMap .*one .*waits .* ReplicaSet/),
    expect.stringMatching(/^Secret .*token .*waits .* Job/),
  ]);

  await t.given([...web('two', 'web:3'), task]);
  await t.cluster.setPods(t.ns, 'job-name=task', 'Succeeded');
  await eventually(async () => (await t.preview()).actions.length === 2);
  expect((await t.converges()).actions).toEqual(['delete ConfigMap one', 'delete Secret token']);
});

withControllers('a StatefulSet that is recreated keeps its pods, unless it could not adopt them', async (t) => {
  const store = (spec) =>
    statefulSet('store', { replicas: 2, ...spec }, { annotations: { 'trueup.dev/recreate': 'true' } });
  const uids = async () => (await pods(t)).map(({ metadata }) => metadata.uid);
  const settled = () => eventually(async () => (await t.get('StatefulSet', 'store')).status.readyReplicas === 2);
  await t.given([store({})]);
  await settled();
  const before = await uids();

  const { changes } = await t.converges([store({ podManagementPolicy: 'Parallel' })]);
  expect(changes).toMatchObject([
    { action: 'replace', notes: [expect.any(String), expect.stringContaining('adopts the 2 pods')] },
  ]);
  await settled();
  expect(await uids()).toEqual(before);

  const relabelled = store({ selector: { matchLabels: { app: 'other' } } });
  relabelled.spec.template.metadata.labels = { app: 'other' };
  expect((await t.converges([relabelled])).changes[0].notes.join(' ')).toContain('ends 2 pods');
  await eventually(async () => !(await uids()).some((uid) => before.includes(uid)));
});
