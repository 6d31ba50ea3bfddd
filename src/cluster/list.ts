import { type JsonObject, listAt, stringAt } from '../model/json.js';
import type { Resource } from '../model/resource.js';
import { queryPath } from './paths.js';
import { type ApiType, hasStatus, type Page, type Query, type Reader } from './types.js';

export type Read = (path: string, accept?: string) => Promise<JsonObject>;

const MAX_RESTARTS = 3;

/** An aggregated API may not know how to send metadata alone; whole objects then do as well. */
export function acceptMetadata(kind: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

/**
 * When the continue token expires, the list restarts and skips the items already yielded. Every page carries the
 * first page's resourceVersion, so a watch from there misses nothing.
 */
export async function* listPages(
  read: Read,
  type: ApiType,
  query: Query,
  { limit, accept }: { limit: number; accept?: string },
): AsyncIterable<Page<Resource>> {
  const given = new Set<string>();
  const isNew = ({ metadata }: Resource): boolean => {
    const key = `${metadata.namespace}/${metadata.name}`;
    return !given.has(key) && Boolean(given.add(key));
  };
  let resourceVersion: string | undefined;
  let next: string | undefined;
  for (let restarts = 0; ; ) {
    let list: JsonObject;
    try {
      list = await read(queryPath(type, query, { limit, continue: next }), accept);
    } catch (error) {
      if (!next || !hasStatus(error, 410) || ++restarts > MAX_RESTARTS) throw error;
      next = undefined;
      continue;
    }
    resourceVersion ??= stringAt(list, 'metadata', 'resourceVersion') ?? '';
    next = stringAt(list, 'metadata', 'continue');
    yield { items: (listAt(list, 'items') as Resource[]).filter(isNew), resourceVersion };
    if (!next) return;
  }
}

export async function listAll(reader: Reader, type: ApiType, query?: Query): Promise<Resource[]> {
  const objects: Resource[] = [];
  for await (const { items } of reader.list(type, query)) objects.push(...items);
  return objects;
}
