import fc from 'fast-check';
import { expect, it } from 'vitest';
import { LOCK_SECONDS } from '../../../src/reconcile/inventory/holder.js';
import { story } from '../../reconcile/cases/story.js';
import { configMap, faultProxy, GATEWAY_REPLIES, secret } from '../../support/index.js';
import { generations, SEED } from './generations.js';

const FAULTS = [
  { status: 409 },
  { status: 429, headers: { 'retry-after': '0' } },
  { status: 500 },
  { status: 503 },
  'reset',
  'lose-reply',
  ...GATEWAY_REPLIES,
];

/** Breaks the request at each position of a sync in turn. A sync that says it succeeded must have. */
async function breakEach(counts, faultsFor) {
  const t = await generations();
  const total = (await t.usualRequests()).filter(counts).length;
  expect(total).toBeGreaterThan(4);
  for (const [position, fault] of faultsFor(total).entries()) {
    let [seen, why] = [0, `no request ${position}`];
    t.proxy.hook = (request) => {
      if (!counts(request) || seen++ !== position) return undefined;
      why = `after ${JSON.stringify(fault)} at ${request.method} ${request.path} (seed ${SEED})`;
      return fault;
    };
    const { n } = t.next();
    const { ok, errors } = await t.sync();
    expect(
      errors.map(({ code }) => code),
      why,
    ).not.toContain('internal');
    if (ok) await t.expectAt(n, why);
    if (fault === 'lose-reply') expect(errors, why).toEqual([]);
    // After a clean end, the next round's sync is the proof of recovery.
    if (!ok) await t.expectRecovery(why);
  }
  await t.expectRecovery('at the end');
  expect((await t.preview({ deep: true })).actions).toEqual([]);
}

it.concurrent('a sync converges after a seeded fault at each of its requests', () =>
  breakEach(
    () => true,
    (numRuns) => fc.sample(fc.noBias(fc.constantFrom(...FAULTS)), { seed: SEED, numRuns }),
  ));

it.concurrent('a sync still succeeds when the reply to any one write is lost', () =>
  breakEach(
    ({ write }) => write,
    (total) => Array(total).fill('lose-reply'),
  ));

it.concurrent('a sync converges after a conflict at each of its writes', () =>
  breakEach(
    ({ write }) => write,
    (total) => Array(total).fill({ status: 409 }),
  ));

it.concurrent("a sync outlasts an outage that is longer than its lock is trusted, and gives up at the app's timeout", async () => {
  const t = await generations();
  const isDelete = ({ write, method }) => write && method === 'DELETE';
  let downSince;
  t.proxy.hook = (request) => {
    if (isDelete(request)) downSince ??= performance.now();
    return performance.now() - downSince < LOCK_SECONDS * 800 ? { status: 503 } : undefined;
  };
  const { n } = t.next();
  expect((await t.sync()).errors).toEqual([]);
  await t.expectAt(n, 'after the outage');

  t.site.configure({ apps: { shop: { timeout: '1s' } } });
  t.proxy.hook = (request) => (isDelete(request) ? GATEWAY_REPLIES[0] : undefined);
  t.next();
  const { errors, changes } = await t.sync();
  expect([errors[0].code, changes.find(({ action }) => action === 'delete').applied]).toEqual(['unreachable', false]);
  await t.expectRecovery('once the gateway works again');
});

story('nothing is pruned after a write that keeps failing', async (t) => {
  await t.given([configMap('old')]);
  t.site.routeThrough(
    await faultProxy(t.cluster, ({ write, path }) => (write && path.includes('/new?') ? { status: 403 } : undefined)),
  );
  t.commit([configMap('new')]);
  const { ok, changes } = await t.sync();
  expect([ok, ...changes.map(({ applied }) => Boolean(applied))]).toEqual([false, false, false]);
  expect(await t.get('ConfigMap', 'old')).toBeDefined();
});

story('a delete that is refused is tried again by the next sync', async (t) => {
  await t.given([configMap('keep'), secret('old', {})]);
  const proxy = await faultProxy(t.cluster, ({ write, method }) =>
    write && method === 'DELETE' ? { status: 403 } : undefined,
  );
  t.site.routeThrough(proxy);
  t.commit([configMap('keep')]);
  expect((await t.sync()).ok).toBe(false);
  proxy.hook = undefined;
  expect((await t.converges()).actions).toEqual(['delete Secret old']);
});

story('an object that changes hands between the plan and its delete survives', async (t) => {
  await t.given([configMap('keep'), configMap('remade'), configMap('claimed')]);
  const meddle = {
    remade: () => t.cluster.delete('ConfigMap', 'remade', t.ns).then(() => t.apply(configMap('remade'))),
    claimed: () => t.patch('ConfigMap', 'claimed', { metadata: { annotations: { 'trueup.dev/app': 'other' } } }),
  };
  const proxy = await faultProxy(t.cluster, async ({ write, method, path }) => {
    const name = /configmaps\/(\w+)/.exec(path)?.[1];
    if (!write || method !== 'DELETE' || !meddle[name]) return;
    await meddle[name]();
    delete meddle[name];
  });
  t.site.routeThrough(proxy);
  t.commit([configMap('keep')]);
  const { changes } = await t.sync();
  await t.sync();
  expect(meddle).toEqual({});
  expect(changes.filter(({ applied }) => applied)).toEqual([]);
  expect((await t.cluster.list('ConfigMap', t.ns)).map(({ metadata }) => metadata.name)).toEqual([
    'claimed',
    'keep',
    'remade',
  ]);
});

story('an object that another tool makes between the plan and its create is not overwritten', async (t) => {
  const theirs = configMap('raced', { key: 'theirs' }, { annotations: { 'meta.helm.sh/release-name': 'other' } });
  let raced = false;
  const proxy = await faultProxy(t.cluster, async ({ write, path }) => {
    if (raced || !write || !path.includes(`/${t.ns}/configmaps`)) return;
    raced = true;
    await t.apply(theirs, 'helm');
  });
  t.site.routeThrough(proxy);
  t.commit([configMap('raced')]);
  expect((await t.sync()).ok).toBe(false);
  expect((await t.get('ConfigMap', 'raced')).data).toEqual(theirs.data);
});
