import type { V1APIResource } from '@kubernetes/client-node';
import { UsageError } from '../model/problem.js';
import { apiVersionOf } from '../model/resource.js';
import { didYouMean } from '../model/suggest.js';
import type { ApiType, Discovery } from './types.js';

/** One version of one group. */
export interface Served {
  group: string;
  version: string;
  /** Its server does not answer, so its resources are the last known or none. */
  stale: boolean;
  resources: Pick<V1APIResource, 'kind' | 'name' | 'singularName' | 'shortNames' | 'namespaced'>[];
}

/** `served` is in the server's order of preference, which settles every tie. */
export function indexTypes(served: Served[]): Discovery {
  const entries = served.flatMap(({ group, version, resources }) =>
    resources
      .filter(({ kind }) => kind)
      .map(({ kind, name, singularName, shortNames = [], namespaced }) => ({
        type: { group, version, kind, plural: name, namespaced },
        names: [name, singularName, kind.toLowerCase()].filter(Boolean),
        shortNames,
      })),
  );
  const types = entries.map(({ type }) => type);
  const indexBy = (key: (type: ApiType) => string): Map<string, ApiType> =>
    new Map(types.toReversed().map((type) => [`${key(type)} ${type.kind}`, type]));
  const [byVersion, byGroup] = [indexBy(apiVersionOf), indexBy(({ group }) => group)];
  const stale = new Set(served.filter((version) => version.stale).map(({ group }) => group));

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
    find: (apiVersion, kind) => byVersion.get(`${apiVersion} ${kind}`),
    preferred: (group, kind) => byGroup.get(`${group} ${kind}`),
    unavailable: (group) => stale.has(group),
    lookup,
  };
}
