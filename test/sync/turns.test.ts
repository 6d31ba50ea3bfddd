import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Traffic } from '../../src/cluster/traffic.js';
import { AppTurns, Turns } from '../../src/sync/turns.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'setImmediate', 'performance'] }));
afterEach(() => void vi.useRealTimers());

const pass = (ms = 1) => vi.advanceTimersByTimeAsync(ms);

function setUp(limits = {}) {
  const traffic = new Traffic();
  const turns = new Turns(traffic, { apps: 9, appsEach: 9, clusters: 2, mostClusters: 4, heldApps: 100, ...limits });
  const admitted = new Map();
  function ask(clusters: string, apps: number, priority = false) {
    for (const name of clusters) turns.admit(name, apps, priority).then((leave) => admitted.set(name, leave));
    return pass(20);
  }
  return { traffic, turns, admitted, ask, order: () => [...admitted.keys()].join('') };
}

test.each([
  [1000, 'ab'],
  [40, 'abc'],
  [1, 'abcd'],
])('of clusters with %i apps each, %s start together, and the next when one ends', async (apps, first) => {
  const { ask, order, admitted } = setUp();
  await ask('abcdef', apps);
  expect(order()).toBe(first);
  admitted.get('a')();
  await pass(20);
  expect(order()).toBe('abcdef'.slice(0, first.length + 1));
});

test('a repair starts at once beside a sweep that fills every place', async () => {
  const { ask, order } = setUp();
  await ask('abcd', 1000);
  await ask('r', 1, true);
  expect(order()).toBe('abr');
});

test('a cluster keeps its place while it works, and loses it when it only waits or does not answer', async () => {
  const { ask, order, turns, traffic } = setUp({ clusters: 1 });
  await ask('abc', 1000);
  const end = await turns.take('a', 'apply');
  await pass(5000);
  expect(order()).toBe('a');
  end();
  await pass(1300);
  expect(order()).toBe('ab');
  await turns.take('b', 'plan');
  traffic.sent('b');
  await pass(1300);
  expect(order()).toBe('abc');
});

test('a repair goes first, then applies, renderings and plans, and an app that waits gives its turn up', async () => {
  const { turns } = setUp({ apps: 1 });
  const order = [];
  const waiter = new AppTurns(turns, 'a');
  waiter.during('apply', () => new Promise(() => {}));
  const all = [['render'], ['plan'], ['apply'], ['render', true]].map(([stage, priority]) =>
    new AppTurns(turns, 'a', priority).during(stage, async () => order.push(priority ? 'repair' : stage)),
  );
  await pass();
  expect(order).toEqual(['repair']);
  waiter.end();
  await Promise.all(all);
  expect(order).toEqual(['repair', 'apply', 'render', 'plan']);
});
