import { describe, expect, it } from 'vitest';
import { newSessionMemory } from '../../../src/sync/session.js';
import { finishJob, startSync } from '../../reconcile/cases/controller.js';
import { story, syncInProcess } from '../../reconcile/cases/story.js';
import {
  configMap,
  crd,
  createSite,
  deployment,
  eventually,
  faultProxy,
  job,
  namespace,
  rolledOut,
  sharedCluster,
  widget,
  writes,
} from '../../support/index.js';

const rollOut = (t, name) => t.cluster.setStatus('Deployment', name, t.ns, rolledOut);
const stall = (t, name) =>
  t.cluster.setStatus('Deployment', name, t.ns, ({ metadata }) => ({
    observedGeneration: metadata.generation,
    conditions: [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }],
  }));
const inWave = (wave, mark = 'trueup.dev/wave') => ({ annotations: { [mark]: `${wave}` } });

const expiring = (name) => ({ ...job(name), spec: { ...job(name).spec, ttlSecondsAfterFinished: 0 } });

describe('--wait', () => {
  story('watches until all is healthy, and prunes only then', async (t) => {
    await t.given([configMap('old')]);
    t.commit([deployment('web')]);
    const { outcome, waiting } = startSync(t, { wait: true });
    await waiting('web: 0 of 1 replicas');
    expect(await t.get('ConfigMap', 'old')).toBeDefined();
    await rollOut(t, 'web');
    expect((await outcome).apps).toMatchObject([{ ok: true, state: 'synced', health: 'healthy' }]);
    expect(await t.get('ConfigMap', 'old')).toBeUndefined();
  });

  story('fails with the object and the reason, now and at the next sync, and prunes nothing', async (t) => {
    await t.given([configMap('old'), deployment('web')]);
    t.commit([deployment('web', { image: 'web:2' })]);
    const { outcome, waiting } = startSync(t, { wait: true });
    await waiting('web');
    await stall(t, 'web');
    expect((await outcome).apps).toMatchObject([{ ok: false, health: 'failed' }]);
    const { status, said } = await t.site.run(['sync', '--wait']);
    expect([status, said]).toEqual([1, expect.stringContaining(`Deployment ${t.ns}/web: ProgressDeadlineExceeded`)]);
    expect(await t.get('ConfigMap', 'old')).toBeDefined();
  });

  story('fails at the timeout, also with nothing to change', async (t) => {
    t.site.configure({ apps: { shop: { wait: true, timeout: '1s' } } });
    t.commit([deployment('web')]);
    expect((await t.sync()).errors).toMatchObject([{ message: expect.stringContaining('0 of 1 replicas') }]);
    expect((await t.sync()).apps).toMatchObject([{ ok: false, health: 'progressing' }]);
    await rollOut(t, 'web');
    expect((await t.sync()).ok).toBe(true);
    expect(writes((await t.sync()).events)).toEqual([]);
  });
});

describe('waves', () => {
  story('go in order, each once the one before is healthy', async (t) => {
    t.commit([
      configMap('last', {}, inWave(10)),
      deployment('web', {}, inWave(2)),
      deployment('db', {}, inWave(-1, 'argocd.argoproj.io/sync-wave')),
    ]);
    const { outcome, waiting } = startSync(t);
    await waiting('/db');
    expect(await t.get('Deployment', 'web')).toBeUndefined();
    await rollOut(t, 'db');
    await waiting('/web');
    expect(await t.get('ConfigMap', 'last')).toBeUndefined();
    await rollOut(t, 'web');
    expect((await outcome).errors).toEqual([]);
  });

  story('count a Job that ended in an earlier one, after its TTL has removed it', async (t) => {
    t.commit([expiring('migrate'), deployment('web', {}, inWave(1)), configMap('last', {}, inWave(2))]);
    const { outcome, waiting } = startSync(t, { wait: true });
    await waiting('/migrate');
    await finishJob(t.cluster, t.ns, 'migrate');
    await waiting('/web');
    await t.cluster.delete('Job', 'migrate', t.ns);
    await rollOut(t, 'web');
    expect((await outcome).errors).toEqual([]);
  });

  story('stay behind one that failed, at the next sync too', async (t) => {
    t.commit([deployment('db'), configMap('later', {}, inWave(1))]);
    const { outcome, waiting } = startSync(t);
    await waiting('/db');
    await stall(t, 'db');
    expect([(await outcome).ok, (await t.sync()).ok]).toEqual([false, false]);
    expect(await t.get('ConfigMap', 'later')).toBeUndefined();
  });
});

describe('depends_on', () => {
  const twoApps = (t, more = {}) =>
    t.site.configure({ apps: { base: { path: 'base', namespace: t.ns, ...more }, shop: { depends_on: ['base'] } } });
  const shop = ({ apps }) => apps.find(({ name }) => name === 'shop');

  story('starts an app once its dependency is healthy', async (t) => {
    twoApps(t);
    t.site.commit({ 'base/db.yaml': deployment('db'), 'app/app.yaml': configMap('app') });
    const { outcome, waiting } = startSync(t);
    await waiting('/db');
    expect(await t.get('ConfigMap', 'app')).toBeUndefined();
    await rollOut(t, 'db');
    expect((await outcome).apps.map(({ state }) => state)).toEqual(['synced', 'synced']);
  });

  story('names the blocker, whether or not it is in the pass', async (t) => {
    twoApps(t);
    t.site.configure({ apps: { shop: { timeout: '1s' } } });
    t.site.commit({ 'base/db.yaml': deployment('db'), 'app/app.yaml': configMap('app') });
    for (const apps of [['shop'], [], ['shop']]) {
      const outcome = await t.sync({ apps });
      expect([outcome.ok, shop(outcome)]).toMatchObject([
        false,
        { state: 'blocked', reason: expect.stringContaining('base') },
      ]);
    }
    expect(await t.get('ConfigMap', 'app')).toBeUndefined();
    await rollOut(t, 'db');
    expect((await t.sync({ apps: ['shop'] })).actions).toEqual(['create ConfigMap app']);
  });

  story('waits for what another process delivers while the dependency is being looked at', async (t) => {
    twoApps(t);
    t.site.configure({ apps: { shop: { timeout: '1s' } } });
    const proxy = await faultProxy(t.cluster);
    t.site.routeThrough(proxy);
    // First with no inventory at all, then with one that lacks the new object.
    for (const name of ['db', 'cache']) {
      t.site.commit({ [`base/${name}.yaml`]: deployment(name), 'app/app.yaml': configMap('app') });
      proxy.hook = async ({ path }) => {
        if (!path.includes(`/deployments/${name}`)) return;
        proxy.hook = undefined;
        await t.sync({ apps: ['base'] });
      };
      const outcome = await t.sync({ apps: ['shop'] });
      expect(shop(outcome)).toMatchObject({ state: 'blocked', reason: expect.stringContaining(`/${name}: `) });
      await rollOut(t, name);
    }
    expect(await t.get('ConfigMap', 'app')).toBeUndefined();
  });

  story('looks again at a dependency that was healthy when the wait for another began', async (t) => {
    const apps = { base: { path: 'base', namespace: t.ns }, slow: { path: 'slow', namespace: t.ns } };
    t.site.configure({ apps: { ...apps, shop: { depends_on: ['base', 'slow'] } } });
    t.site.commit({
      'base/db.yaml': deployment('db'),
      'slow/cache.yaml': deployment('cache'),
      'app/app.yaml': configMap('app'),
    });
    await t.sync({ apps: ['base'] });
    await rollOut(t, 'db');
    const { outcome, waiting } = startSync(t, { health: true });
    await waiting('/cache');
    await stall(t, 'db');
    await rollOut(t, 'cache');
    expect(shop(await outcome)).toMatchObject({ state: 'blocked', reason: expect.stringContaining('/db: ') });
  });

  for (const [succeeds, state] of [
    [true, 'synced'],
    [false, 'blocked'],
  ]) {
    story(`is ${state} after a Job that ${succeeds ? 'passed' : 'failed'}, once its TTL has removed it`, async (t) => {
      twoApps(t);
      t.site.commit({ 'base/all.yaml': [expiring('migrate'), deployment('db')], 'app/app.yaml': configMap('app') });
      let detail = '';
      const memory = newSessionMemory();
      const outcome = t.sync({ memory, onProgress: (progress) => (detail = progress.detail ?? detail) });
      await eventually(() => detail.includes('1 more not healthy'));
      await finishJob(t.cluster, t.ns, 'migrate', succeeds);
      await (succeeds ? eventually(() => detail.endsWith('replicas are updated')) : outcome);
      await t.cluster.delete('Job', 'migrate', t.ns);
      await rollOut(t, 'db');
      // The second pass remembers the first, as the daemon's would.
      expect([shop(await outcome).state, shop(await t.sync({ memory })).state]).toEqual([state, state]);
    });
  }

  story('lets a dry run count on the CRDs and namespaces that the dependency would make', async (t) => {
    const fresh = { namespace: `${t.ns}-b` };
    const definition = crd(t.group, 'Widget', { spec: { type: 'object', properties: { size: { type: 'integer' } } } });
    twoApps(t);
    t.commit([widget(t.group, 'w', { sise: 1 }, fresh)]);
    t.site.commit({ 'base/all.yaml': t.tidyAway([definition, namespace(fresh.namespace)]) });
    expect(shop(await t.preview()).errors).toMatchObject([{ message: expect.stringContaining('spec.sise') }]);
    const preview = await t.converges([widget(t.group, 'w', { size: 1 }, fresh), configMap('app', {}, fresh)]);
    expect(shop(preview).changes.map(({ verified }) => verified)).toEqual(['stand-in', 'schema']);
  });

  story('refuses a cycle', async (t) => {
    twoApps(t, { depends_on: ['shop'] });
    t.site.commit({ 'base/db.yaml': configMap('db'), 'app/app.yaml': configMap('app') });
    const { status, said, events } = await t.site.run(['sync']);
    expect([status, said, writes(events)]).toEqual([2, expect.stringMatching(/base.*shop|shop.*base/), []]);
  });
});

it('holds a stage back while an object of the stage before is suspended', async () => {
  const clusters = { canary: sharedCluster(0), prod: sharedCluster(1) };
  const files = (colour) => ({ 'app/a.yaml': configMap('paint', { colour }) });
  const site = await createSite({ clusters, app: { stages: [['canary'], ['prod']] }, files: files('red') });
  await syncInProcess(site);
  await site.report(['suspend', 'shop', 'configmap/paint', '--cluster', 'canary']);
  site.commit(files('teal'));
  const prod = (await syncInProcess(site)).apps.find(({ cluster }) => cluster === 'prod');
  expect(prod).toMatchObject({ state: 'blocked', reason: expect.stringMatching(/canary.*paint.*suspended/) });
});
