import type { HealthVerdict } from '../reconcile/index.js';

type Verdict = HealthVerdict & { waited?: boolean };

interface Watcher {
  signal: AbortSignal;
  onProgress(state: { detail?: string }): void;
}

export type Wait = (watcher: Watcher) => Promise<Verdict>;

/** One wait for an app's health, for all who depend on it. It ends early when the last of them has given up. */
export class Vigil {
  private readonly watchers = new Set<Watcher>();
  private readonly stop = new AbortController();
  private readonly verdict: Promise<Verdict>;
  private state?: { detail?: string };

  constructor(wait: Wait) {
    const onProgress: Watcher['onProgress'] = (state) => {
      this.state = state;
      for (const watcher of this.watchers) watcher.onProgress(state);
    };
    this.verdict = wait({ signal: this.stop.signal, onProgress }).finally(() => this.stop.abort());
  }

  get isOver(): boolean {
    return this.stop.signal.aborted;
  }

  async join(watcher: Watcher): Promise<Verdict> {
    this.watchers.add(watcher);
    if (this.state) watcher.onProgress(this.state);
    const givenUp = new Promise<Verdict>((resolve) => {
      if (watcher.signal.aborted) resolve({ health: 'unknown' });
      watcher.signal.addEventListener('abort', () => resolve({ health: 'unknown' }), { once: true });
    });
    try {
      return await Promise.race([this.verdict, givenUp]);
    } finally {
      this.watchers.delete(watcher);
      if (this.watchers.size === 0) this.stop.abort();
    }
  }
}
