import { expect, it } from 'vitest';
import { trackStatuses } from '../../../src/daemon/commit-status/tracker.js';
import { app } from '../../report/outcomes.js';
import { storeOf } from '../dashboard/store.js';

const at = (revision, name, fields = {}) => app({ revision, name, ...fields });

function track(store) {
  const news = trackStatuses(store, { source: 'main' });
  return () => news().map(({ context, commit, state, description }) => `${context} ${commit} ${state}: ${description}`);
}

it('turns green only when every app has reached the commit, and says nothing twice', () => {
  const store = storeOf([at('A', 'shop'), at('A', 'web')]);
  const news = track(store);
  expect(news()).toEqual(['trueup/prod A success: 2 apps synced']);
  expect(news()).toEqual([]);
  store.put(at('B', 'web'));
  expect(news()).toEqual(['trueup/prod B pending: 1 of 2 apps synced']);
  store.put(at('B', 'shop'));
  expect(news()).toEqual(['trueup/prod B success: 2 apps synced']);
});

it('waits for an app that has had no pass yet', () => {
  const store = storeOf([at('A', 'shop')], { awaitingFirstSync: () => [{ cluster: 'prod', source: 'main' }] });
  expect(track(store)()).toEqual(['trueup/prod A pending: 1 of 2 apps synced']);
});

it.each([
  [{ state: 'failed', errors: [{ code: 'invalid', message: 'private' }] }, 'failure: failed: web'],
  [{ state: 'failed', revision: '' }, 'failure: failed: web'],
  [{ health: 'failed' }, 'failure: unhealthy: web'],
  [{ health: 'progressing' }, 'pending: 1 of 2 apps synced; progressing: web'],
  [{ state: 'blocked' }, 'pending: 1 of 2 apps synced; blocked: web'],
  [{ state: 'suspended' }, 'pending: 1 of 2 apps synced; suspended: web'],
  [{ state: 'out-of-sync' }, 'pending: 1 of 2 apps synced'],
  [{ revision: 'OLD', holds: [{ revision: 'OLD' }] }, 'pending: 1 of 2 apps synced'],
  [{ state: 'orphaned' }, 'success: 1 app synced'],
])('with an app that is %j says "%s"', (fields, verdict) => {
  expect(track(storeOf([at('A', 'shop'), at('A', 'web', fields)]))()).toEqual([`trueup/prod A ${verdict}`]);
});

it('leaves a failed commit red when the failing app moves on', () => {
  const store = storeOf([at('A', 'shop'), at('A', 'web', { state: 'failed' })]);
  const news = track(store);
  news();
  store.put(at('B', 'web'));
  expect(news()).toEqual(['trueup/prod B pending: 1 of 2 apps synced']);
});

it('withholds success while the list of apps may be incomplete, and does not take it back for that', () => {
  const errors = [{ code: 'git', message: 'cannot fetch' }];
  const store = storeOf([at('A', 'shop')], {}, { errors });
  const news = track(store);
  expect(news()).toEqual(['trueup/prod A pending: 1 of 1 app synced; the daemon reports errors']);
  store.setInfo({ errors: [] });
  expect(news()).toEqual(['trueup/prod A success: 1 app synced']);
  store.setInfo({ errors });
  expect(news()).toEqual([]);
});

it('keeps instances, clusters, refs and shards apart, and speaks only for its source and the clusters that it leads', () => {
  const apps = [at('A', 'shop'), at('A', 'shop', { cluster: 'staging' }), at('A', 'shop', { cluster: 'not-led' })];
  const store = storeOf(apps, {}, { instance: 'blue', shard: { id: 1, count: 2 } });
  store.put(at('R', 'stable'), { ref: 'release' });
  store.put(at('X', 'other'), { source: 'other' });
  expect(track(store)().map((line) => line.split(' success')[0])).toEqual([
    'trueup/blue/prod/shard-1 A',
    'trueup/blue/staging/shard-1 A',
    'trueup/blue/prod@release/shard-1 R',
  ]);
});
