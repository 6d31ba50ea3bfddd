// Above the client's own bound, so that its queue never runs dry.
const WORKERS = 64;

/**
 * Maps in order with a few calls under way at once, so that 20,000 objects do not mean 20,000 queued requests.
 * After a failure nothing new starts, and it rejects only once the rest has ended.
 */
export async function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const failures: unknown[] = [];
  const queue = items.entries();
  async function worker(): Promise<void> {
    for (const [index, item] of queue) {
      if (failures.length > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        failures.push(error);
      }
    }
  }
  await Promise.all(Array.from({ length: Math.min(WORKERS, items.length) }, worker));
  if (failures.length > 0) throw failures[0];
  return results;
}
