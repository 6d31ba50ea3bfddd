import type { V1APIGroup, V1APIResource } from '@kubernetes/client-node';
import { at, type JsonObject, listAt, stringAt } from '../model/json.js';
import { TrueupError } from '../model/problem.js';
import type { Read } from './list.js';
import { versionPath } from './paths.js';
import { indexTypes, type Served } from './type-index.js';
import { ApiError, type Discovery } from './types.js';

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('')
  .concat('application/json');

/** Two requests; against a server without aggregated discovery, one more for each group version. */
export async function discover(read: Read): Promise<Discovery> {
  const roots = await Promise.all(
    ['/api', '/apis'].map(async (root) => servedUnder(await read(root, AGGREGATED), read)),
  );
  return indexTypes(roots.flat());
}

async function servedUnder(root: JsonObject, read: Read): Promise<Served[]> {
  switch (root.kind) {
    case 'APIGroupDiscoveryList':
      return aggregated(root);
    case 'APIVersions':
      return Promise.all(listAt(root, 'versions').map((version) => legacy('', String(version), read)));
    case 'APIGroupList': {
      const groups = listAt(root, 'groups') as unknown as V1APIGroup[];
      return Promise.all(groups.flatMap((group) => versionsOf(group).map((one) => legacy(group.name, one, read))));
    }
    default:
      throw new TrueupError('unreachable', 'the server lists no APIs; is it a Kubernetes API server?');
  }
}

function aggregated(root: JsonObject): Served[] {
  return listAt(root, 'items').flatMap((group) =>
    listAt(group, 'versions').map((version) => ({
      group: stringAt(group, 'metadata', 'name') ?? '',
      version: stringAt(version, 'version') ?? '',
      stale: at(version, 'freshness') === 'Stale',
      resources: listAt(version, 'resources').map((resource) => ({
        kind: stringAt(resource, 'responseKind', 'kind') ?? '',
        name: stringAt(resource, 'resource') ?? '',
        singularName: stringAt(resource, 'singularResource') ?? '',
        shortNames: listAt(resource, 'shortNames').map(String),
        namespaced: at(resource, 'scope') === 'Namespaced',
      })),
    })),
  );
}

function versionsOf({ preferredVersion, versions }: V1APIGroup): string[] {
  return [...new Set([...(preferredVersion ? [preferredVersion] : []), ...versions].map(({ version }) => version))];
}

async function legacy(group: string, version: string, read: Read): Promise<Served> {
  try {
    const resources = listAt(await read(versionPath({ group, version })), 'resources') as unknown as V1APIResource[];
    return { group, version, stale: false, resources: resources.filter(({ name }) => !name.includes('/')) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { group, version, stale: true, resources: [] };
  }
}

/** A fresh answer comes from requests that were sent after it was asked for. Callers that wait together share them. */
export function rememberDiscovery(
  load: () => Promise<Discovery>,
): (options?: { fresh?: boolean }) => Promise<Discovery> {
  let latest: Promise<Discovery> | undefined;
  let sent = false;
  return ({ fresh = false } = {}) => {
    if (latest && !(fresh && sent)) return latest;
    sent = false;
    const next: Promise<Discovery> = Promise.allSettled([latest])
      .then(() => {
        sent = true;
        return load();
      })
      .catch((error: unknown) => {
        if (latest === next) latest = undefined;
        throw error;
      });
    latest = next;
    return next;
  };
}
