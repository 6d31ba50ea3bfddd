import { describe, expect, it, onTestFinished } from 'vitest';
import { apiRoutes } from '../../src/daemon/http/api.js';
import { admitByToken } from '../../src/daemon/http/guard.js';
import { startServer } from '../../src/daemon/http/server.js';
import { READER } from '../../src/daemon/http/viewer.js';
import { shardOfCluster } from '../../src/daemon/shard.js';
import { activityAfter, fleetStatus, whyUnrecorded } from '../../src/daemon/status.js';
import { silentLogger } from '../../src/log/logger.js';
import { app, COMMIT } from '../report/outcomes.js';
import { definitions, storeOf } from './dashboard/store.js';

const OLD = { revision: COMMIT, pins: [] };
const NEW = { revision: 'f'.repeat(40), pins: [] };
const healthy = () => app({ health: 'healthy', revisions: { wanted: OLD, delivered: OLD, healthy: OLD } });
const first = (store) => fleetStatus(store, READER).apps[0];

describe('during a sync', () => {
  const planning = { phase: 'planning', wanted: NEW };
  const waiting = { phase: 'waiting', detail: 'web is not ready', health: 'progressing' };
  const failed = { ...healthy(), ok: false, state: 'failed', errors: [{ code: 'timeout', message: 'too slow' }] };
  const moved = { revision: NEW.revision, state: 'out-of-sync', revisions: { wanted: NEW, delivered: OLD } };

  it.each([
    ['a plan moves only the wanted revision', healthy(), [planning], { ...healthy(), revisions: { wanted: NEW } }],
    [
      'a wait for another app leaves the health',
      healthy(),
      [planning, { phase: 'waiting' }],
      { ...moved, health: 'healthy' },
    ],
    ['a write ends the old health', healthy(), [planning, { phase: 'applying' }], { ...moved, health: 'progressing' }],
    [
      'a wait says what for',
      healthy(),
      [planning, waiting],
      { ...moved, reason: waiting.detail, activity: { phase: 'waiting' } },
    ],
    [
      'a retry keeps its failure',
      failed,
      [{ ...waiting, wanted: OLD }],
      { state: 'failed', ok: false, health: 'progressing' },
    ],
    ['a fix drops it', failed, [planning, waiting], { ...moved, ok: true, errors: [] }],
  ])('%s', (_, outcome, steps, expected) => {
    const store = storeOf([outcome]);
    const activity = steps.reduce((before, step) => activityAfter(before, step, 'now'), undefined);
    store.amend(outcome, (record) => ({ ...record, activity }));
    expect(first(store)).toMatchObject(expected);
  });
});

it('knows no health on a cluster that does not answer, and remembers what was delivered there', () => {
  const store = storeOf([healthy()]);
  const error = { code: 'unreachable', message: 'no answer', subject: 'cluster prod' };
  store.setInfo({ errors: [error] });
  expect(first(store)).toMatchObject({ health: 'unknown', staleSince: store.info().errors[0].since });
  store.put(app({ state: 'failed', revision: '', errors: [error] }));
  expect(first(store).revisions).toEqual({ delivered: OLD, healthy: OLD });
});

it.each([
  [{}, []],
  [{ shard: { id: 1, count: 3 } }, ['shard']],
  [{ only: ['prod'] }, ['clusters']],
  [{ clusters: [{ name: 'prod', leading: true, read: false }] }, ['unread']],
  [{ clusters: [{ name: 'prod', leading: false, read: true }] }, ['standby']],
])('says what it lacks with %j', (info, codes) => {
  // A viewer of one app is told too, before that app has a record.
  const store = storeOf([], definitions([{ name: 'shop', cluster: 'prod' }]), info);
  for (const viewer of [READER, { canSee: ({ name }) => name === 'shop', seesAll: false }])
    expect(fleetStatus(store, viewer).lacks.map(({ code }) => code)).toEqual(codes);
});

it.each([
  [{}, 'no pass yet'],
  [{ only: ['staging'] }, 'not started for its cluster'],
  [
    { shard: { id: 1 - shardOfCluster('prod', 2), count: 2, byCluster: true } },
    `Shard ${shardOfCluster('prod', 2)} has it`,
  ],
])('says why it has no record of an app with %j', (info, why) => {
  expect(whyUnrecorded(storeOf([], {}, info), app())).toContain(why);
});

it('filters and pages /api/v1/apps', async () => {
  const apps = ['a/1', 'a/2', 'b'].flatMap((name) => ['prod', 'staging'].map((cluster) => app({ name, cluster })));
  const routes = apiRoutes(storeOf(apps), () => undefined);
  const server = await startServer({
    host: '127.0.0.1',
    port: 0,
    routes,
    gate: admitByToken,
    log: silentLogger,
  });
  onTestFinished(server.close);
  const get = (query) => fetch(`${server.url}/api/v1/apps?${query}`);
  const list = async (query) => {
    const { apps, next } = await (await get(query)).json();
    return [apps.map(({ name, cluster }) => `${name} ${cluster}`), next];
  };
  expect(await list('app=a/*&limit=3')).toEqual([['a/1 prod', 'a/1 staging', 'a/2 prod'], 'prod/a/2']);
  expect(await list('app=a/*&limit=3&after=prod/a/2')).toEqual([['a/2 staging'], undefined]);
  expect(await list('app=b&cluster=prod&state=synced&state=failed')).toEqual([['b prod'], undefined]);
  for (const query of ['limit=0', 'limit=x', 'after=x']) expect((await get(query)).status).toBe(400);
});
