import { type ApiType, hasStatus, type Page, type Reader } from '../cluster/types.js';
import type { AppDefinition } from '../model/app.js';
import type { LiveObjects, LiveQuery } from '../model/live.js';
import { groupBy, remember } from '../model/memo.js';
import type { Metadata } from '../model/resource.js';
import type { Session } from './session.js';

async function itemsIn<T>(pages: AsyncIterable<Page<T>>): Promise<T[]> {
  const all: T[] = [];
  for await (const { items } of pages) all.push(...items);
  return all;
}

/** By namespace. Undefined when the identity may not list the whole cluster. */
type SharedList = Promise<Map<string, Metadata[]> | undefined>;

/** Gives each app of one catalog its view of the clusters. */
export function openLiveObjects(session: Session): (app: AppDefinition) => LiveObjects {
  const shared = new Map<Reader, Map<string, SharedList>>();

  function sharedList(reader: Reader, type: ApiType): SharedList {
    const lists = remember(shared, reader, () => new Map<string, SharedList>());
    return remember(lists, type.kind, async () => {
      try {
        return groupBy(await itemsIn(reader.listMetadata(type)), ({ namespace = '' }) => namespace);
      } catch (error) {
        if (hasStatus(error, 403)) return undefined;
        lists.delete(type.kind);
        throw error;
      }
    });
  }

  return (app) => {
    async function locate({ cluster = app.cluster, apiVersion, kind }: LiveQuery): Promise<[Reader, ApiType?]> {
      const reader = await (cluster === app.cluster ? session.clientFor(app) : session.client(cluster));
      return [reader, (await reader.discover()).find(apiVersion, kind)];
    }
    return {
      async get(query, name) {
        const [reader, type] = await locate(query);
        return type && reader.get({ type, namespace: query.namespace ?? '', name });
      },
      async list(query, fieldSelector) {
        const [reader, type] = await locate(query);
        return type ? itemsIn(reader.list(type, { namespace: query.namespace, fieldSelector })) : [];
      },
      async metadata({ namespace = '', ...query }) {
        const [reader, type] = await locate(query);
        if (!type) return [];
        const all = await sharedList(reader, type);
        return all ? (all.get(namespace) ?? []) : itemsIn(reader.listMetadata(type, { namespace }));
      },
    };
  };
}
