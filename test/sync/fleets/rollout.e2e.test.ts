import { expect, test } from 'vitest';
import {
  configMap,
  createSite,
  deployment,
  faultProxy,
  rolledOut,
  sharedCluster,
  writes,
} from '../../support/index.js';

const two = () => ({ canary: sharedCluster(0), prod: sharedCluster(1) });
const states = ({ apps }) => Object.fromEntries(apps.map(({ cluster, state }) => [cluster, state]));

test('one app reaches each cluster with its variables, and the same change is shown once', async () => {
  const clusters = two();
  const site = await createSite({
    clusters,
    app: { path: 'envs/${cluster}', substitute: true },
    config: { clusters: { canary: { vars: { region: 'eu' } }, prod: { vars: { region: 'us' } } } },
    files: {
      'envs/canary/kustomization.yaml': 'resources: [../../base]',
      'envs/prod/kustomization.yaml': 'resources: [../../base]',
      'base/kustomization.yaml': 'resources: [where.yaml, same.yaml]',
      'base/where.yaml': configMap('where', { region: '${region}' }),
      'base/same.yaml': configMap('same', { colour: 'red' }),
    },
  });
  const data = async (cluster, name) => (await clusters[cluster].get('ConfigMap', name, site.namespace))?.data;

  await site.report(['sync', '--cluster', 'prod']);
  expect([await data('canary', 'where'), await data('prod', 'where')]).toEqual([undefined, { region: 'us' }]);
  await site.report();
  expect(await data('canary', 'where')).toEqual({ region: 'eu' });

  site.commit({ 'base/same.yaml': configMap('same', { colour: 'teal' }) });
  const { stdout } = await site.run(['sync', '--dry-run']);
  expect(stdout.match(/colour: teal/g)).toHaveLength(1);
  expect(stdout).toMatch(/canary.*prod/);

  const vague = await site.run(['suspend', 'shop']);
  expect([vague.status, writes(vague.events)]).toEqual([2, []]);
  expect(vague.said).toContain('--cluster');
});

test('a stage gets a commit only once the stage before is healthy at it, and status says where a rollout stopped', async () => {
  const { canary, prod } = two();
  const site = await createSite({
    clusters: { canary, prod },
    app: { stages: [['canary'], ['prod']], timeout: '60s' },
    files: { 'app/web.yaml': deployment('web', { image: 'web:1' }) },
  });
  const image = async (cluster) =>
    (await cluster.get('Deployment', 'web', site.namespace))?.spec.template.spec.containers[0].image;
  const onCanary = async (wanted, status) => {
    await expect.poll(() => image(canary), { timeout: 60_000 }).toBe(wanted);
    expect(await image(prod)).not.toBe(wanted);
    await canary.setStatus('Deployment', 'web', site.namespace, status);
  };

  await Promise.all([site.report(), onCanary('web:1', rolledOut)]);
  expect(await image(prod)).toBe('web:1');

  site.commit({ 'app/web.yaml': deployment('web', { image: 'web:2' }) });
  // The canary is healthy, but at the commit before.
  const skipping = await site.run(['sync', '--cluster', 'prod', '--output', 'json']);
  expect([states(JSON.parse(skipping.stdout)), await image(prod)]).toEqual([{ prod: 'blocked' }, 'web:1']);

  const conditions = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
  const stuck = (live) => ({ ...rolledOut(live), conditions });
  const [stopped] = await Promise.all([site.report(['sync'], { status: 1 }), onCanary('web:2', stuck)]);
  expect([states(stopped).prod, await image(prod)]).toEqual(['blocked', 'web:1']);

  const { apps } = JSON.parse((await site.run(['status', '--output', 'json'])).stdout);
  expect(apps).toMatchObject([
    { cluster: 'canary', health: 'failed', reason: expect.stringContaining('Deployment') },
    { cluster: 'prod', state: 'blocked', reason: expect.stringContaining('canary') },
  ]);
});

test('an unreachable cluster holds up later stages and nothing else', async () => {
  const site = await createSite({
    clusters: two(),
    app: { stages: [['canary'], ['prod']] },
    config: { apps: { free: { path: 'free', clusters: ['canary', 'prod'] } } },
  });
  site.commit({
    'app/a.yaml': configMap('staged'),
    'free/a.yaml': configMap('free', {}, { namespace: site.namespace }),
  });
  const proxy = await faultProxy(sharedCluster(0));
  site.routeThrough(proxy, 'canary');
  proxy.close();

  const { apps } = await site.report(['sync'], { status: 1 });
  expect(apps.map(({ name, cluster, state }) => `${name} ${cluster} ${state}`).sort()).toEqual([
    'free canary failed',
    'free prod synced',
    'shop canary failed',
    'shop prod blocked',
  ]);
  expect((await sharedCluster(1).list('ConfigMap', site.namespace)).map(({ metadata }) => metadata.name)).toEqual([
    'free',
  ]);
});
