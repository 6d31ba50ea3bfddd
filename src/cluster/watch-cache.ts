import { Informer, type InformerOptions, type Versioned } from './informer.js';
import { type ApiType, hasStatus, type Query, type Reader } from './types.js';

export interface WatchCache<T> {
  /** By `namespace/name`. The first call lists and starts a watch. It rejects as the list would. */
  read(type: ApiType, query: Query): Promise<ReadonlyMap<string, T>>;
  /** Has every watch start over from a list. */
  relist(): void;
  count(): { up: number; down: number };
  close(): void;
}

// How long a 403 or 405 is cached. A tenant will never be allowed a cluster-wide list; RBAC in a namespace may soon be fixed.
const REFUSAL_MS = { cluster: 600_000, namespace: 10_000 };

/** One metadata watch for each type and query that is asked for. */
export function createWatchCache<T extends Versioned>(reader: Reader, options: InformerOptions<T>): WatchCache<T> {
  const informers = new Map<string, Informer<T>>();
  const refusals = new Map<string, { error: unknown; until: number }>();
  let closed = false;
  return {
    read(type, query) {
      if (closed) return Promise.reject(new Error('the watch cache is closed'));
      const { namespace, labelSelector, fieldSelector } = query;
      const key = [type.group, type.version, type.plural, namespace, labelSelector, fieldSelector].join('\n');
      const known = informers.get(key);
      if (known && !known.ended) return known.read();
      const refusal = refusals.get(key);
      if (refusal && performance.now() < refusal.until) return Promise.reject(refusal.error);
      refusals.delete(key);
      const informer = new Informer(reader, type, query, options);
      informers.set(key, informer);
      const items = informer.read();
      void informer.run().then(() => informers.get(key) === informer && informers.delete(key));
      return items.catch((error: unknown) => {
        const until = performance.now() + REFUSAL_MS[namespace ? 'namespace' : 'cluster'];
        if (hasStatus(error, 403, 405)) refusals.set(key, { error, until });
        throw error;
      });
    },
    relist() {
      refusals.clear();
      for (const informer of informers.values()) informer.relist();
    },
    count() {
      const up = [...informers.values()].filter((informer) => informer.current).length;
      return { up, down: informers.size - up };
    },
    close() {
      closed = true;
      for (const informer of informers.values()) informer.end();
    },
  };
}
