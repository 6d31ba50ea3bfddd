import { join } from 'node:path';
import { expect } from 'vitest';
import { appWrites, story } from '../reconcile/cases/story.js';
import { configMap, createRepo, faultProxy, secret, sharedCluster, tempDir, writes } from '../support/index.js';

const names = async (t) => (await t.cluster.list('ConfigMap', t.ns)).map(({ metadata }) => metadata.name);
const codes = (problems) => problems.map(({ code }) => code);
const warnings = ({ apps }) => apps.flatMap((app) => app.warnings);
const useSource = (t, url) => t.site.configure({ sources: { main: { url } } });

async function editRecord(t, change) {
  const [{ metadata, data }] = await t.cluster.list('ConfigMap', t.site.stateNamespace);
  const record = JSON.stringify(change(JSON.parse(data['record.json'])));
  await t.cluster.patch('ConfigMap', metadata.name, metadata.namespace, { data: { 'record.json': record } });
}

story('a lost inventory is told, and what left git meanwhile is named until someone decides', async (t) => {
  await t.given([configMap('stays'), configMap('back'), secret('goes', {})]);
  // Like the copy that a controller makes.
  const { labels, annotations } = (await t.get('ConfigMap', 'stays')).metadata;
  await t.apply(configMap('copy', {}, { labels, annotations }));
  for (const { metadata } of await t.cluster.list('ConfigMap', t.site.stateNamespace))
    await t.cluster.delete('ConfigMap', metadata.name, metadata.namespace);
  t.commit([configMap('stays')]);

  const [preview, first, second] = [await t.preview(), await t.sync(), await t.sync()];
  expect(codes(warnings(first))).toEqual(['inventory-lost', 'stray', 'stray']);
  expect(warnings(preview)).toEqual(warnings(first));
  expect(warnings(second)).toEqual(warnings(first).slice(1));
  expect(JSON.stringify(warnings(second))).toMatch(/ConfigMap \S+back.*Secret \S+goes/);
  expect([first.actions, writes(second.events)]).toEqual([[], []]);

  await t.patch('Secret', 'goes', { metadata: { annotations: { 'trueup.dev/prune': 'true' } } });
  expect((await t.converges([configMap('stays'), configMap('back')])).actions).toEqual(['delete Secret goes']);
  expect((await t.converges([configMap('stays')])).actions, 'git had it again').toEqual(['delete ConfigMap back']);
});

story('a new state_namespace does not hide a hold', async (t) => {
  const moveTo = (namespace) => t.site.configure({ clusters: { lab: { state_namespace: namespace } } });
  await t.given([configMap('a')]);
  expect((await t.site.run(['suspend', 'shop', '--reason', 'incident'])).status).toBe(0);
  moveTo(`${t.ns}-new`);
  await t.rejects([configMap('a', { key: 'new' })], /suspended by .*incident\. Set state_namespace back/);

  moveTo(t.site.stateNamespace);
  expect((await t.site.run(['resume', 'shop'])).status).toBe(0);
  moveTo(`${t.ns}-new`);
  expect(warnings(await t.converges())).toMatchObject([
    { code: 'inventory-lost', message: expect.stringContaining(`There is one in "${t.site.stateNamespace}"`) },
  ]);
});

story("another repository's app of the same name is refused, until it is moved on purpose", async (t) => {
  await t.given([configMap('orders'), configMap('prices')]);
  const other = createRepo();
  useSource(t, other.remote);
  // A failure must not put the stranger's commit in the history, where it would count as proof.
  for (const content of ['broken: [', configMap('blog')]) {
    other.commit({ 'app/a.yaml': content });
    await t.rejects(undefined, `--take-over repository:${t.site.remote}`);
  }
  const annotate = await t.site.run(['annotate', 'shop', 'configmap/orders']);
  expect([annotate.status, writes(annotate.events)]).toEqual([1, []]);
  expect(await names(t)).toEqual(['orders', 'prices']);

  other.commit({ 'app/a.yaml': null, 'app/app.yaml': [configMap('orders'), configMap('prices')] });
  expect(await t.sync({ takeOver: [`repository:${t.site.remote}`] })).toMatchObject({ ok: true, actions: [] });
  other.commit({ 'app/app.yaml': configMap('orders') });
  expect((await t.sync()).actions).toEqual(['delete ConfigMap prices']);
  useSource(t, t.site.remote);
  await t.rejects(undefined, 'has none of its commits');
});

story('a mirror that lags, a new address and a rewritten history are the same repository', async (t) => {
  const { git, remote } = t.site;
  await t.given([configMap('a'), configMap('b')]);
  const mirror = join(tempDir(), 'mirror.git');
  git('clone', '-q', '--bare', remote, mirror);
  await t.given([configMap('a'), configMap('b'), configMap('c')]);
  useSource(t, mirror);
  expect((await t.preview()).errors).toEqual([]);

  t.commit([configMap('a'), configMap('b')]);
  git('push', '-q', mirror, 'main');
  expect((await t.sync()).actions).toEqual(['delete ConfigMap c']);

  t.commit([configMap('a')]);
  git('push', '-qf', mirror, `${git('commit-tree', '-m', 'rewritten', 'HEAD^{tree}')}:refs/heads/main`);
  expect((await t.sync()).actions).toEqual(['delete ConfigMap b']);
});

story("two entries for one server never prune each other's objects", async (t) => {
  const { site } = t;
  const addUs = (kubeconfig, state_namespace = site.stateNamespace) =>
    site.configure({
      clusters: { us: { kubeconfig, state_namespace } },
      apps: { shop: { clusters: ['lab', 'us'], path: 'app/${cluster}' } },
    });
  const refusals = async (options?) => {
    const [preview, real] = [await t.preview(options), await t.sync(options)];
    expect([preview.errors, appWrites(site, real.events)]).toEqual([real.errors, []]);
    return real.apps.flatMap(({ cluster, errors }) => codes(errors).map((code) => `${cluster} ${code}`));
  };
  t.commit({ 'lab/a.yaml': [configMap('both'), configMap('lab')], 'us/a.yaml': [configMap('both'), configMap('us')] });

  addUs(site.logins.lab.kubeconfig);
  expect(await refusals(), 'at one address').toEqual(['lab same-cluster', 'us same-cluster']);

  const otherAddress = (await faultProxy(t.cluster)).kubeconfigFor(site.logins.lab);
  addUs(otherAddress);
  expect((await t.sync({ clusters: ['lab'] })).errors).toEqual([]);
  expect(await refusals(), 'at two addresses').toEqual(['us same-cluster']);
  expect(codes((await site.report(['status', '--cluster', 'us'], { status: 1 })).apps[0].errors)).toEqual([
    'same-cluster',
  ]);

  addUs(otherAddress, `${t.ns}-us`);
  expect(await refusals(), 'with its own state, and an object in common').toEqual(['us same-cluster']);

  addUs(otherAddress);
  await editRecord(t, ({ cluster, ...record }) => record);
  expect(await refusals({ clusters: ['us'] }), 'with a record of format 1').toEqual(['us same-cluster']);

  addUs(sharedCluster(0).superuser().kubeconfig);
  t.commit({ 'lab/a.yaml': configMap('lab'), 'us/a.yaml': configMap('us') });
  expect((await t.sync({ clusters: ['lab'] })).actions, 'beside another server').toEqual(['delete ConfigMap both']);

  addUs(site.logins.lab.kubeconfig, `${t.ns}-us`);
  expect((await t.converges()).actions, 'with its own state and objects').toEqual(['create ConfigMap us']);
});
