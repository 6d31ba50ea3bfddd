import { listAll } from '../cluster/list.js';
import { type ApiType, hasStatus } from '../cluster/types.js';
import type { AppDefinition } from '../model/app.js';
import type { LiveObjects, LiveQuery } from '../model/live.js';
import { groupBy } from '../model/memo.js';
import type { Metadata } from '../model/resource.js';
import type { KnownList, ScopedClient } from './connection.js';
import type { Session } from './session.js';

const LIST_KEPT_MS = 3_600_000;

async function listMetadata({ client }: ScopedClient, type: ApiType, namespace: string): Promise<Metadata[]> {
  const all: Metadata[] = [];
  for await (const { items } of client.listMetadata(type, { namespace }))
    all.push(...items.map(({ managedFields, ...metadata }) => metadata));
  return all;
}

/** An empty namespace is the whole cluster. */
function knownList(scoped: ScopedClient, type: ApiType, namespace: string): KnownList['byNamespace'] {
  const key = `${type.kind}.${type.group} ${namespace}`;
  const known = scoped.lists.get(key);
  if (known && performance.now() < known.until) return known.byNamespace;
  const byNamespace = listMetadata(scoped, type, namespace).then(
    (all) => groupBy(all, (metadata) => metadata.namespace ?? ''),
    (error: unknown) => {
      if (hasStatus(error, 403) && type.namespaced && !namespace) return undefined;
      scoped.lists.delete(key);
      throw error;
    },
  );
  scoped.lists.set(key, { byNamespace, until: performance.now() + LIST_KEPT_MS });
  return byNamespace;
}

export function liveObjectsFor(app: AppDefinition, session: Session): LiveObjects {
  async function locate({ cluster = app.cluster, apiVersion, kind }: LiveQuery): Promise<[ScopedClient, ApiType?]> {
    const scoped = await (await session.connection(cluster)).scopedClient(cluster === app.cluster ? app.policy : {});
    return [scoped, (await scoped.client.discover()).find(apiVersion, kind)];
  }
  return {
    async get(query, name) {
      const [{ client }, type] = await locate(query);
      return type && client.get({ type, namespace: query.namespace ?? '', name });
    },
    async list(query, fieldSelector) {
      const [{ client }, type] = await locate(query);
      return type ? listAll(client, type, { namespace: query.namespace, fieldSelector }) : [];
    },
    async find({ namespace = '', ...query }, matches) {
      const [scoped, type] = await locate(query);
      const known = type && ((await knownList(scoped, type, '')) ?? (await knownList(scoped, type, namespace)));
      if (!type || !known?.get(namespace)?.some(matches)) return [];
      const current = await listMetadata(scoped, type, namespace);
      known.set(namespace, current);
      return current.filter(matches);
    },
  };
}
