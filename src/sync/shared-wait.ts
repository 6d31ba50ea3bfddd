import type { AwaitedHealth } from './stages/health.js';

interface Waiter {
  signal: AbortSignal;
  onProgress(progress: { detail?: string }): void;
}

/** One wait for an app's health, shared by the apps that depend on it. It stops when the last of them has given up. */
export class SharedHealthWait {
  private readonly waiters = new Set<Waiter>();
  private readonly stop = new AbortController();
  private readonly verdict: Promise<AwaitedHealth>;
  private lastProgress?: { detail?: string };

  constructor(wait: (waiter: Waiter) => Promise<AwaitedHealth>) {
    const onProgress: Waiter['onProgress'] = (progress) => {
      this.lastProgress = progress;
      for (const waiter of this.waiters) waiter.onProgress(progress);
    };
    this.verdict = wait({ signal: this.stop.signal, onProgress }).finally(() => this.stop.abort());
  }

  get isOver(): boolean {
    return this.stop.signal.aborted;
  }

  async join(waiter: Waiter): Promise<AwaitedHealth> {
    this.waiters.add(waiter);
    if (this.lastProgress) waiter.onProgress(this.lastProgress);
    const givenUp = new Promise<AwaitedHealth>((resolve) => {
      if (waiter.signal.aborted) resolve({ health: 'unknown' });
      waiter.signal.addEventListener('abort', () => resolve({ health: 'unknown' }), { once: true });
    });
    try {
      return await Promise.race([this.verdict, givenUp]);
    } finally {
      this.waiters.delete(waiter);
      if (this.waiters.size === 0) this.stop.abort();
    }
  }
}
