import { type ApiType, hasStatus, type Query, type Reader } from './types.js';
import { Mirror, type MirrorOptions, type Versioned } from './watch-cache-mirror.js';

export interface WatchCache<T> {
  /** By `namespace/name`. The first call lists and starts a watch. It rejects as the list would. */
  read(type: ApiType, query: Query): Promise<ReadonlyMap<string, T>>;
  count(): { up: number; down: number };
  close(): void;
}

// A tenant is refused every cluster-wide list, in every pass. A refusal in a namespace is more likely to be mended.
const REFUSAL_MS = { cluster: 600_000, namespace: 10_000 };

/** One metadata watch for each type and query that is asked for. */
export function createWatchCache<T extends Versioned>(reader: Reader, options: MirrorOptions<T>): WatchCache<T> {
  const mirrors = new Map<string, Mirror<T>>();
  const refusals = new Map<string, { error: unknown; until: number }>();
  let closed = false;
  return {
    read(type, query) {
      if (closed) return Promise.reject(new Error('the watch cache is closed'));
      const { namespace, labelSelector, fieldSelector } = query;
      const key = [type.group, type.version, type.plural, namespace, labelSelector, fieldSelector].join('\n');
      const known = mirrors.get(key);
      if (known && !known.ended) return known.read();
      const refusal = refusals.get(key);
      if (refusal && performance.now() < refusal.until) return Promise.reject(refusal.error);
      refusals.delete(key);
      const mirror = new Mirror(reader, type, query, options);
      mirrors.set(key, mirror);
      const items = mirror.read();
      void mirror.run().then(() => mirrors.get(key) === mirror && mirrors.delete(key));
      return items.catch((error: unknown) => {
        const until = performance.now() + REFUSAL_MS[namespace ? 'namespace' : 'cluster'];
        if (hasStatus(error, 403, 405)) refusals.set(key, { error, until });
        throw error;
      });
    },
    count() {
      const up = [...mirrors.values()].filter((mirror) => mirror.current).length;
      return { up, down: mirrors.size - up };
    },
    close() {
      closed = true;
      for (const mirror of mirrors.values()) mirror.end();
    },
  };
}
