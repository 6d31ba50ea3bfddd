import { listAll } from '../cluster/list.js';
import { isAddressable } from '../cluster/paths.js';
import { type ApiType, hasStatus } from '../cluster/types.js';
import type { AppDefinition } from '../model/app.js';
import type { ClusterReader, LiveQuery } from '../model/cluster-reader.js';
import { groupBy } from '../model/memo.js';
import { TrueupError } from '../model/problem.js';
import { identityOf, type Metadata, type Resource } from '../model/resource.js';
import { isAllowed, isStateObject } from '../reconcile/index.js';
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

/** With `confined` it keeps to the app's cluster and `allow_namespaces`. */
export function openClusterReader(
  app: Pick<AppDefinition, 'cluster' | 'policy'>,
  session: Session,
  { confined }: { confined: boolean },
): ClusterReader {
  /** There is no type where the query can match nothing. */
  async function locate(query: LiveQuery): Promise<[ScopedClient, ApiType?]> {
    const { cluster = app.cluster, apiVersion, kind, namespace = '' } = query;
    if (confined && cluster !== app.cluster) throw new TrueupError('not-allowed', 'that is on another cluster');
    if (confined && !isAllowed(app.policy, { group: '', kind, namespace, name: '' })) {
      const allowed = app.policy.allowNamespaces?.join(', ');
      throw new TrueupError('not-allowed', `that is outside allow_namespaces (${allowed})`);
    }
    const scoped = await (await session.connection(cluster)).scopedClient(cluster === app.cluster ? app.policy : {});
    const type = (await scoped.client.discover()).find(apiVersion, kind);
    return [scoped, type?.namespaced && !isAddressable(namespace) ? undefined : type];
  }

  async function withoutState({ cluster = app.cluster }: LiveQuery, objects: Resource[]): Promise<Resource[]> {
    const { location } = await session.connection(cluster);
    return objects.filter((object) => !isStateObject(location, identityOf(object)));
  }

  return {
    async get(query) {
      const [{ client }, type] = await locate(query);
      const object = type && (await client.get({ type, namespace: query.namespace ?? '', name: query.name }));
      return object && (await withoutState(query, [object]))[0];
    },
    async list(query, selectors) {
      const [{ client }, type] = await locate(query);
      return type ? withoutState(query, await listAll(client, type, { namespace: query.namespace, ...selectors })) : [];
    },
    async find(query, matches) {
      const { namespace = '' } = query;
      const [scoped, type] = await locate(query);
      const known = type && ((await knownList(scoped, type, '')) ?? (await knownList(scoped, type, namespace)));
      if (!type || !known?.get(namespace)?.some(matches)) return [];
      const current = await listMetadata(scoped, type, namespace);
      known.set(namespace, current);
      return current.filter(matches);
    },
  };
}
