import { setTimeout as sleep } from 'node:timers/promises';

/** Asks until `probe` neither throws nor gives false, null or undefined, and returns what it gave. */
export async function eventually<T>(probe: () => T | Promise<T>, { timeoutMs = 90_000, intervalMs = 100 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let failure = new Error(`still not so after ${timeoutMs} ms: ${probe}`);
    try {
      const value = await probe();
      if (value !== false && value !== null && value !== undefined) return value;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > deadline) throw failure;
    await sleep(intervalMs);
  }
}

/** Like `eventually`, for a probe made of `expect` calls: it is done when nothing throws. */
export async function eventuallyPasses(assertions: () => unknown, options = {}) {
  await eventually(async () => {
    await assertions();
    return true;
  }, options);
}
