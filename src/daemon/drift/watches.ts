import type { ObjectChange } from '../../cluster/informer.js';
import type { Client } from '../../cluster/types.js';
import { createWatchCache, type WatchCache } from '../../cluster/watch-cache.js';
import type { Logger } from '../../log/logger.js';
import { remember } from '../../model/memo.js';
import type { MetadataLister } from '../../reconcile/index.js';
import type { WatchCount } from '../metrics.js';
import { type WatchedMetadata, watchedMetadata } from './edits.js';

/** A session's watch caches: one for each cluster and identity. */
export class Watches {
  private readonly caches = new Map<string, WatchCache<WatchedMetadata>[]>();
  private closed = false;

  constructor(
    private readonly onChange: (cluster: string, event: ObjectChange<WatchedMetadata>) => void,
    private readonly onRewind: (cluster: string) => void,
    private readonly log: Logger,
  ) {}

  readonly listerFor = (cluster: string, client: Client): MetadataLister => {
    const onChange = (event: ObjectChange<WatchedMetadata>): void => this.onChange(cluster, event);
    const cache = createWatchCache(client, {
      keep: watchedMetadata,
      onChange,
      onRewind: () => this.onRewind(cluster),
      log: this.log.child({ cluster }),
    });
    remember(this.caches, cluster, () => []).push(cache);
    if (this.closed) cache.close();
    return cache.read;
  };

  relist(cluster: string): void {
    for (const cache of this.caches.get(cluster) ?? []) cache.relist();
  }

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
