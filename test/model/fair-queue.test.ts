import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { FairQueue, STALL_CHECK_MS } from '../../src/model/fair-queue.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp(options) {
  const stalled = new Set();
  const queue = new FairQueue({ mostEach: 100, isStalled: (lane) => stalled.has(lane), ...options });
  const [started, ends] = [[], []];
  const settle = () => vi.advanceTimersByTimeAsync(0);
  /** One turn for each letter, which is its lane. */
  function ask(lanes: string, rank = 1) {
    for (const lane of lanes) queue.take(lane, rank).then((end) => started.push(lane) && ends.push(end));
    return settle();
  }
  async function finish(count: number) {
    for (let i = 0; i < count; i++) {
      ends.shift()();
      await settle();
    }
  }
  return { queue, stalled, ask, finish, ends, order: () => started.join('') };
}

test('lanes take turns, however much one of them has asked for, and a lower rank goes first', async () => {
  const { ask, finish, order, queue } = setUp({ most: 1 });
  await ask('aaaaabbc');
  await ask('z', 0);
  expect([order(), queue.isBusy('c')]).toEqual(['a', true]);
  await finish(9);
  expect([order(), queue.isBusy('a'), vi.getTimerCount()]).toEqual(['azabcabaa', false, 0]);
});

test('both bounds hold, the reserve is for rank 0 alone, and to end a turn twice frees one place', async () => {
  const { ask, order, ends } = setUp({ most: 3, mostEach: 2, reserve: 1 });
  await ask('aaabbb');
  expect(order()).toBe('aab');
  await ask('aa', 0);
  expect(order()).toBe('aaba');
  for (const end of [ends[2], ends[2]]) end();
  await ask('');
  expect(order()).toBe('aaba');
});

test('a lane that stalls with every place in its hands costs the others none', async () => {
  const { ask, order, stalled } = setUp({ most: 2, mostEach: 2 });
  await ask('dddaaa');
  expect(order()).toBe('dd');
  stalled.add('d');
  await vi.advanceTimersByTimeAsync(STALL_CHECK_MS);
  expect(order()).toBe('ddaa');
});

test('the other ranks make way for a moment after rank 0 has had a turn', async () => {
  const { ask, order } = setUp({ most: 5, mostWhenYielding: 2 });
  await ask('z', 0);
  await ask('aaaaaa');
  expect(order()).toBe('za');
  await vi.advanceTimersByTimeAsync(1000 + STALL_CHECK_MS);
  expect(order()).toBe('zaaaa');
});
