import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Each call gets a run that starts after it. Runs never overlap and start at least `gapMs` apart,
 * so a burst of calls costs two of them.
 */
export function coalesce<T>(task: () => Promise<T>, gapMs = 0): () => Promise<T> {
  let running: Promise<unknown> = Promise.resolve();
  let queued: Promise<T> | undefined;
  let startedAt = Number.NEGATIVE_INFINITY;
  return () => {
    if (queued) return queued;
    queued = running.then(async () => {
      const early = startedAt + gapMs - performance.now();
      if (early > 0) await sleep(early);
      queued = undefined;
      startedAt = performance.now();
      return task();
    });
    running = queued.then(
      () => {},
      () => {},
    );
    return queued;
  };
}
