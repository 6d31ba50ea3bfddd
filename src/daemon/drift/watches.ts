import type { Client } from '../../cluster/types.js';
import { createWatchCache, type WatchCache } from '../../cluster/watch-cache.js';
import type { Movement } from '../../cluster/watch-cache-mirror.js';
import type { Logger } from '../../log/logger.js';
import { remember } from '../../model/memo.js';
import type { MetadataLister } from '../../reconcile/index.js';
import type { WatchCount } from '../metrics.js';
import { type Trace, trace } from './trace.js';

/** A session's watch caches: one for each cluster and identity. */
export class Watches {
  private readonly caches = new Map<string, WatchCache<Trace>[]>();
  private closed = false;

  constructor(
    private readonly onMove: (cluster: string, movement: Movement<Trace>) => void,
    private readonly log: Logger,
  ) {}

  readonly spotter = (cluster: string, client: Client): MetadataLister => {
    const onMove = (movement: Movement<Trace>): void => this.onMove(cluster, movement);
    const cache = createWatchCache(client, { keep: trace, onMove, log: this.log.child({ cluster }) });
    remember(this.caches, cluster, () => []).push(cache);
    if (this.closed) cache.close();
    return cache.read;
  };

  count(): WatchCount[] {
    return [...this.caches].map(([cluster, caches]) => {
      const total = (state: 'up' | 'down'): number => caches.reduce((sum, cache) => sum + cache.count()[state], 0);
      return { cluster, up: total('up'), down: total('down') };
    });
  }

  close(): void {
    this.closed = true;
    for (const cache of [...this.caches.values()].flat()) cache.close();
  }
}
