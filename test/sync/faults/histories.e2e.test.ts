import fc from 'fast-check';
import { expect, it } from 'vitest';
import { podOf, withMetadata, workload } from '../../reconcile/cases/objects.js';
import { appWrites, createStory } from '../../reconcile/cases/story.js';
import { configMap, secret } from '../../support/index.js';
import { SEED } from './generations.js';

// The model: an object is a map of keys to values. Each kind keeps that map in a place that merges differently.
const KINDS = {
  ConfigMap: { make: (name, map) => configMap(name, map), read: ({ data = {} }) => data, patch: (data) => ({ data }) },
  Secret: {
    make: (name, map) => secret(name, map),
    read: ({ data = {} }) => Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)])),
    patch: (stringData) => ({ stringData }),
  },
  Deployment: {
    make: (name, map) => withMetadata(workload('Deployment', { container: { env: variables(map) } }), { name }),
    read: (live) => Object.fromEntries((podOf(live).containers[0].env ?? []).map(({ name, value }) => [name, value])),
    patch: (map) => ({ spec: { template: { spec: { containers: [{ name: 'main', env: variables(map) }] } } } }),
  },
};
const variables = (map) =>
  Object.entries(map)
    .sort()
    .map(([name, value]) => ({ name, value }));
const sorted = (map) => JSON.stringify(variables(map));

const id = fc.constantFrom(...Object.keys(KINDS).flatMap((kind) => [`${kind} a`, `${kind} b`]));
const map = fc.dictionary(fc.constantFrom('X', 'Y', 'Z'), fc.constantFrom('1', '2'), {
  noNullPrototype: true,
  maxKeys: 3,
});
const event = fc.record({
  what: fc.constantFrom('commit', 'commit', 'commit', 'drop', 'edit', 'edit', 'delete', 'create', 'label'),
  id,
  map,
});
const history = fc.array(fc.array(event, { minLength: 2, maxLength: 6 }), { minLength: 5, maxLength: 5 });

async function play(rounds) {
  const t = await createStory();
  const git = new Map();
  /** What is live: its `map` and `uid`, and whether it is `ours`, `edited` or `labelled`. */
  const world = new Map();
  const make = (key, values) => KINDS[key.split(' ')[0]].make(key.split(' ')[1], values);

  const happen = {
    commit: ({ id, map }) => git.set(id, map),
    drop: ({ id }) => git.delete(id),
    async edit({ id, map }, kind, name) {
      if (!world.has(id) || Object.keys(map).length === 0) return;
      await t.patch(kind, name, KINDS[kind].patch(map), { type: 'strategic', manager: 'kubectl-edit' });
      Object.assign(world.get(id), { map: { ...world.get(id).map, ...map }, edited: true });
    },
    async delete({ id }, kind, name) {
      if (world.delete(id)) await t.cluster.delete(kind, name, t.ns);
    },
    async create({ id, map }) {
      if (world.has(id)) return;
      const { metadata } = await t.apply(make(id, map), 'kubectl');
      world.set(id, { map, uid: metadata.uid });
    },
    async label({ id }, kind, name) {
      if (!world.has(id)) return;
      await t.patch(kind, name, { metadata: { labels: { seen: 'yes' } } }, { manager: 'some-operator' });
      world.get(id).labelled = true;
    },
  };

  for (const events of rounds) {
    for (const one of events) await happen[one.what](one, ...one.id.split(' '));
    t.commit([configMap('anchor'), ...[...git].map(([key, values]) => make(key, values))]);

    const expected = [];
    // An edit that changed nothing in the model may still have reordered a list, and git may have caught up with one.
    const free = [];
    for (const key of new Set([...git.keys(), ...world.keys()])) {
      const [wanted, live] = [git.get(key), world.get(key)];
      if (!wanted) live.ours && expected.push(`delete ${key}`);
      else if (!live) expected.push(`create ${key}`);
      else if (!live.ours) expected.push(`adopt ${key}`);
      else if (sorted(live.map) !== sorted(wanted)) expected.push(`update ${key}`);
      else if (live.edited) free.push(`update ${key}`);
      if (wanted) world.set(key, { ...live, map: wanted, ours: true, edited: false });
      else if (live.ours) world.delete(key);
    }

    const preview = await t.preview();
    const real = await t.sync();
    expect([...preview.errors, ...real.errors]).toEqual([]);
    expect(preview.actions.filter((action) => !free.includes(action) && !action.endsWith('anchor'))).toEqual(
      expected.sort(),
    );
    expect(real.changes.map(({ applied: _, ...change }) => change)).toEqual(preview.changes);

    const found = new Map();
    for (const [kind, { read }] of Object.entries(KINDS)) {
      for (const live of await t.cluster.list(kind, t.ns)) {
        const key = `${kind} ${live.metadata.name}`;
        if (key !== 'ConfigMap anchor')
          found.set(key, [read(live), live.metadata.uid, live.metadata.labels?.seen === 'yes']);
        if (world.has(key)) world.get(key).uid ??= live.metadata.uid;
      }
    }
    expect(found).toEqual(
      new Map([...world].map(([key, { map, uid, labelled = false }]) => [key, [map, uid, labelled]])),
    );
  }
  const { actions, events } = await t.sync({ deep: true });
  expect([...actions, ...appWrites(t.site, events)]).toEqual([]);
}

it('through random commits and hand edits, the preview, the apply and a model agree', () =>
  fc.assert(fc.asyncProperty(history, play), { seed: SEED, numRuns: 4, unbiased: true, endOnFailure: true }));
