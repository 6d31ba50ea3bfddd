// The clusters that Argo CD would know, and which of them are in config.toml.
import { TrueupError } from '../../model/problem.js';
import type { Resource, StringMap } from '../../model/resource.js';
import type { Input, UnitScope } from '../units/types.js';

export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';
const IN_CLUSTER = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };

export interface Cluster {
  name: string;
  server: string;
  project?: string;
  /** Absent for a cluster that has no Secret, and no labels or annotations in config.toml. */
  metadata?: { labels: StringMap; annotations: StringMap };
  /** Its key in `[clusters]`, if it has one. */
  key?: string;
}

export interface Destination extends Cluster {
  key: string;
  /** Every name and address that leads to it. Argo CD has one of each, and a project's rule may use any of these. */
  names: string[];
  servers: string[];
}

export function isLocal(server = ''): boolean {
  return /^https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?$/.test(server);
}

function aliasOwner(scope: UnitScope, { name, server }: Partial<Cluster>): string | undefined {
  const isMeant = (alias: string): boolean => alias === name || alias.replace(/\/$/, '') === server?.replace(/\/$/, '');
  const aliased = [...scope.context.settings.clusters.values()].filter(({ aliases }) => aliases?.some(isMeant));
  if (aliased.length > 1) {
    const message = `${aliased.map((each) => `[clusters.${each.name}]`).join(' and ')} in config.toml each have an alias for ${name || server}`;
    throw new TrueupError('unknown-cluster', message);
  }
  return aliased[0]?.name;
}

async function keyFor(scope: UnitScope, { name, server }: Partial<Cluster>): Promise<string | undefined> {
  if (isLocal(server) || (!server && name === IN_CLUSTER.name)) return scope.cluster;
  return aliasOwner(scope, { name, server }) ?? scope.clusterFor({ name, server });
}

/** In one of Argo CD's namespaces. */
export function secretsOfType(scope: UnitScope, namespaces: string[], ...types: string[]): Promise<Input[]> {
  const isWanted = ({ labels, namespace = '' }: Resource['metadata']): boolean =>
    types.includes(labels?.[SECRET_TYPE] ?? '') && namespaces.includes(namespace);
  return scope.rendered('Secret', isWanted);
}

/** Those that the Secrets describe, and then the rest of `[clusters]`. Labels in config.toml win over a Secret's. */
export async function clustersOf(scope: UnitScope, secrets: Input[]): Promise<Cluster[]> {
  const { settings, serverOf } = scope.context;
  const described = await Promise.all(
    secrets.map(async ({ data: { name = '', server = '', project }, resource: { metadata } }): Promise<Cluster> => {
      const { labels = {}, annotations = {} } = metadata;
      return { name, server, project, metadata: { labels, annotations }, key: await keyFor(scope, { name, server }) };
    }),
  );
  const others = [...settings.clusters.keys()].filter((key) => !described.some((cluster) => cluster.key === key));
  const configured = await Promise.all(
    others.map(async (key): Promise<Cluster> => {
      if (key === scope.cluster) return { ...IN_CLUSTER, key };
      // With no kubeconfig at hand, as in CI, the address must still lead back to the cluster.
      return { name: key, server: (await serverOf(key))?.replace(/\/$/, '') ?? `https://${key}.invalid`, key };
    }),
  );
  return [...described, ...configured].map((cluster) => {
    const { labels, annotations } = settings.clusters.get(cluster.key ?? '') ?? {};
    if (!labels && !annotations) return cluster;
    const metadata = {
      labels: { [SECRET_TYPE]: 'cluster', ...cluster.metadata?.labels, ...labels },
      annotations: { ...cluster.metadata?.annotations, ...annotations },
    };
    return { ...cluster, metadata };
  });
}

/** Undefined when config.toml does not have it. */
export async function destinationOf(
  scope: UnitScope,
  namespaces: string[],
  { name, server }: Partial<Cluster>,
): Promise<Destination | undefined> {
  const clusters = await clustersOf(scope, await secretsOfType(scope, namespaces, 'cluster'));
  const matching = clusters.filter((cluster) => (server ? cluster.server === server : cluster.name === name));
  const aliased = aliasOwner(scope, { name, server });
  const rival = aliased && matching.find(({ key }) => key && key !== aliased);
  if (rival) {
    const message = `${name || server} means [clusters.${rival.key}], and is also among the aliases of [clusters.${aliased}] in config.toml`;
    throw new TrueupError('unknown-cluster', message);
  }
  const [named] = matching;
  const key = named?.key ?? (await keyFor(scope, { name, server }));
  const cluster = named ?? clusters.find((each) => each.key === key);
  if (!cluster || !key) return undefined;
  const written = { name: name || cluster.name, server: server || cluster.server };
  const same = [
    written,
    ...clusters.filter((each) => each.key === key),
    ...(key === scope.cluster ? [IN_CLUSTER] : []),
  ];
  const aliases = scope.context.settings.clusters.get(key)?.aliases ?? [];
  const addresses = [...same.map((each) => each.server), ...aliases.filter((alias) => alias.includes('://'))];
  const names = [...same.map((each) => each.name), ...aliases];
  const servers = addresses.flatMap((address) => [address, address.replace(/\/$/, '')]);
  return { ...cluster, ...written, key, names: [...new Set(names)], servers: [...new Set(servers)] };
}
