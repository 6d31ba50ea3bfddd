import { expect } from 'vitest';
import { configMap, crd, namespace, widget } from '../../support/index.js';
import { autoscaler, COLOUR, SIZE, widgets, withMetadata } from './objects.js';
import { story } from './story.js';

const at = (version, base) => ({ ...base, apiVersion: base.apiVersion.replace(/v1$/, version) });
const live = async (t, version = 'v1', ns = t.ns) =>
  (await t.cluster.request('GET', `/apis/${t.group}/${version}/namespaces/${ns}/widgets/first`)).body;

story('a namespace, a CRD and its object go in with one sync, whatever the file order', async (t) => {
  const fresh = `${t.ns}-b`;
  const { changes } = await t.converges({
    'a.yaml': widget(t.group, 'first', { size: 1 }, { namespace: fresh }),
    'b.yaml': widgets(t.group, { v1: { ...SIZE, ...COLOUR } }),
    'c.yaml': namespace(fresh),
  });
  expect(changes.find(({ kind }) => kind === 'Widget').verified).toBe('schema');
  expect((await live(t, 'v1', fresh)).spec).toEqual({ size: 1, colour: 'grey' });
});

story('an object of a new cluster-scoped kind gets no namespace', async (t) => {
  const { changes } = await t.converges([crd(t.group, 'Widget', { scope: 'Cluster' }), widget(t.group, 'first')]);
  expect(changes.map((change) => change.namespace)).toEqual([undefined, undefined]);
});

story('an object that its new CRD refuses fails the preview', async (t) => {
  await t.rejects([widgets(t.group, { v1: SIZE }), widget(t.group, 'first', { sise: 1 })], 'spec.sise');
  await t.rejects([widgets(t.group, { v1: SIZE }), at('v2', widget(t.group, 'first'))], 'v2');
  await t.rejects([widget(t.group, 'first')], 'Widget');
});

story('a CRD can gain a field in the commit that first uses it', async (t) => {
  await t.given([widgets(t.group, { v1: SIZE }), widget(t.group, 'first', { size: 1 })]);
  await t.converges([
    widgets(t.group, { v1: { ...SIZE, ...COLOUR } }),
    widget(t.group, 'first', { size: 1, colour: 'red' }),
  ]);
  expect((await live(t)).spec.colour).toBe('red');
});

story('a CRD can loosen a rule in the commit that needs it, and a tightened one counts at once', async (t) => {
  const upTo = (maximum) => widgets(t.group, { v1: { size: { type: 'integer', maximum } } });
  await t.given([upTo(5), widget(t.group, 'first', { size: 1 })]);
  await t.converges([upTo(50), widget(t.group, 'first', { size: 20 })]);
  await t.rejects([upTo(25), widget(t.group, 'first', { size: 30 })], 'spec.size');
});

story('a CRD cannot lose a field that git still sets', async (t) => {
  const first = widget(t.group, 'first', { size: 1, colour: 'red' });
  await t.given([widgets(t.group, { v1: { ...SIZE, ...COLOUR } }), first]);
  await t.rejects([widgets(t.group, { v1: SIZE }), first], 'spec.colour');
  await t.converges([widgets(t.group, { v1: SIZE }), widget(t.group, 'first', { size: 1 })]);
});

story('a CRD can gain a version in the commit that moves its object there', async (t) => {
  await t.given([widgets(t.group, { v1beta1: SIZE }), at('v1beta1', widget(t.group, 'first', { size: 1 }))]);
  await t.apply({ ...at('v1beta1', widget(t.group, 'first', {}, { labels: { seen: 'yes' } })), spec: undefined });
  await t.converges([
    widgets(t.group, { v1beta1: SIZE, v1: { ...SIZE, ...COLOUR } }),
    widget(t.group, 'first', { size: 2 }),
  ]);
  expect(await live(t)).toMatchObject({ metadata: { labels: { seen: 'yes' } }, spec: { size: 2, colour: 'grey' } });
});

story('a CRD can retire the version that its objects were applied in', async (t) => {
  const old = (name) => at('v1beta1', widget(t.group, name, { size: 1 }));
  await t.given([widgets(t.group, { v1beta1: SIZE, v1: SIZE }), old('first'), old('retired')]);
  await t.apply({ ...old('first'), spec: undefined, metadata: { name: 'first', labels: { seen: 'yes' } } });
  await t.rejects([widgets(t.group, { v1: SIZE }), old('first')], 'v1beta1');
  const { actions } = await t.converges([widgets(t.group, { v1: SIZE }), widget(t.group, 'first', { size: 2 })]);
  expect(actions).toContain('delete Widget retired');
  expect((await live(t)).spec).toEqual({ size: 2 });
  expect(await t.get(`Widget.${t.group}`, 'retired')).toBeUndefined();
});

story('a member whose CRD someone removed is simply gone', async (t) => {
  await t.apply(crd(t.group));
  await t.given([configMap('keep'), widget(t.group, 'first')]);
  await t.cluster.delete('CustomResourceDefinition', `widgets.${t.group}`);
  await expect.poll(() => t.get('CustomResourceDefinition', `widgets.${t.group}`), { timeout: 60_000 }).toBeUndefined();
  expect((await t.converges([configMap('keep')])).actions).toEqual([]);
});

story('a CRD too big for an annotation applies like any other object', async (t) => {
  const fields = Array.from({ length: 140 }, (_, i) => [
    `field${i}`,
    { type: 'string', description: 'Filler. '.repeat(280) },
  ]);
  await t.converges([widgets(t.group, { v1: Object.fromEntries(fields) })]);
  expect(JSON.stringify(await t.get('CustomResourceDefinition', `widgets.${t.group}`)).length).toBeGreaterThan(262_144);
});

story('an object that moves to another apiVersion and file is updated, not pruned', async (t) => {
  await t.given({ 'old.yaml': autoscaler('Deployment', { targetCPUUtilizationPercentage: 50 }, 'v1') });
  const metrics = [
    { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 70 } } },
  ];
  const { actions } = await t.converges({ 'new.yaml': autoscaler('Deployment', { metrics }) });
  expect(actions).toEqual(['update HorizontalPodAutoscaler web']);
  expect((await t.get('HorizontalPodAutoscaler', 'web')).spec.metrics).toEqual(metrics);
});

story('a CRD whose names another has taken fails the preview', async (t) => {
  await t.apply(crd(t.group));
  const rival = crd(t.group);
  Object.assign(rival.spec.names, { plural: 'rivals', singular: 'rival' });
  await t.rejects([withMetadata(rival, { name: `rivals.${t.group}` })], 'Widget');
});

story('a CRD cannot drop a version that is still stored', async (t) => {
  await t.given([widgets(t.group, { v1beta1: SIZE })]);
  await t.rejects([widgets(t.group, { v1: SIZE })], 'storedVersions');
});

story('a CRD and its objects can leave together', async (t) => {
  await t.given([
    configMap('keep'),
    withMetadata(crd(t.group), { annotations: { 'trueup.dev/prune': 'true' } }),
    widget(t.group, 'w'),
  ]);
  expect((await t.converges([configMap('keep')])).actions).toHaveLength(2);
});
