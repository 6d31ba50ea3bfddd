import { expect, it } from 'vitest';
import { generations } from './generations.js';

it('the next sync converges after kill -9 at each write', async () => {
  const t = await generations();
  const total = (await t.usualRequests()).filter(({ write }) => write).length;
  expect(total).toBeGreaterThan(4);
  for (let position = 0; position < total; position++) {
    t.next();
    let [seen, why] = [0, ''];
    const run = t.site.start(['sync']);
    t.proxy.hook = async ({ write, method, path }) => {
      if (!write || seen++ < position) return undefined;
      if (seen > position + 1) return 'reset';
      why = `after a kill at ${method} ${path}`;
      await run.stop('SIGKILL');
      // The write still lands, as one that has left the machine would.
      return undefined;
    };
    expect((await run.exited).signal).toBe('SIGKILL');
    await t.expectRecovery(why);
  }
});

it('two syncs at once, at different commits, leave one commit whole', async () => {
  const t = await generations();
  // The first stalls at each of its writes in turn until the second has planned.
  const total = (await t.usualRequests()).filter(({ write }) => write).length;
  for (let position = 0; position < total; position += 2) {
    const [a, b] = [t.next(), t.next()];
    let [seen, second] = [0, undefined];
    t.proxy.hook = async ({ write }) => {
      if (!write || seen++ !== position) return;
      await new Promise((resolve) => {
        const onProgress = ({ phase }) => phase === 'waiting' && resolve();
        second = t.sync({ ref: b.revision, onProgress }).finally(resolve);
      });
    };
    const outcomes = [await t.sync({ ref: a.revision }), await second];
    expect(outcomes.flatMap(({ errors }) => errors)).toEqual([]);
    const { n } = (await t.get('ConfigMap', 'moving')).data;
    expect([a.n, b.n]).toContain(n);
    await t.expectAt(n, `when the second began at write ${position} of the first`);
  }
  await t.expectRecovery('after the races');
});
