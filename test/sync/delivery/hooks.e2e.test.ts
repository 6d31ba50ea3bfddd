import { describe, expect } from 'vitest';
import { finishJob, runJob, startSync } from '../../reconcile/cases/controller.js';
import { appWrites, story } from '../../reconcile/cases/story.js';
import { configMap, deployment, eventually, job, namespace, rolledOut } from '../../support/index.js';

const marked = (name, annotations) => job(name, {}, { annotations });
const version = (n) => configMap('app', { n: `${n}` });
const liveVersion = async (t) => (await t.get('ConfigMap', 'app'))?.data.n;
const jobs = async (t) => (await t.cluster.list('Job', t.ns)).map(({ metadata }) => metadata.name);

const SPELLINGS = {
  trueup: ['trueup.dev/hook', 'pre-sync', 'post-sync', 'hook-succeeded'],
  'Argo CD': ['argocd.argoproj.io/hook', 'PreSync', 'PostSync', 'HookSucceeded'],
  Helm: ['helm.sh/hook', 'pre-install,pre-upgrade', 'post-install,post-upgrade', 'before-hook-creation,hook-succeeded'],
};

for (const [tool, [mark, pre, post, tidy]] of Object.entries(SPELLINGS)) {
  story(`hooks in the spelling of ${tool} run round each change, and only then`, async (t) => {
    const hooks = [
      marked('before', { [mark]: pre }),
      marked('after', { [mark]: post, [`${mark}-delete-policy`]: tidy }),
    ];
    const uids = new Set();
    for (const [n, previous] of [
      ['1', undefined],
      ['2', '1'],
    ]) {
      t.commit([version(n), ...hooks]);
      const { actions } = await t.preview();
      expect(actions).toEqual(expect.arrayContaining(['hook Job after', 'hook Job before']));
      const syncing = t.sync();
      uids.add((await runJob(t, 'before', { meanwhile: async () => expect(await liveVersion(t)).toBe(previous) })).uid);
      await runJob(t, 'after', { meanwhile: async () => expect(await liveVersion(t)).toBe(n) });
      expect(await syncing).toMatchObject({ errors: [], actions });
      expect(await jobs(t)).toEqual(['before']);
    }
    expect(uids.size).toBe(2);
    t.commit([version(2), ...hooks]);
    expect(appWrites(t.site, (await t.sync()).events)).toEqual([]);
    await t.patch('ConfigMap', 'app', { data: { n: 'edited' } });
    expect((await t.sync()).actions).toEqual(['update ConfigMap app']);
  });
}

const PRE = { 'trueup.dev/hook': 'pre-sync' };
const POST = { 'trueup.dev/hook': 'post-sync' };

describe('a hook that fails', () => {
  story('stops the sync, sets off the on-failure hook, and is tried again', async (t) => {
    await t.given([version(1), configMap('old')]);
    const tidy = { 'trueup.dev/hook-delete-policy': 'hook-failed' };
    t.commit([
      version(2),
      marked('migrate', { ...PRE, ...tidy }),
      marked('alarm', { 'argocd.argoproj.io/hook': 'SyncFail' }),
    ]);
    const failing = t.sync();
    await runJob(t, 'migrate', { succeeds: false });
    const { uid } = await runJob(t, 'alarm');
    expect((await failing).errors).toMatchObject([{ message: expect.stringMatching(/migrate.*BackoffLimitExceeded/) }]);
    expect([await liveVersion(t), await jobs(t)]).toEqual(['1', ['alarm']]);
    expect(await t.get('ConfigMap', 'old')).toBeDefined();

    const retry = t.sync();
    await runJob(t, 'migrate');
    expect((await retry).errors).toEqual([]);
    expect([await liveVersion(t), await t.get('ConfigMap', 'old')]).toEqual(['2', undefined]);
    expect((await t.get('Job', 'alarm')).metadata.uid).toBe(uid);
  });

  story('after all else applied is still owed by the next sync', async (t) => {
    t.commit([version(1), marked('smoke', POST)]);
    for (const succeeds of [false, true]) {
      const syncing = t.sync();
      await runJob(t, 'smoke', { succeeds });
      expect((await syncing).ok).toBe(succeeds);
    }
    expect((await t.preview()).actions).toEqual([]);
  });

  story('by never ending fails the sync at the timeout', async (t) => {
    t.site.configure({ apps: { shop: { timeout: '1s' } } });
    t.commit([version(1), marked('stuck', PRE)]);
    expect((await t.sync()).errors).toMatchObject([{ message: expect.stringMatching(/stuck.*not finished/) }]);
    expect(await liveVersion(t)).toBeUndefined();
  });
});

story('a hook that failed during a crash runs again', async (t) => {
  t.commit([version(1), marked('smoke', POST)]);
  const run = t.site.start(['sync']);
  const first = await eventually(() => t.get('Job', 'smoke'));
  await run.stop('SIGKILL');
  await finishJob(t.cluster, t.ns, 'smoke', false);
  const syncing = t.sync();
  await eventually(async () => ![undefined, first.metadata.uid].includes((await t.get('Job', 'smoke'))?.metadata.uid));
  await runJob(t, 'smoke');
  expect(await syncing).toMatchObject({ errors: [], actions: ['hook Job smoke'] });
});

story('a hook that is still running outlives commits to other folders, and not one to its app', async (t) => {
  t.site.configure({ apps: { shop: { timeout: '1s' } } });
  const uidAfterSync = async () => {
    expect((await t.sync()).errors).toMatchObject([{ message: expect.stringContaining('did not finish') }]);
    return (await t.get('Job', 'migrate')).metadata.uid;
  };
  t.commit([version(1), marked('migrate', PRE)]);
  const first = await uidAfterSync();
  for (const text of ['one', 'two']) {
    t.site.commit({ 'README.md': text });
    expect(await uidAfterSync()).toBe(first);
  }
  t.commit([version(2), marked('migrate', PRE)]);
  expect(await uidAfterSync()).not.toBe(first);
});

story('a hook with generateName is made anew for each change, and goes when it leaves git', async (t) => {
  const hook = job(undefined, {}, { generateName: 'migrate-', annotations: PRE });
  const uids = new Set();
  for (const n of [1, 2]) {
    t.commit([version(n), hook]);
    const { actions } = await t.preview();
    const syncing = t.sync();
    uids.add((await runJob(t, 'migrate-')).uid);
    expect(await syncing).toMatchObject({ errors: [], actions });
  }
  expect(uids.size).toBe(2);
  await t.converges([version(2)]);
  expect(await jobs(t)).toEqual([]);
});

story('two hooks with one generateName both run', async (t) => {
  const smoke = (image) => ({
    ...configMap(undefined, { image }),
    metadata: { generateName: 'smoke-', annotations: { 'argocd.argoproj.io/hook': 'PostSync' } },
  });
  await t.converges([version(1), smoke('links'), smoke('forms')]);
  const made = (await t.cluster.list('ConfigMap', t.ns)).flatMap(({ data }) => data.image ?? []);
  expect(made.sort()).toEqual(['forms', 'links']);
});

story('a post-sync hook waits until the app is healthy', async (t) => {
  t.commit([deployment('web'), marked('smoke', POST)]);
  const { outcome, waiting } = startSync(t);
  await waiting('Deployment');
  expect(await jobs(t)).toEqual([]);
  await t.cluster.setStatus('Deployment', 'web', t.ns, rolledOut);
  await runJob(t, 'smoke');
  expect((await outcome).errors).toEqual([]);
});

story('hooks run by weight, in a namespace of the same commit, and are tidied only after their phase', async (t) => {
  const ns = `${t.ns}-b`;
  const helm = (weight, more) => ({
    namespace: ns,
    annotations: { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': weight, ...more },
  });
  const script = configMap('script', {}, helm('-5', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }));
  t.commit([namespace(ns), version(1), script, job('second', {}, helm('10')), job('first', {}, helm('9'))]);
  const syncing = t.sync();
  const there = { ...t, ns };
  await runJob(there, 'first', { meanwhile: async () => expect(await jobs(there)).toEqual(['first']) });
  await runJob(there, 'second', {
    meanwhile: async () => expect(await t.cluster.get('ConfigMap', 'script', ns)).toBeDefined(),
  });
  expect((await syncing).errors).toEqual([]);
  expect(await t.cluster.get('ConfigMap', 'script', ns)).toBeUndefined();
});

story('install hooks do not run on adoption, and test and delete hooks in no sync', async (t) => {
  await t.kubectlApply(version(1));
  const hooks = ['pre-install', 'post-install', 'test', 'pre-delete'].map((name) =>
    marked(name, { 'helm.sh/hook': name }),
  );
  expect((await t.converges([version(1), ...hooks])).actions).toEqual(['adopt ConfigMap app']);
  expect((await t.converges([version(2), ...hooks])).actions).toEqual(['update ConfigMap app']);
  expect(await jobs(t)).toEqual([]);
});

story('an invalid hook or mark fails the preview', async (t) => {
  await t.rejects([version(1), { ...marked('bad', POST), spec: { template: {} } }], 'containers');
  await t.rejects([version(1), marked('bad', { 'trueup.dev/hook': 'pre-snyc' })], 'did you mean "pre-sync"');
  await t.rejects([version(1), marked('bad', { 'trueup.dev/wave': 'first' })], 'whole number');
});
