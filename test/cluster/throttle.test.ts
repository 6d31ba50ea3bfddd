import { expect, test } from 'vitest';
import { Throttle } from '../../src/cluster/transport/throttle.js';

test('the bound halves once for a burst of refusals, never reaches zero, and recovers no further than it began', () => {
  const throttle = new Throttle(16);
  const sentAt = performance.now() - 1;
  for (let i = 0; i < 16; i++) throttle.pushedBack(sentAt);
  expect(throttle.run.concurrency).toBe(8);
  for (let i = 0; i < 10; i++) throttle.pushedBack(performance.now());
  expect(throttle.run.concurrency).toBe(1);
  for (let i = 0; i < 1000; i++) throttle.accepted();
  expect(throttle.run.concurrency).toBe(16);
});
