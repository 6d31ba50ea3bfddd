import { expect } from 'vitest';
import { loadSettings } from '../../src/config/load.js';
import { silentLogger } from '../../src/log/logger.js';
import { openCatalog } from '../../src/sync/catalog.js';
import { runPass } from '../../src/sync/pass.js';
import { openSession } from '../../src/sync/session.js';
import { startSync } from '../reconcile/cases/controller.js';
import { story } from '../reconcile/cases/story.js';
import { configMap, defer, deployment, faultProxy, rolledOut } from '../support/index.js';

// What was read earlier in a run, or by an earlier one, must not pass for what is so now.

const version = (n) => configMap('app', { n: `${n}` });
const isAny = () => true;
const isDryRun = ({ dryRun }) => dryRun;

/** Does something once, while the first request that passes the test is held back. */
async function during(t, test, action) {
  const proxy = await faultProxy(t.cluster);
  t.site.routeThrough(proxy);
  proxy.hook = async (request) => {
    if (!test(request)) return;
    proxy.hook = undefined;
    await action();
  };
}

async function deliverNewer(t) {
  t.commit([version(3), configMap('added')]);
  expect((await t.sync()).errors).toEqual([]);
}

story('a commit that another process delivers while a sync logs in is the one that it follows', async (t) => {
  await t.given([version(1)]);
  await during(t, isAny, () => deliverNewer(t));
  expect(await t.sync()).toMatchObject({ ok: true, actions: [] });
});

story('a commit that another process delivers while a sync plans is not undone', async (t) => {
  await t.given([version(1)]);
  t.commit([version(2)]);
  await during(t, isDryRun, () => deliverNewer(t));
  expect((await t.sync()).errors).toMatchObject([{ code: 'moved' }]);
  expect((await t.sync()).actions).toEqual([]);
  expect(await t.get('ConfigMap', 'added')).toBeDefined();
});

story('a commit that is only pushed meanwhile, and a branch that is forced back, stop no sync', async (t) => {
  await t.given([version(1)]);
  t.commit([version(2)]);
  await during(t, isDryRun, () => t.commit([version(3)]));
  expect((await t.sync()).errors).toEqual([]);
  t.site.git('push', '-qf', 'origin', 'HEAD~2:main');
  expect((await t.sync()).errors).toEqual([]);
  expect((await t.get('ConfigMap', 'app')).data.n).toBe('1');
});

story('a sync that fails after an update does not tell the health from before it', async (t) => {
  const proxy = await faultProxy(t.cluster, ({ write, method }) =>
    write && method === 'DELETE' ? { status: 403 } : undefined,
  );
  t.site.routeThrough(proxy);
  await t.given([deployment('web'), version(1)]);
  await t.cluster.setStatus('Deployment', 'web', t.ns, rolledOut);
  const session = openSession({
    settings: await loadSettings(t.site.configFile),
    log: silentLogger,
    command: 'daemon',
  });
  defer(() => session.close());
  const pass = async () => (await runPass(session, await openCatalog(session), { dryRun: false, health: true })).apps;
  expect(await pass()).toMatchObject([{ health: 'healthy' }]);
  const web = deployment('web');
  web.spec.template.spec.containers[0].image = 'web:2';
  t.commit([web]);
  expect(await pass()).toMatchObject([{ state: 'failed', health: 'progressing' }]);
});

story('--wait lasts until the restart that recycled data brings has rolled out', async (t) => {
  const recycled = (n) => configMap('app', { n: `${n}` }, { annotations: { 'qontract.recycle': 'true' } });
  const web = deployment('web');
  web.spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'app' } }];
  await t.given([web, recycled(1)]);
  await t.cluster.setStatus('Deployment', 'web', t.ns, rolledOut);
  t.commit([web, recycled(2)]);
  const { outcome, waiting } = startSync(t, { wait: true });
  await waiting('/web: ');
  await t.cluster.setStatus('Deployment', 'web', t.ns, rolledOut);
  expect(await outcome).toMatchObject({ ok: true, actions: ['restart Deployment web', 'update ConfigMap app'] });
});

story('status tells of a deleted object whose kind has no health', async (t) => {
  await t.given([version(1)]);
  await t.cluster.delete('ConfigMap', 'app', t.ns);
  const { apps } = await t.site.report(['status']);
  expect(apps).toMatchObject([{ health: 'progressing', reason: `ConfigMap ${t.ns}/app: it does not exist` }]);
});
