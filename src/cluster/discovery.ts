import { hash } from 'node:crypto';
import type { V1APIGroup, V1APIResource } from '@kubernetes/client-node';
import { at, type JsonObject, listAt, stringAt } from '../model/json.js';
import { groupBy } from '../model/memo.js';
import { TrueupError, UsageError } from '../model/problem.js';
import { apiVersionOf } from '../model/resource.js';
import { didYouMean } from '../model/suggest.js';
import type { Read } from './list.js';
import { versionPath } from './paths.js';
import { ApiError, type ApiType, type Discovery } from './types.js';

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('')
  .concat('application/json');

const STORAGE_VERBS = ['get', 'list', 'patch', 'delete'];

/** By a hash of what is served, so that clusters which serve the same kinds hold one copy between them. */
export type SharedDiscovery = Map<string, WeakRef<Discovery>>;

/** Two requests; against a server without aggregated discovery, one more for each group version. */
export async function discover(read: Read, shared: SharedDiscovery = new Map()): Promise<Discovery> {
  const roots = await Promise.all(
    ['/api', '/apis'].map(async (root) => servedUnder(await read(root, AGGREGATED), read)),
  );
  const key = hash('sha256', JSON.stringify(roots));
  const known = shared.get(key)?.deref();
  if (known) return known;
  for (const [other, discovery] of shared) if (!discovery.deref()) shared.delete(other);
  const discovery = indexTypes(roots.flat());
  shared.set(key, new WeakRef(discovery));
  return discovery;
}

async function servedUnder(root: JsonObject, read: Read): Promise<GroupVersion[]> {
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

function aggregated(root: JsonObject): GroupVersion[] {
  return listAt(root, 'items').flatMap((group) =>
    listAt(group, 'versions').map((version) => ({
      group: stringAt(group, 'metadata', 'name') ?? '',
      version: stringAt(version, 'version') ?? '',
      stale: at(version, 'freshness') === 'Stale',
      subresourceKinds: listAt(version, 'resources')
        .flatMap((resource) => listAt(resource, 'subresources'))
        .flatMap((subresource) => stringAt(subresource, 'responseKind', 'kind') ?? []),
      resources: listAt(version, 'resources').map((resource) => ({
        kind: stringAt(resource, 'responseKind', 'kind') ?? '',
        name: stringAt(resource, 'resource') ?? '',
        singularName: stringAt(resource, 'singularResource') ?? '',
        shortNames: listAt(resource, 'shortNames').map(String),
        namespaced: at(resource, 'scope') === 'Namespaced',
        verbs: listAt(resource, 'verbs').map(String),
      })),
    })),
  );
}

function versionsOf({ preferredVersion, versions }: V1APIGroup): string[] {
  return [...new Set([...(preferredVersion ? [preferredVersion] : []), ...versions].map(({ version }) => version))];
}

async function legacy(group: string, version: string, read: Read): Promise<GroupVersion> {
  try {
    const resources = listAt(await read(versionPath({ group, version })), 'resources') as unknown as V1APIResource[];
    const subresourceKinds = resources.filter(({ name }) => name.includes('/')).map(({ kind }) => kind);
    return {
      group,
      version,
      stale: false,
      subresourceKinds,
      resources: resources.filter(({ name }) => !name.includes('/')),
    };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { group, version, stale: true, subresourceKinds: [], resources: [] };
  }
}

/** Caches discovery. A `fresh` call never reuses requests sent before it; calls that wait together share one load. */
export function cacheDiscovery(load: () => Promise<Discovery>): (options?: { fresh?: boolean }) => Promise<Discovery> {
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

/** One version of one group. */
interface GroupVersion {
  group: string;
  version: string;
  /** Its server does not answer, so its resources are the last known or none. */
  stale: boolean;
  subresourceKinds: string[];
  resources: Pick<V1APIResource, 'kind' | 'name' | 'singularName' | 'shortNames' | 'namespaced' | 'verbs'>[];
}

/** Of several resources with one kind, the one that stores it. OpenShift's `processedtemplates` only answer a POST. */
function oneForEachKind(resources: GroupVersion['resources']): GroupVersion['resources'] {
  const rank = ({ verbs }: (typeof resources)[number]): number =>
    STORAGE_VERBS.filter((verb) => verbs?.includes(verb)).length;
  const byKind = groupBy(resources, ({ kind }) => kind);
  return [...byKind.values()].flatMap((group) => group.toSorted((a, b) => rank(b) - rank(a)).slice(0, 1));
}

/** `served` is in the server's order of preference, which settles every tie. */
function indexTypes(served: GroupVersion[]): Discovery {
  const entries = served.flatMap(({ group, version, resources }) =>
    oneForEachKind(resources)
      .filter(({ kind }) => kind)
      .map(({ kind, name, singularName, shortNames = [], namespaced, verbs }) => ({
        type: { group, version, kind, plural: name, namespaced },
        names: [name, singularName, kind.toLowerCase()].filter(Boolean),
        shortNames,
        verbs,
      })),
  );
  const types = entries.map(({ type }) => type);
  const indexBy = (key: (type: ApiType) => string): Map<string, ApiType> =>
    new Map(types.toReversed().map((type) => [`${key(type)} ${type.kind}`, type]));
  const [byVersion, byGroup] = [indexBy(apiVersionOf), indexBy(({ group }) => group)];
  const stale = new Set(served.filter((version) => version.stale).map(({ group }) => group));

  const apiVersions = served.flatMap((one) => {
    const kinds = new Set([...one.resources.map(({ kind }) => kind), ...one.subresourceKinds].filter(Boolean));
    return one.stale && kinds.size === 0
      ? []
      : [apiVersionOf(one), ...[...kinds].map((kind) => `${apiVersionOf(one)}/${kind}`)];
  });

  function lookup(spelling: string): ApiType {
    const [name = '', ...rest] = spelling.toLowerCase().split('.');
    const suffix = rest.join('.');
    const whole = entries.filter(({ type }) => ['', type.group, `${type.version}.${type.group}`].includes(suffix));
    // Like kubectl, we take `ingresses.networking` for `ingresses.networking.k8s.io`.
    const candidates = [...whole, ...entries.filter(({ type }) => type.group.startsWith(`${suffix}.`))];
    const found =
      candidates.find(({ names }) => names.includes(name)) ??
      candidates.find(({ shortNames }) => shortNames.includes(name));
    if (found) return found.type;
    const known = entries.flatMap(({ type, names, shortNames }) =>
      [...names, ...shortNames].map((one) => (suffix ? `${one}.${type.group}` : one)),
    );
    throw new UsageError('unknown-kind', `the cluster has no kind "${spelling}"${didYouMean(spelling, known)}`);
  }

  return {
    types,
    apiVersions,
    listable: entries.filter(({ verbs }) => verbs?.includes('list')).map(({ type }) => type),
    find: (apiVersion, kind) => byVersion.get(`${apiVersion} ${kind}`),
    preferred: (group, kind) => byGroup.get(`${group} ${kind}`),
    unavailable: (group) => stale.has(group),
    lookup,
  };
}
