import { expect, test } from 'vitest';
import { Throttle } from '../../src/cluster/transport/throttle.js';

test('the bound halves once for a burst of refusals, never reaches zero, and recovers no further than it began', () => {
  const throttle = new Throttle(16);
  const sentAt = performance.now() - 1;
  for (let i = 0; i < 16; i++) throttle.pushedBack(sentAt);
  expect(throttle.bound).toBe(8);
  for (let i = 0; i < 10; i++) throttle.pushedBack(performance.now());
  expect(throttle.bound).toBe(1);
  for (let i = 0; i < 1000; i++) throttle.accepted();
  expect(throttle.bound).toBe(16);
});

test('work starts in the order of asking and within the bound as it moves, and a failure frees its place', async () => {
  const throttle = new Throttle(4);
  const started = [];
  const jobs = Array.from({ length: 8 }, (_, index) => {
    let fail;
    const work = () =>
      new Promise((_resolve, reject) => {
        started.push(index);
        fail = reject;
      });
    const result = throttle.run(work);
    return async () => {
      fail(new Error(`job ${index}`));
      await expect(result).rejects.toThrow(`job ${index}`);
    };
  });
  const startedSoFar = () => new Promise(setImmediate).then(() => started.join(''));
  expect(await startedSoFar()).toBe('0123');
  await jobs[1]();
  expect(await startedSoFar()).toBe('01234');

  throttle.pushedBack(performance.now());
  await jobs[0]();
  await jobs[2]();
  expect(await startedSoFar()).toBe('01234');
  await jobs[3]();
  expect(await startedSoFar()).toBe('012345');

  while (throttle.bound < 3) throttle.accepted();
  expect(await startedSoFar()).toBe('0123456');
});

test('slow replies lower the bound, though not to one, and a request with priority passes those that wait', async () => {
  const throttle = new Throttle(32);
  for (let i = 0; i < 10; i++) throttle.slowed(performance.now());
  expect(throttle.bound).toBe(4);
  const started = [];
  await Promise.all([...'abcdefP'].map((name) => throttle.run(async () => started.push(name), name === 'P')));
  expect(started.join('')).toBe('abcdPef');
});
