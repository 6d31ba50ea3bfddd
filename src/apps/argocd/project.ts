// An AppProject limits its Applications' repositories, destinations and kinds.
import type { Desired, Rendering } from '../../model/app.js';
import { CLUSTER_SCOPED } from '../../model/cluster-scoped.js';
import { listAt } from '../../model/json.js';
import { placeOf } from '../../model/problem.js';
import { describe, groupKind, type Identity, identityOf, type Resource, type StringMap } from '../../model/resource.js';
import { readFields } from '../units/fields.js';
import type { Definition, UnitScope } from '../units/types.js';
import type { Destination } from './clusters.js';
import { globMatches } from './glob.js';
import { outerSchema, type ProjectSpec, projectSchema } from './schema.js';

/** What Argo CD makes when it starts. */
const DEFAULT_PROJECT: ProjectSpec = {
  sourceRepos: ['*'],
  destinations: [{ server: '*', namespace: '*' }],
  clusterResourceWhitelist: [{ group: '*', kind: '*' }],
};

const INHERITED = [
  ...([
    'clusterResourceWhitelist',
    'clusterResourceBlacklist',
    'namespaceResourceWhitelist',
    'namespaceResourceBlacklist',
  ] as const),
  ...(['sourceRepos', 'destinations', 'destinationServiceAccounts', 'syncWindows'] as const),
];

const NAMESPACED_GROUPS = ['', 'apps', 'batch', 'autoscaling', 'policy', 'rbac.authorization.k8s.io', 'argoproj.io'];

function matches(pattern: string | undefined, text: string): boolean {
  return pattern?.startsWith('!') ? !globMatches(pattern.slice(1), text) : globMatches(pattern ?? '', text);
}

export function normalUrl(url: string): string {
  const lower = url.trim().toLowerCase();
  const isScp = /^[^/:]+@[^/:]+:/.test(lower);
  return (isScp ? lower.replace(':', '/') : lower).replace(/^ssh:\/\//, '').replace(/\.git$/, '');
}

export class Project {
  constructor(
    readonly name: string,
    readonly spec: ProjectSpec,
    readonly labels: StringMap = {},
  ) {}

  /** Undefined when the tree has no such project in any of Argo CD's namespaces. */
  static async find(scope: UnitScope, namespaces: string[], name: string): Promise<Project | undefined> {
    const found = namespaces.flatMap((namespace) => scope.find({ kind: 'AppProject', namespace, name }) ?? []);
    const definition = found.at(-1);
    if (!definition) return name === 'default' ? Project.open(name) : undefined;
    await readFields(definition, outerSchema);
    return new Project(
      name,
      await readFields(definition, projectSchema, ['spec']),
      definition.resource.metadata.labels,
    );
  }

  /** With the lists of a global project added to its own. */
  inheriting({ spec }: Project): Project {
    const lists = INHERITED.flatMap((key) =>
      spec[key]?.length ? [[key, [...(this.spec[key] ?? []), ...spec[key]]]] : [],
    );
    return new Project(this.name, { ...this.spec, ...Object.fromEntries(lists) }, this.labels);
  }

  static open(name: string): Project {
    return new Project(name, DEFAULT_PROJECT);
  }

  allowsSource(url: string): boolean {
    const fits = (pattern: string): boolean =>
      pattern === '*' || globMatches(normalUrl(pattern), normalUrl(url), { bySteps: true });
    const patterns = this.spec.sourceRepos ?? [];
    if (patterns.some((pattern) => pattern.startsWith('!') && fits(pattern.slice(1)))) return false;
    return patterns.some((pattern) => pattern.startsWith('!') || fits(pattern));
  }

  allowsApplicationsIn(namespace: string): boolean {
    return !!this.spec.sourceNamespaces?.some((pattern) => globMatches(pattern, namespace));
  }

  /** A denial holds under every name and address of the cluster. */
  allowsDestination(cluster: Destination, namespace: string): boolean {
    const { name, server, names, servers, project } = cluster;
    if (this.spec.permitOnlyProjectScopedClusters && project !== this.name) return false;
    const isDenied = names.some((each) => servers.some((other) => this.verdictOn(each, other, namespace) === false));
    return !isDenied && !!this.verdictOn(name, server, namespace);
  }

  /** Undefined when no entry allows or denies it. */
  private verdictOn(name: string, server: string, namespace: string): boolean | undefined {
    let allowed: true | undefined;
    for (const item of this.spec.destinations ?? []) {
      const [byName, byServer] = [matches(item.name, name), matches(item.server, server)];
      const inNamespace = matches(item.namespace, namespace);
      if ((byName || byServer) && inNamespace) allowed = true;
      else if (!byName && item.name?.startsWith('!')) return false;
      else if (inNamespace ? item.server?.startsWith('!') : byServer && item.namespace?.startsWith('!')) return false;
    }
    return allowed;
  }

  allowsKind(id: Identity, scope: 'cluster' | 'namespace'): boolean {
    const lists = (list: ProjectSpec['clusterResourceWhitelist']): boolean | undefined =>
      list?.some(
        ({ group = '', kind = '', name }) =>
          globMatches(group, id.group) && globMatches(kind, id.kind) && (!name || globMatches(name, id.name)),
      );
    const allowed = lists(this.spec[`${scope}ResourceWhitelist`]) ?? scope === 'namespace';
    return allowed && !lists(this.spec[`${scope}ResourceBlacklist`]);
  }

  /** `namespace/name`. Empty if the project lists accounts, and none for this destination. */
  serviceAccountFor(cluster: Destination, namespace: string, fallback: string): string | undefined {
    const accounts = this.spec.destinationServiceAccounts ?? [];
    if (accounts.length === 0) return undefined;
    const account = accounts.find(
      (item) =>
        cluster.servers.some((server) => globMatches(item.server ?? '', server)) &&
        globMatches(item.namespace ?? '', namespace),
    )?.defaultServiceAccount;
    if (!account) return '';
    return account.includes(':') ? account.replace(':', '/') : `${namespace || fallback}/${account}`;
  }

  hasWindowFor(application: Definition, cluster: Destination, namespace: string): boolean {
    const names = {
      applications: [application.name],
      namespaces: [namespace],
      clusters: [...cluster.names, ...cluster.servers],
    };
    return (this.spec.syncWindows ?? []).some((window) =>
      Object.entries(names).some(([key, own]) =>
        listAt(window as Resource, key).some((pattern) => own.some((name) => globMatches(String(pattern), name))),
      ),
    );
  }

  /** Only a server knows the scope of a custom kind, so such an object is marked for the planner to refuse. */
  limit<R extends Rendering>(rendering: R, cluster: Destination, defaultNamespace: string): R {
    const errors = [...rendering.errors];
    const resources = rendering.resources.map((desired): Desired => {
      const id = identityOf(desired.resource);
      const namespace = id.namespace || defaultNamespace;
      const refusal = (what: string): string => `project ${this.name} does not allow ${what}`;
      const ifCluster = this.allowsKind(id, 'cluster')
        ? undefined
        : refusal(`the cluster-scoped kind ${groupKind(id)}`);
      const ifNamespaced =
        (this.allowsKind(id, 'namespace') ? undefined : refusal(`the kind ${groupKind(id)}`)) ??
        (this.allowsDestination(cluster, namespace) ? undefined : refusal(`the namespace ${namespace}`));
      const isClusterScoped = CLUSTER_SCOPED.includes(groupKind(id));
      const isNamespaced = NAMESPACED_GROUPS.includes(id.group) && !id.kind.startsWith('Cluster');
      const certain = isClusterScoped ? ifCluster : (isNamespaced || ifCluster) && ifNamespaced;
      if (certain)
        errors.push({ code: 'not-allowed', message: `${describe(id)}: ${certain}`, source: placeOf(desired) });
      return ifCluster || ifNamespaced
        ? { ...desired, mustBeNamespaced: ifCluster, mustBeClusterScoped: ifNamespaced }
        : desired;
    });
    return { ...rendering, resources, errors };
  }
}
