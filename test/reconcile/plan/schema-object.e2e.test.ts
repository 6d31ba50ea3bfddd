import { expect, it } from 'vitest';
import { checkAgainstCrd } from '../../../src/reconcile/plan/schema/index.js';
import { crd, defer, eventually, sharedCluster, unique, widget } from '../../support/index.js';

const text = (more = {}) => ({ type: 'string', ...more });
const record = (properties, more = {}) => ({ type: 'object', properties, ...more });
const pair = (more = {}, a = text()) => record({ a, b: text() }, more);
const keyed = (more = {}) => ({
  type: 'array',
  items: record({ name: text(), zone: text({ default: 'eu' }), a: text(more) }, { required: ['name'] }),
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['name', 'zone'],
});
const NEEDS_A = { required: ['a'] };

const cluster = sharedCluster(1);

async function install(definition) {
  await cluster.apply(definition);
  defer(() => cluster.delete(definition.kind, definition.metadata.name));
}

async function dryRun(resource) {
  const path = await cluster.path(`Widget.${resource.apiVersion.split('/')[0]}`, resource.metadata.name, 'default');
  const query = '?dryRun=All&fieldManager=trueup&force=true&fieldValidation=Strict';
  return cluster.request('PATCH', path + query, resource, { 'content-type': 'application/apply-patch+yaml' });
}

/** A refusal that the check misses must at least be one that it says it could not judge. */
async function expectAgreement(definition, resource, live?) {
  const { status, body } = await dryRun(resource);
  const { errors, hasRules } = await checkAgainstCrd(definition, resource, live);
  const story = `${JSON.stringify(resource)}\nserver: ${body.message}\ntrueup: ${errors}`;
  expect.soft(errors.length === 0, story).toBe(status < 300 || hasRules);
}

/** A field's schema `was` and `is`, what trueup and an operator have put in it, and what git may say next. */
const UPDATES = {
  theirs: { was: pair(), is: pair(NEEDS_A), ours: { b: '1' }, theirs: { a: '1' }, next: [{ b: '2' }, null] },
  dropped: { was: pair(), is: pair(NEEDS_A), ours: { a: '1', b: '1' }, next: [{ b: '1' }] },
  crowded: {
    was: pair(),
    is: pair({ maxProperties: 1 }),
    ours: { b: '1' },
    theirs: { a: '1' },
    next: [{ b: '1' }, { b: '2' }],
  },
  defaulted: { was: pair({}, text({ default: 'x' })), is: pair(NEEDS_A), ours: { b: '1' }, next: [{ b: '2' }] },
  reread: {
    was: pair(),
    is: record({ b: text(), c: text(), d: text({ default: 'x' }) }, { required: ['c'] }),
    ours: { a: '1', b: '1' },
    next: [{ b: '1' }, { b: '2' }],
  },
  retyped: { was: pair(), is: pair({}, { type: 'integer' }), ours: { a: '1' }, next: [{ a: 1 }, { b: '1' }] },
  emptied: { was: pair(), is: pair(), ours: { a: '1' }, next: [{}, null] },
  items: {
    was: keyed(),
    is: keyed({ maxLength: 1 }),
    ours: [{ name: 'x', a: 'long' }],
    theirs: [{ name: 'x', a: 'long' }, { name: 'y' }],
    next: [[{ name: 'z' }, { name: 'x', a: 'long' }], [{ name: 'x', a: 'longer' }], [{ name: 'y', a: '1' }]],
  },
};

it('agrees with the server on updates under a changed schema', async () => {
  const group = `${unique()}.example.com`;
  const fields = (when) => Object.fromEntries(Object.entries(UPDATES).map(([name, update]) => [name, update[when]]));
  await install(crd(group, 'Widget', { spec: record(fields('was')) }));
  const live = {};
  for (const [name, { ours, theirs }] of Object.entries(UPDATES)) {
    const apply = (value, manager) =>
      cluster.apply(widget(group, name, { [name]: value }), { manager, namespace: 'default' });
    live[name] = await apply(ours, 'trueup');
    if (theirs) live[name] = await apply(theirs, 'operator');
  }
  const definition = crd(group, 'Widget', { spec: record({ ...fields('is'), added: text() }) });
  await cluster.apply(definition);
  await eventually(async () => (await dryRun(widget(group, 'new', { added: '' }))).status < 300);
  for (const [name, { next }] of Object.entries(UPDATES)) {
    for (const value of next) await expectAgreement(definition, widget(group, name, { [name]: value }), live[name]);
  }
});

it.each([
  ['a status subresource', { status: {} }, { status: pair(NEEDS_A) }],
  ['a status subresource that its schema lacks', { status: {} }, {}],
  [
    'a plain status, and scale',
    { scale: { specReplicasPath: '.spec.n', statusReplicasPath: '.status.n' } },
    { status: pair(NEEDS_A) },
  ],
])('agrees with the server on a kind with %s', async (_, subresources, more) => {
  const definition = crd(`${unique()}.example.com`);
  const openAPIV3Schema = record({ spec: record({ n: { type: 'integer' } }), ...more });
  Object.assign(definition.spec.versions[0], { subresources, schema: { openAPIV3Schema } });
  await install(definition);
  const statuses = [undefined, null, {}, { a: '1' }, { a: 1 }, { a: '1', z: '1' }].map((status) => ({ status }));
  for (const rest of [...statuses, { spec: { n: 0 } }, { spec: { n: -1 } }]) {
    await expectAgreement(definition, { ...widget(definition.spec.group, 'w'), ...rest });
  }
});
