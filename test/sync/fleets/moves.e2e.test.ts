import { expect, test } from 'vitest';
import { shardOf } from '../../../src/daemon/shard.js';
import { configMap, createSite, eventually } from '../../support/index.js';

/** `giver` holds the ConfigMap `moving`, and a commit has just moved it to `taker`. */
async function justMoved(more = {}) {
  const site = await createSite({
    app: false,
    files: { 'giver/a.yaml': configMap('a'), 'giver/moving.yaml': configMap('moving'), 'taker/b.yaml': configMap('b') },
  });
  site.configure({
    apps: Object.fromEntries(['giver', 'taker'].map((path) => [path, { path, namespace: site.namespace }])),
  });
  await site.report();
  const { uid } = (await site.get('ConfigMap', 'moving')).metadata;
  site.commit({ 'giver/moving.yaml': null, 'taker/moving.yaml': configMap('moving'), ...more });
  /** Who owns it, provided that it is still the same object. */
  const owner = async () => {
    const metadata = (await site.get('ConfigMap', 'moving'))?.metadata;
    expect(metadata?.uid).toBe(uid);
    return metadata.annotations['trueup.dev/app'];
  };
  return { site, owner };
}

test.each([
  [['giver'], ['taker']],
  [['taker'], ['giver']],
  [[], []],
])('an object that moves keeps its uid when %j syncs and then %j', async (first, second) => {
  const { site, owner } = await justMoved();
  await site.report(['sync', ...first]);
  await owner();
  await site.report(['sync', ...second]);
  expect(await owner()).toBe('taker');

  site.commit({ 'taker/moving.yaml': null });
  expect((await site.report()).actions).toEqual(['delete ConfigMap moving']);
});

test('an object that moves outlives a receiving app that fails to render', async () => {
  const { site, owner } = await justMoved({ 'taker/moving.yaml': 'kind: [' });
  await site.report(['sync'], { status: 1 });
  await owner();
  site.commit({ 'taker/moving.yaml': configMap('moving') });
  await site.report();
  expect(await owner()).toBe('taker');
});

test('an object that moves outlives a receiving folder that its set refuses', async () => {
  const site = await createSite({ app: false, files: { 'apps/old/a.yaml': [configMap('a'), configMap('moving')] } });
  site.configure({ app_sets: { all: { glob: 'apps/{app}', name: '${app}', namespace: site.namespace } } });
  await site.report();
  site.commit({ 'apps/old/a.yaml': configMap('a'), 'apps/New App/a.yaml': configMap('moving') });
  expect((await site.report(['sync'], { status: 1 })).actions).toEqual([]);
});

test('two apps that want one object are both told, and it stays with its owner', async () => {
  const { site, owner } = await justMoved({ 'giver/moving.yaml': configMap('moving') });
  const { apps } = await site.report(['sync'], { status: 1 });
  const told = (name) =>
    JSON.stringify(
      apps
        .filter((app) => app.name === name)
        .flatMap((app) => [...app.errors, ...app.warnings].map(({ message }) => message)),
    );
  expect([told('giver'), told('taker')]).toEqual([expect.stringContaining('taker'), expect.stringContaining('giver')]);
  expect(await owner()).toBe('giver');
});

test('previous_names renames an app in place, and what left git meanwhile is still pruned', async () => {
  const site = await createSite({ files: { 'app/a.yaml': configMap('a'), 'app/b.yaml': configMap('b') } });
  await site.report();
  const { uid } = (await site.get('ConfigMap', 'a')).metadata;
  site.configure({
    apps: { shop: undefined, store: { path: 'app', namespace: site.namespace, previous_names: ['shop'] } },
  });
  site.commit({ 'app/b.yaml': null });
  const { preview } = await site.converge();
  expect(preview.apps.map(({ name }) => name)).toEqual(['store']);
  expect((await site.get('ConfigMap', 'a')).metadata).toMatchObject({
    uid,
    annotations: { 'trueup.dev/app': 'store' },
  });
  expect(await site.get('ConfigMap', 'b')).toBeUndefined();

  site.configure({ apps: { store: { previous_names: undefined } } });
  expect((await site.report()).apps).toMatchObject([{ name: 'store', state: 'synced', changes: [] }]);
});

test('an object that moves between the apps of two shards keeps its uid', async () => {
  const { site, owner } = await justMoved();
  const shardsOf = (count) => ['giver', 'taker'].map((name) => shardOf({ name, cluster: 'lab' }, count));
  const count = Array.from({ length: 99 }, (_, i) => i + 2).find((shards) => new Set(shardsOf(shards)).size === 2);
  site.configure({ daemon: { listen: '127.0.0.1:0' } });
  const [giver, taker] = shardsOf(count).map((id) => ['daemon', '--shards', `${count}`, '--shard-id', `${id}`]);

  await site.start(giver).waitForOutput(/app \\"taker\\" wants it/);
  expect(await owner()).toBe('giver');
  site.start(taker);
  await eventually(async () => (await owner()) === 'taker');
});
