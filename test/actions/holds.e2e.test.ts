import { expect, test } from 'vitest';
import { configMap, createSite, eventually, faultProxy, sharedCluster } from '../support/index.js';
import { webYaml, withoutGit } from './support.js';

const both = (version) => ({ 'app/all.yaml': [configMap('a', { version }), configMap('b', { version })] });

test('status, history, suspend and resume need only the cluster', async () => {
  const site = await createSite({ files: { 'app/web.yaml': webYaml({ replicas: 1 }) } });
  const first = site.git('rev-parse', 'HEAD');
  await site.report();
  await site.report();
  const broken = site.commit({ 'app/bad.yaml': 'a: [' });
  await site.report(['sync'], { status: 1 });
  withoutGit(site);

  expect((await site.report(['history', 'shop'])).history).toMatchObject([
    { cluster: 'lab', revision: broken, ok: false, error: expect.any(String) },
    { revision: first, ok: true, by: 'sync', counts: { create: 1 } },
  ]);
  expect((await site.run(['history', 'shop'])).stdout).toMatch(/ ok +create Deployment \S+\/web$/m);
  const failing = await site.run(['status']);
  expect(failing.stdout).toMatch(
    /^APP +CLUSTER +COMMIT +STATE +HEALTH +LAST SYNC +REASON\nshop +lab +\w{7} +failed +progressing .*bad\.yaml/,
  );
  expect(failing.status).toBe(1);

  await site.report(['suspend', 'shop', '--dry-run']);
  expect((await site.run(['suspend', 'shop', '--for', '2h', '--reason', 'looking into it'])).stdout).toBe(
    'Suspended shop on lab, ending in 2h: looking into it\n',
  );
  const { apps } = JSON.parse((await site.run(['status', 'shop', '-o', 'json'])).stdout);
  expect(apps).toMatchObject([
    { state: 'suspended', holds: [{ by: 'test <test@example.invalid>', reason: 'looking into it' }] },
  ]);
  expect((await site.report(['resume', 'shop'])).holds).toHaveLength(1);
  expect((await site.report(['suspend', 'shpo'], { status: 2 })).errors[0].message).toContain('did you mean "shop"');
});

test('a suspended object keeps its hand edit while the rest syncs, and resume shows what it would overwrite', async () => {
  const site = await createSite({ files: both('1') });
  await site.report();
  await site.report(['suspend', 'shop', 'cm/a']);
  await site.cluster.patch('ConfigMap', 'a', site.namespace, { data: { version: 'by hand' } });
  site.commit(both('2'));
  expect((await site.report()).actions).toEqual(['update ConfigMap b']);
  expect((await site.report(['resume', 'shop', 'cm/a', '--dry-run'])).changes).toMatchObject([
    { name: 'a', diff: expect.stringMatching(/^-.*by hand/m) },
  ]);
  await site.report(['resume', 'shop', 'cm/a']);
  expect((await site.report()).actions).toEqual(['update ConfigMap a']);
});

test('everything can be suspended, even before the first sync, and one app cannot slip out of that', async () => {
  const site = await createSite({ files: both('1') });
  expect((await site.run(['suspend', '', '--all'])).status).toBe(2);
  await site.report(['suspend', '--all']);
  expect((await site.report(['resume', 'shop'], { status: 1 })).errors[0].message).toContain('trueup resume --all');
  expect((await site.report()).apps).toMatchObject([{ state: 'suspended', changes: [] }]);
  await site.report(['resume', '--all']);
  const { holds } = await site.report(['suspend', 'shop', '--for', '1s']);
  await eventually(() => Date.now() > Date.parse(holds[0].until));
  expect((await site.report()).actions).toHaveLength(2);
});

test("a set's app is held on all its clusters without git, and one that refuses does not stop the others", async () => {
  const clusters = { eu: sharedCluster(0), us: sharedCluster(1) };
  const config = { app_sets: { all: { glob: 'apps/{name}', name: '${name}', clusters: ['eu', 'us'] } } };
  const site = await createSite({ clusters, app: false, config });
  site.commit({ 'apps/cart/c.yaml': configMap('c', {}, { namespace: site.namespace }) });
  await site.report();
  withoutGit(site);
  expect((await site.report(['suspend', 'cart'], { status: 2 })).errors[0].code).toBe('many-clusters');
  site.routeThrough(await faultProxy(clusters.us, () => ({ status: 403, message: 'not today' })), 'us');
  const { holds, errors } = await site.report(['suspend', 'cart', '--all'], { status: 1 });
  expect(holds).toMatchObject([{ cluster: 'eu', app: 'cart' }]);
  expect(errors[0].message).toMatch(/^us: .*not today/);
});
