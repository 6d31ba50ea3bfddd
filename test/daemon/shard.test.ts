import { expect, it } from 'vitest';
import { chooseShard, inShard } from '../../src/daemon/shard.js';

const apps = Array.from({ length: 600 }, (_, i) => ({ name: `app-${i}`, cluster: 'prod' }));
const shardsOf = (app, count: number) => [...Array(count).keys()].filter((id) => inShard(app, { id, count }));

it('gives each app exactly one shard, and the shards about equal parts', () => {
  const homes = apps.map((app) => shardsOf(app, 3));
  expect(homes.every((ids) => ids.length === 1)).toBe(true);
  for (const id of [0, 1, 2]) expect(homes.filter(([home]) => home === id).length).toBeGreaterThan(160);
});

it('moves only the apps that a new shard takes', () => {
  const moved = apps.filter((app) => shardsOf(app, 3)[0] !== shardsOf(app, 4)[0]);
  expect(new Set(moved.flatMap((app) => shardsOf(app, 4)))).toEqual(new Set([3]));
  expect(moved.length).toBeLessThan(190);
});

it('places apps where every earlier version did', () => {
  expect(apps.slice(0, 12).flatMap((app) => shardsOf(app, 5))).toMatchInlineSnapshot(`
    [
      1,
      3,
      2,
      4,
      0,
      2,
      0,
      1,
      4,
      1,
      3,
      3,
    ]
  `);
});

it("keeps a namespace's integrations together", () => {
  const homes = ['openshift-resources', 'openshift-namespaces', 'openshift-routes'].flatMap((integration) =>
    shardsOf({ name: `${integration}/shop`, cluster: 'prod' }, 50),
  );
  expect(new Set(homes).size).toBe(1);
});

it.each([
  [{}, { HOSTNAME: 'trueup-7' }, { id: 0, count: 1 }],
  [
    { shards: '4', shardId: '1' },
    { SHARDS: '9', SHARD_ID: '8' },
    { id: 1, count: 4 },
  ],
  [{}, { SHARDS: '3', SHARD_ID: '0', HOSTNAME: 'trueup-2' }, { id: 0, count: 3 }],
  [{}, { SHARDS: '3', SHARD_ID: '', HOSTNAME: 'trueup-2' }, { id: 2, count: 3 }],
])('takes flags %j, then the environment %j', (flags, env, shard) => {
  expect(chooseShard(flags, env)).toEqual(shard);
});

it.each([
  [{ shards: '0' }, {}, 'from 1 to 1024'],
  [{ shards: '2', shardId: '2' }, {}, 'from 0 to 1'],
  [{ shards: '2' }, { HOSTNAME: 'laptop' }, 'give --shard-id'],
  [{}, { SHARDS: '2', HOSTNAME: 'trueup-5' }, 'the pod index of trueup-5'],
])('refuses %j with %j', (flags, env, message) => {
  expect(() => chooseShard(flags, env)).toThrow(message);
});

it('by cluster, keeps all the apps of a cluster together, in the same place in every version', () => {
  const byCluster = (id: number) => chooseShard({ shards: '4', shardId: `${id}` }, { SHARD_BY: 'cluster' });
  const homeOf = (app) => [0, 1, 2, 3].filter((id) => inShard(app, byCluster(id))).join();
  expect(new Set(apps.map(homeOf)).size).toBe(1);
  expect([...'abcdefghijkl'].map((cluster) => homeOf({ name: 'shop', cluster })).join('')).toBe('230333203110');
  expect(() => chooseShard({ shardBy: 'team' }, {})).toThrow('must be "app" or "cluster", not "team"');
});
