import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { holdsName, inventoryName } from '../../src/reconcile/inventory/location.js';
import { takeLock } from '../../src/reconcile/inventory/lock.js';
import { StateStore } from '../../src/reconcile/inventory/state.js';
import { configMap, connectTo, createSite, writes } from '../support/index.js';

const placeOf = (site) => ({ instance: site.name, namespace: site.stateNamespace });
const stateOf = (site) => site.cluster.list('ConfigMap', site.stateNamespace);
const editHead = (site, patch) =>
  site.cluster.patch('ConfigMap', inventoryName(placeOf(site), 'shop'), site.stateNamespace, patch);

const RECORD = {
  app: 'shop',
  integration: 'manifests',
  origin: { url: 'x', path: 'app' },
  serial: 0,
  revision: '',
  revisions: {},
  state: 'synced',
  errors: [],
  history: [],
};

async function locker(site) {
  const client = await connectTo(site.logins.lab.kubeconfig);
  const store = new StateStore(client, placeOf(site));
  const take = (base, members, more = {}) =>
    takeLock({
      client,
      store,
      app: 'shop',
      base,
      intent: () => ({ record: RECORD, entries: members }),
      command: 'test',
      timeoutMs: 60_000,
      ...more,
    });
  return { store, take };
}

describe('the inventory', () => {
  it('opens in format 1, with its holds', async () => {
    expect([
      inventoryName({ instance: 'default' }, 'openshift-resources/Shop'),
      holdsName({ instance: 'default' }),
    ]).toEqual(['trueup-app-openshift-resources-shop-e8a36a152913', 'trueup-holds-37a8eec1ce19']);
    const site = await createSite({ files: { 'app/a.yaml': configMap('new') } });
    const marks = { labels: { 'trueup.dev/instance': site.name }, annotations: { 'trueup.dev/app': 'shop' } };
    const put = (object, namespace) => site.cluster.apply(object, { namespace, manager: 'trueup' });
    const [old, held] = await Promise.all(
      ['old', 'held'].map((name) => put(configMap(name, undefined, marks), site.namespace)),
    );
    const id = (name) => ({ group: '', kind: 'ConfigMap', namespace: site.namespace, name });
    const members = [old, held].map(({ metadata: { name, uid } }) => ({
      ...id(name),
      version: 'v1',
      plural: 'configmaps',
      source: 'app/old.yaml',
      uid,
      digest: '00',
    }));
    const entry = {
      time: '2026-01-02T03:04:05.000Z',
      revision: 'a'.repeat(40),
      by: 'sync',
      ok: true,
      counts: { create: 2 },
      changes: ['create ConfigMap old'],
    };
    const state = { labels: { 'trueup.dev/state': site.name } };
    await site.cluster.createNamespace(site.stateNamespace);
    const head = configMap(
      inventoryName(placeOf(site), 'shop'),
      {
        'record.json': JSON.stringify({
          ...RECORD,
          origin: { url: site.remote, path: 'app' },
          revisions: undefined,
          version: 1,
          serial: 2,
          revision: entry.revision,
          history: [entry],
        }),
      },
      state,
    );
    await put(
      { ...head, binaryData: { 'members.json.gz': gzipSync(JSON.stringify(members)).toString('base64') } },
      site.stateNamespace,
    );
    const holds = [{ app: 'shop', object: id('held'), by: 'operator', since: entry.time }];
    await put(
      configMap(holdsName(placeOf(site)), { 'holds.json': JSON.stringify({ version: 1, holds }) }, state),
      site.stateNamespace,
    );

    const unpinned = { revision: entry.revision, pins: [], time: entry.time };
    expect((await site.report(['status'])).apps[0].revisions).toEqual({ wanted: unpinned, delivered: unpinned });
    expect((await site.report()).actions).toEqual(['create ConfigMap new', 'delete ConfigMap old']);
    const { record } = await (await locker(site)).store.fetch('shop');
    expect(record.version).toBe(2);
    expect(record.history).toEqual([expect.objectContaining({ counts: { create: 1, delete: 1 } }), entry]);
  });

  it('is refused when it is newer or damaged, and never read as empty', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    await site.report();
    const refusal = async () => {
      const { apps, events } = await site.report(['sync'], { status: 1 });
      expect(writes(events)).toEqual([]);
      return apps[0].errors[0];
    };
    await editHead(site, { data: { shards: 'lost' } });
    expect(await refusal()).toEqual({
      code: 'state-damaged',
      message: expect.stringContaining('lacks its shard lost'),
    });
    await editHead(site, { data: { shards: null }, binaryData: { 'members.json.gz': 'AAAA' } });
    expect((await refusal()).code).toBe('state-damaged');
    for (const text of ['{}', null]) {
      await editHead(site, { data: { 'members.json': text }, binaryData: null });
      expect((await refusal()).code).toBe('state-damaged');
    }
    await editHead(site, { data: { 'record.json': '{"version": 3}' } });
    expect(await refusal()).toEqual({ code: 'state-too-new', message: expect.stringContaining('Upgrade trueup') });
  });

  it('keeps its members in one form alone as they grow and shrink', async () => {
    const site = await createSite();
    const { store, take } = await locker(site);
    for (const [count, key] of [
      [3, 'members.json'],
      [300, 'members.json.gz'],
      [2, 'members.json'],
    ]) {
      const members = Array.from({ length: count }, (_, i) => ({ name: `object-${i}` }));
      await (await take(await store.fetch('shop'), members)).release(RECORD, members);
      expect(await (await store.fetch('shop')).entries()).toEqual(members);
      const [{ data, binaryData }] = await stateOf(site);
      expect(Object.keys({ ...data, ...binaryData }).sort()).toEqual([key, 'record.json']);
    }
  });

  it('goes into shards when it is large, and leaves none behind when it shrinks', async () => {
    const site = await createSite();
    const { store, take } = await locker(site);
    const members = Array.from({ length: 20_000 }, (_, i) => ({
      name: `object-${i}`,
      digest: randomBytes(32).toString('hex'),
    }));
    await (await take(undefined, members)).release(RECORD, members.slice(1));
    const large = await store.fetch('shop');
    expect(await large.entries()).toEqual(members.slice(1));
    expect(
      (await stateOf(site))
        .filter(({ immutable }) => immutable)
        .map(({ metadata }) => metadata.name)
        .sort(),
    ).toEqual(large.shards.toSorted());
    expect(large.shards.length).toBeGreaterThan(1);

    await (await take(large)).release(RECORD, members.slice(0, 1));
    expect(await stateOf(site)).toHaveLength(1);
    expect(await (await store.fetch('shop')).entries()).toEqual(members.slice(0, 1));
  });

  it('has one writer at a time, and tells the next that it has moved', async () => {
    const site = await createSite();
    const { store, take } = await locker(site);
    const first = await take(undefined, []);
    expect(await take(undefined, [], { signal: AbortSignal.abort() }).catch(({ code }) => code)).toBe('locked');
    const second = take(await store.fetch('shop'), []);
    await first.release(RECORD, []);
    expect(await second).toBeUndefined();
    await (await take(await store.fetch('shop'), [])).release(RECORD);
  });

  it("breaks another machine's lock once it is not renewed, and that holder can then store nothing", async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    const stalled = await (await locker(site)).take(undefined, []);
    await editHead(site, {
      metadata: {
        annotations: { 'trueup.dev/lock': JSON.stringify({ id: 'other', host: 'elsewhere', pid: 1, seconds: 1 }) },
      },
    });
    expect((await site.report()).actions).toEqual(['create ConfigMap one']);
    await expect(stalled.release(RECORD, [])).rejects.toMatchObject({ code: 'lock-lost' });
    expect(stalled.fence).toThrow('could not be renewed');
  });

  it('records a failure once, and its end', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    await site.report();
    site.commit({ 'app/a.yaml': 'key: "never closed' });
    expect(writes((await site.report(['sync'], { status: 1 })).events)).toHaveLength(1);
    expect(writes((await site.report(['sync'], { status: 1 })).events)).toEqual([]);
    const { store } = await locker(site);
    expect((await store.fetch('shop')).record).toMatchObject({
      state: 'failed',
      history: [{ ok: false }, { ok: true }],
    });
    site.commit({ 'app/a.yaml': configMap('one') });
    expect((await site.report()).actions).toEqual([]);
    expect((await store.fetch('shop')).record).toMatchObject({ state: 'synced', errors: [] });
  });
});
