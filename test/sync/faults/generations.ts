import { expect } from 'vitest';
import { createStory } from '../../reconcile/cases/story.js';
import { configMap, faultProxy, secret } from '../../support/index.js';

/** TRUEUP_TEST_SEED picks other faults and histories. */
export const SEED = Number(process.env.TRUEUP_TEST_SEED ?? 1);

/**
 * An app behind a proxy. Each new commit creates, updates and deletes something, so a sync at the next commit
 * shows whether a broken one left a stray.
 */
export async function generations() {
  const t = await createStory();
  const proxy = await faultProxy(t.cluster);
  t.site.routeThrough(proxy);
  let latest = 0;
  const next = () => {
    const n = `${++latest}`;
    const revision = t.commit([
      configMap('steady'),
      configMap('moving', { n }),
      configMap(`born-${n}`),
      secret('login', { n }),
    ]);
    return { n, revision };
  };
  const bystander = await t.apply(configMap('bystander'));
  next();
  expect((await t.sync()).errors).toEqual([]);
  const steady = await t.get('ConfigMap', 'steady');

  /** The namespace holds that generation and nothing else, and what never changed was never touched. */
  async function expectAt(n, why) {
    const live = Object.fromEntries(
      (await t.cluster.list('ConfigMap', t.ns)).map((item) => [item.metadata.name, item]),
    );
    expect(Object.keys(live), why).toEqual([`born-${n}`, 'bystander', 'moving', 'steady']);
    expect([live.moving.data.n, atob((await t.get('Secret', 'login')).data.n)], why).toEqual([n, n]);
    expect([live.bystander.metadata, live.steady.metadata], why).toEqual([bystander.metadata, steady.metadata]);
  }

  async function expectRecovery(why) {
    proxy.hook = undefined;
    const { n } = next();
    expect((await t.sync()).errors, why).toEqual([]);
    await expectAt(n, why);
  }

  /** The requests of a sync that nothing disturbs. */
  async function usualRequests() {
    const before = proxy.requests.length;
    await expectRecovery('with no fault');
    return proxy.requests.slice(before);
  }

  return { ...t, proxy, next, expectAt, expectRecovery, usualRequests };
}
