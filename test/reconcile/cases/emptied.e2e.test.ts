import { expect } from 'vitest';
import { crd, widget } from '../../support/index.js';
import { story } from './story.js';

const text = { type: 'string' };
const map = { type: 'object', additionalProperties: text };
const objectOf = (properties, more = {}) => ({ type: 'object', properties, ...more });
const keyed = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
const SPEC = objectOf({
  size: { type: 'integer' },
  limits: map,
  resources: objectOf({ limits: map, requests: map }),
  parts: { type: 'array', items: objectOf({ name: text, limits: map }, { required: ['name'] }), ...keyed },
  tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
  plain: { type: 'array', items: objectOf({ limits: map }) },
  free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
});
const limits = { cpu: '1' };

const CASES = {
  map: [{ limits }, { limits: {} }],
  nested: [{ resources: { limits, requests: limits } }, { resources: { limits: {}, requests: limits } }],
  outer: [{ resources: { limits } }, { resources: {} }],
  'in-item': [{ parts: [{ name: 'a', limits }, { name: 'b' }] }, { parts: [{ name: 'b' }, { name: 'a', limits: {} }] }],
  'keyed-list': [{ parts: [{ name: 'a' }] }, { parts: [] }],
  set: [{ tags: ['a'] }, { tags: [] }],
  'atomic-list': [{ plain: [{ limits }] }, { plain: [{ limits: {} }] }],
  free: [{ free: { inner: limits, list: [1] } }, { free: { inner: {}, list: [] } }],
  spec: [{ size: 1 }, {}],
  swapped: [{ limits }, { limits: { memory: '1' } }],
  dropped: [{ size: 1, limits }, { size: 1 }],
};

const widgets = (t, side) => Object.entries(CASES).map(([name, specs]) => widget(t.group, name, specs[side]));
const definition = (t) => crd(t.group, 'Widget', { spec: SPEC });

async function expectSide(t, side) {
  await t.converges([definition(t), ...widgets(t, side)]);
  const live = await t.cluster.list(`Widget.${t.group}`, t.ns);
  const specsOf = (objects) => Object.fromEntries(objects.map(({ metadata, spec }) => [metadata.name, spec]));
  expect(specsOf(live)).toEqual(specsOf(widgets(t, side)));
}

story('a map or list of a custom resource can be emptied, and filled again', async (t) => {
  await t.given([definition(t), ...widgets(t, 0)]);
  for (const side of [1, 0, 1]) await expectSide(t, side);
});

story('it can be emptied of what kubectl put there', async (t) => {
  await t.given([definition(t)]);
  await t.cluster.path(`Widget.${t.group}`);
  await t.kubectlApply(...widgets(t, 0));
  await expectSide(t, 1);
});

story("an emptied map keeps another controller's entries", async (t) => {
  await t.given([definition(t), widget(t.group, 'w', { limits })]);
  await t.apply(widget(t.group, 'w', { limits: { memory: '1' } }));
  await t.converges([definition(t), widget(t.group, 'w', { limits: {} })]);
  expect((await t.get(`Widget.${t.group}`, 'w')).spec).toEqual({ limits: { memory: '1' } });
});
