import { expect, test } from 'vitest';
import { shardOfCluster } from '../../src/daemon/shard.js';
import { configMap, eventually } from '../support/index.js';
import { createFleet } from '../sync/fleets/fleet.js';
import { runDaemon } from './harness.js';

test('shards by cluster keep to their own clusters, and a push to one reaches the other', async () => {
  const site = await createFleet(5, 2);
  const flags = (id) => ['--shard-by', 'cluster', '--shards', '2', '--shard-id', `${id}`];
  const daemons = await Promise.all([0, 1].map((id) => runDaemon(site, flags(id))));
  for (const [id, daemon] of daemons.entries()) {
    const own = site.names.filter((name) => shardOfCluster(name, 2) === id);
    expect(own.length).toBeGreaterThan(0);
    for (const cluster of own) for (const name of ['a0', 'a1']) await daemon.until({ name, cluster, state: 'synced' });
    const metrics = await (await fetch(`${daemon.url}/metrics?apps=none`)).text();
    expect(new Set(metrics.match(/(?<=cluster=")\w+/g)), 'the clusters that it leads or watches').toEqual(new Set(own));
    expect(metrics).toContain(`trueup_apps{cluster="${own[0]}",state="synced",health="healthy"} 2`);
    expect(metrics).not.toContain('app="');
  }

  site.commit({ 'apps/a0/map.yaml': configMap('a0', { key: 'pushed' }) });
  expect(await daemons[0].push()).toBe(202);
  for (const name of site.names) await eventually(async () => (await site.valueOn(name, 'a0')) === 'pushed');

  await site.cluster.patch('ConfigMap', 'a0', site.namespaceOf('c4'), { data: { key: 'edited' } });
  await eventually(async () => (await site.valueOn('c4', 'a0')) === 'pushed');
});
