import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ACTION_NAMES } from '../../../src/config/daemon-sign-in.js';
import { shardOfCluster } from '../../../src/daemon/shard.js';
import { inProcess } from '../../actions/in-process.js';
import { headOf, inRemote, liveImage, webYaml } from '../../actions/support.js';
import { configMap, eventuallyPasses, secret, writes } from '../../support/index.js';
import { daemonSite } from '../harness.js';
import { startReplica } from '../sign-in/replica.js';

const ANN = 'Ann <ann@example.invalid>';
const daemon = { local_user: ANN, actions: [...ACTION_NAMES] };
/** It serves no cluster and so syncs nothing by itself, but it can still act. */
const shard = { id: 1 - shardOfCluster('lab', 2), count: 2, byCluster: true };

/** Checks each answer against the daemon's own OpenAPI description. */
async function actionsOf(replica) {
  const { paths, components } = await (await replica.get('/api/v1/openapi.json')).json();
  const ajv = new Ajv2020({ strict: false });
  const said = [];
  async function post(path, body, headers = {}) {
    const answer = await replica.post(
      `/api/v1${path}`,
      typeof body === 'string' ? body : { app: 'shop', cluster: 'lab', ...body },
      headers,
    );
    const schema = paths[path].post.responses[answer.status]?.content?.['application/json'].schema;
    expect(schema && ajv.validate({ ...schema, components }, JSON.parse(answer.text)), answer.text).toBe(true);
    said.push(answer.text);
    return answer;
  }
  const plan = (name, body = {}, headers = {}) => post(`/actions/${name}/plan`, body, headers);
  const run = (name, body) => post(`/actions/${name}`, body);
  return { plan, run, said };
}

/** Two clicks at once, on two replicas, and a third later: one of them does it. */
async function doOnce([one, two], name, body = {}) {
  const shown = await one.plan(name, body);
  expect(shown.result, shown.text).toBe('planned');
  const request = { ...body, plan: shown.plan };
  const answers = await Promise.all([one.run(name, request), two.run(name, request)]);
  const done = answers.filter(({ result }) => result === 'done');
  expect(done, answers.map(({ text }) => text).join()).toHaveLength(1);
  expect((await one.run(name, request)).result).not.toBe('done');
  return { shown, request, done: done[0] };
}

const MOVED = { status: 409, error: { code: 'plan-moved' } };

test('sync, suspend, rollback and resume each do their plan once, under the name of the person', async () => {
  const release = (key) => ({
    'app/a.yaml': [configMap('web', { key }), secret('db', { password: `password-${key}` })],
  });
  const site = await daemonSite({ daemon });
  const first = site.commit(release('1'));
  const start = async (options) => actionsOf(await startReplica(site, { shard, ...options }));
  const both = [await start({}), await start({})];
  const [api] = both;
  const value = async () => (await site.get('ConfigMap', 'web'))?.data.key;

  await doOnce(both, 'sync');
  expect(await api.plan('sync')).toMatchObject({ result: 'nothing-to-do' });

  // Only the secret moves.
  site.commit({ 'app/a.yaml': [configMap('web', { key: '2' }), secret('db', { password: 'password-other' })] });
  const requests = site.record();
  const stale = await api.plan('sync');
  site.commit(release('2'));
  const moved = await api.run('sync', { plan: stale.plan });
  expect(moved).toMatchObject({ ...MOVED, current: { result: 'planned' } });
  const preview = await start({ dryRun: true });
  expect(await preview.plan('sync')).not.toHaveProperty('plan');
  expect(await preview.run('sync', { plan: moved.current.plan })).toMatchObject({ error: { code: 'dry-run' } });
  expect(writes(requests())).toEqual([]);
  expect(await api.run('sync', { plan: moved.current.plan })).toMatchObject({ status: 200, result: 'done' });
  expect(await value()).toBe('2');

  const { plan } = await api.plan('suspend', { reason: 'one' });
  expect(await api.run('suspend', { reason: 'another', plan })).toMatchObject(MOVED);
  // With the clock stopped, both clicks ask for the very same hold.
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const suspended = await doOnce(both, 'suspend', { reason: 'one', for: '1h' });
  vi.useRealTimers();
  expect(await api.plan('sync')).toMatchObject({ result: 'refused' });
  const beforeEdit = await api.plan('resume');
  await site.edit('web', 'by hand');
  expect(await api.run('resume', { plan: beforeEdit.plan })).toMatchObject(MOVED);
  expect((await doOnce(both, 'resume')).shown.outcome.changes).toMatchObject([{ name: 'web', cause: 'drift' }]);
  expect(await api.run('suspend', suspended.request)).toMatchObject(MOVED);

  const head = headOf(site);
  await doOnce(both, 'rollback', { hold: true, reason: 'down' });
  expect([await value(), headOf(site)]).toEqual(['1', head]);
  expect(await api.run('resume', { plan: (await api.plan('resume')).plan })).toMatchObject({ result: 'done' });
  const neverOut = site.commit(release('3'));
  expect(await api.plan('rollback', { to: neverOut })).toMatchObject({ error: { code: 'unknown-revision' } });
  const { done } = await doOnce(both, 'rollback', { to: first });
  expect(inRemote(site, 'log', '-1', '--format=%H %P %an <%ae>', 'main')).toBe(`${done.commit} ${neverOut} ${ANN}`);

  const { actions, history } = await inProcess(site).history();
  const names = ['sync', 'sync', 'suspend', 'resume', 'rollback', 'resume', 'rollback'];
  expect(actions.map(({ action, by }) => `${action} ${by}`).reverse()).toEqual(names.map((name) => `${name} ${ANN}`));
  expect(new Set(history.map(({ actor, ok }) => `${actor} ${ok}`))).toEqual(new Set([`${ANN} true`]));
  expect(both.flatMap(({ said }) => said).join()).not.toMatch(/password-\w|cGFzc3dvcmQt/);

  for (const body of ['', '[]', '{', { clutser: 'lab' }, { for: 'soon' }, { app: '' }])
    expect(await api.plan('suspend', body)).toMatchObject({ status: 400 });
  expect(await api.run('suspend', {})).toMatchObject({ status: 400 });
  expect(await api.plan('suspend', { reason: 'x'.repeat(20_000) })).toMatchObject({ status: 413 });
  expect(await api.plan('suspend', {}, { 'x-forwarded-for': '192.0.2.1' })).toMatchObject({ status: 403 });
});

test('a standby approves and promotes; sync is no way around an approval or a freeze', async () => {
  const files = { 'app/web.yaml': webYaml(), 'next/web.yaml': webYaml({ name: 'next', image: 'web:2' }) };
  const site = await daemonSite({ daemon, files, controllers: true, app: { approval: true } });
  site.configure({ apps: { next: { path: 'next', namespace: site.namespace } } });
  const leader = await startReplica(site);
  const untilShop = (shop) =>
    eventuallyPasses(async () =>
      expect((await (await leader.get('/api/v1/apps')).json()).apps).toMatchObject([{ health: 'healthy' }, shop]),
    );
  await untilShop({ state: 'awaiting-approval' });
  const standby = await startReplica(site);
  const api = await actionsOf(standby);

  expect(await api.plan('sync')).toMatchObject({ status: 422, error: { code: 'needs-approval' } });
  expect(await api.run('approve', { plan: 'another' })).toMatchObject({ ...MOVED, current: { result: 'planned' } });
  await doOnce([api, api], 'approve');
  await untilShop({ state: 'synced' });
  const from = { app: 'next', cluster: 'lab' };
  await doOnce([api, api], 'promote', { from });
  expect(await liveImage(site)).toBe('web:2');

  site.configure({ daemon: { freezes: [{ from: '2020-01-01T00:00:00Z' }] } });
  await standby.reload();
  for (const refused of [await api.plan('sync'), await api.run('promote', { from, plan: 'any' })])
    expect(refused.error.code).toBe('window-closed');
});
