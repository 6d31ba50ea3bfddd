import { digest } from '../../manifest/json.js';
import type { Dependency, Desired, Rendering } from '../../model/app.js';
import { CLUSTER_SCOPED } from '../../model/cluster-scoped.js';
import { equal, type Json } from '../../model/json.js';
import { mergePins } from '../../model/pin.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, groupKind, identityOf, keyOf } from '../../model/resource.js';
import { joinInside } from '../../render/files.js';
import { withNamespace } from '../../render/namespace.js';
import { merged } from '../../render/rendering.js';
import { fieldError, readFields } from '../units/fields.js';
import type { Definition, ListedUnit, ResolvedUnit, UnitGraph, UnitScope } from '../units/types.js';
import { type Destination, destinationOf } from './clusters.js';
import { Project } from './project.js';
import { type Application, applicationSchema, outerSchema } from './schema.js';
import type { SettingsInUse } from './settings-reader.js';
import { type ApplicationContext, type PlacedSource, resolveSources } from './source/index.js';
import { isKept, type SyncPolicy, syncPolicyOf } from './sync-policy.js';
import { type ArgoUnit, argoNamespacesFor, parentOf, qualifiedName } from './unit.js';

interface Admitted {
  definition: Definition;
  spec: Application;
  sources: PlacedSource[];
  destination: Destination;
  project: Project;
  argocdCm: SettingsInUse;
}

async function sourcesOf(definition: Definition, { source, sources = [] }: Application): Promise<PlacedSource[]> {
  if (sources.length > 0) return sources.map((each, i) => ({ source: each, field: ['spec', 'sources', i] }));
  if (source) return [{ source, field: ['spec', 'source'] }];
  throw await fieldError(definition, ['spec', 'source'], 'is missing');
}

async function projectOf(
  definition: Definition,
  spec: Application,
  scope: UnitScope,
  namespaces: string[],
  { settings }: SettingsInUse,
): Promise<Project> {
  const name = spec.project || 'default';
  // An Application may itself render its project, or the Application that does.
  const find = async (wanted: string): Promise<Project> => {
    const found = (await Project.find(scope, namespaces, wanted)) ?? (scope.asksAgain() && Project.open(wanted));
    if (found) return found;
    const what = wanted === name ? name : `${name}, whose global project is ${wanted}`;
    const message = `names ${what}, and the tree has no such AppProject in ${namespaces.join(' or ')}. If a unit renders it, that unit or one above it fails`;
    throw await fieldError(definition, ['spec', 'project'], message, 'missing-input');
  };
  let project = await find(name);
  for (const global of settings.globalsOf(project.labels))
    if (global !== name) project = project.inheriting(await find(global));
  return project;
}

/** Checks the Application against config.toml's clusters and against its project. */
async function admit(definition: Definition, scope: UnitScope, namespaces: string[]): Promise<Admitted> {
  await readFields(definition, outerSchema);
  const spec = await readFields(definition, applicationSchema, ['spec']);
  const sources = await sourcesOf(definition, spec);
  const { name, server, namespace = '' } = spec.destination;
  if (!name === !server) throw await fieldError(definition, ['spec', 'destination'], 'must have either name or server');
  const destination = await destinationOf(scope, namespaces, { name, server });
  if (!destination) {
    const remedy = name
      ? `name. Add [clusters.${name}], with its context`
      : 'address. Add one under [clusters], with it in the kubeconfig or in aliases';
    const message = `is "${name || server}", and no cluster in config.toml has that ${remedy}`;
    throw await fieldError(definition, ['spec', 'destination', name ? 'name' : 'server'], message, 'unknown-cluster');
  }
  const argocdCm = await parentOf(scope).settingsReader.read(scope, namespaces);
  const project = await projectOf(definition, spec, scope, namespaces, argocdCm);
  const refusal = (...field: (string | number)[]): Promise<Error> =>
    fieldError(definition, field, `is not allowed by project ${project.name}`, 'not-allowed');
  if (!namespaces.includes(definition.namespace) && !project.allowsApplicationsIn(definition.namespace))
    throw await refusal('metadata', 'namespace');
  if (!project.allowsDestination(destination, namespace)) throw await refusal('spec', 'destination');
  const foreign = sources.find(({ source }) => !project.allowsSource(source.repoURL));
  if (foreign) throw await refusal(...foreign.field, 'repoURL');
  return { definition, spec, sources, destination, project, argocdCm };
}

/** Of two objects with one name, Argo CD applies the last. */
function withoutRepeats(rendering: Rendering, defaultNamespace: string): Rendering {
  const last = new Map<unknown, Desired>();
  const warnings = [...rendering.warnings];
  for (const desired of rendering.resources) {
    const id = identityOf(desired.resource);
    const namespace = CLUSTER_SCOPED.includes(groupKind(id)) ? '' : id.namespace || defaultNamespace;
    const key = id.name ? keyOf({ ...id, namespace }) : desired;
    const earlier = last.get(key);
    if (earlier && !equal(earlier.resource, desired.resource)) {
      const message = `${describe(id)} takes the place of the one in ${placeOf(earlier)}`;
      warnings.push({ code: 'duplicate', message, source: placeOf(desired) });
    }
    last.set(key, desired);
  }
  return { ...rendering, resources: [...last.values()], warnings };
}

/** Argo CD neither applies nor prunes what its settings exclude. */
function withoutExcluded(rendering: Rendering, { argocdCm: { settings }, destination }: Admitted): Rendering {
  const excluded = new Set(
    rendering.resources.filter(({ resource }) => settings.excludes(identityOf(resource), destination.server)),
  );
  const warnings = [...excluded].map((desired): Problem => {
    const message = `${describe(identityOf(desired.resource))} is left out, since Argo CD excludes its kind`;
    return { code: 'excluded', message, source: placeOf(desired) };
  });
  return {
    ...rendering,
    resources: rendering.resources.filter((desired) => !excluded.has(desired)),
    warnings: [...rendering.warnings, ...warnings],
    spare: (id) => (settings.excludes(id, destination.server) ? 'Argo CD excludes its kind' : undefined),
  };
}

async function resolve(
  app: ApplicationContext,
  admitted: Admitted,
  { createsNamespace, warnings }: SyncPolicy,
): Promise<ResolvedUnit> {
  const { definition, spec, destination, project, argocdCm } = admitted;
  const { scope, namespace: name } = app;
  const { parts, fetched } = await resolveSources(app, admitted.sources);
  const mayCreate = !!name && project.allowsKind({ group: '', kind: 'Namespace', namespace: '', name }, 'cluster');
  const createNamespace =
    createsNamespace && mayCreate
      ? { ...spec.syncPolicy?.managedNamespaceMetadata, name, source: definition.source }
      : undefined;
  const settings = [project.name, project.spec, destination.name, destination.server, name, createNamespace, warnings];
  const keyFrom = (keys: (string | undefined)[]): string | undefined =>
    keys.includes(undefined) ? undefined : digest([JSON.stringify(settings), argocdCm.settings.key, keys as Json]);
  const trees = fetched.flatMap(({ tree }) => tree ?? []);
  return {
    inputKey: keyFrom(parts.map(({ inputKey }) => inputKey)),
    pins: mergePins(
      fetched.map(({ pin }) => pin),
      ...parts.map(({ pins }) => pins),
    ),
    inputs: parts.flatMap(({ inputs }) => inputs ?? []),
    places: parts.flatMap(({ places }) => places ?? []),
    files: trees.some(({ commit }) => commit === scope.root.commit) ? scope.root : trees[0],
    objections: ({ resources }) =>
      argocdCm.objections({
        resources,
        server: destination.server,
        renderers: parts.flatMap(({ renderer }) => renderer ?? []),
        projectLabels: project.labels,
      }),
    async render() {
      const renderings = await Promise.all(parts.map((part) => part.render()));
      const joined = withoutRepeats(merged([...renderings, { warnings }]), name ?? 'default');
      const job = {
        input: null,
        pins: [],
        paths: [],
        run: async () => project.limit(withoutExcluded(joined, admitted), destination, name ?? 'default'),
      };
      return {
        ...(await withNamespace(job, { createNamespace, app: { name: scope.name } }).run()),
        inputKey: keyFrom(renderings.map(({ inputKey }, i) => inputKey ?? parts[i]?.inputKey)),
      };
    },
  };
}

/** Whether it renders the very folder that config.toml names, as an app of apps that manages itself does. */
async function rendersRoot({ sources }: Admitted, { context, settings }: UnitScope): Promise<boolean> {
  // It cannot stand in for the other paths.
  if (settings.morePaths?.length) return false;
  const fetcher = context.fetcher.for({ tenant: true, own: { source: settings.source } });
  for (const { source } of sources) {
    if (source.chart || source.path === undefined || joinInside('', source.path) !== settings.path) continue;
    const named = await fetcher.git({ url: source.repoURL }).catch(() => undefined);
    if (named?.tree.commit === (await context.tree(settings.source)).commit) return true;
  }
  return false;
}

function waveOf({ definition }: ListedUnit): number {
  return Number(definition?.resource.metadata.annotations?.['argocd.argoproj.io/sync-wave']) || 0;
}

/** Applications have no health in Argo CD, so their waves only put them in order. */
function earlierWave(graph: UnitGraph, self: ListedUnit): Dependency[] {
  const earlier = (self.parent ? graph.childrenOf(self.parent) : []).filter((other) => waveOf(other) < waveOf(self));
  const wave = Math.max(...earlier.map(waveOf));
  return earlier.flatMap((other) =>
    waveOf(other) === wave ? { name: other.name, cluster: other.cluster, needs: 'order' } : [],
  );
}

export async function openApplication(definition: Definition, scope: UnitScope): Promise<ArgoUnit> {
  const argoNamespaces = argoNamespacesFor(definition, scope);
  const admitted = await admit(definition, scope, argoNamespaces);
  const { spec, sources, destination, project, argocdCm } = admitted;
  const namespace = spec.destination.namespace || undefined;
  const serviceAccount = project.serviceAccountFor(destination, namespace ?? '', definition.namespace);
  if (serviceAccount === '')
    throw await fieldError(
      definition,
      ['spec', 'destination'],
      `has no service account in project ${project.name}`,
      'not-allowed',
    );
  const parent = parentOf(scope);
  const { rollout, settingsReader } = parent;
  const hasWindow = project.hasWindowFor(definition, destination, namespace ?? '');
  const sync = await syncPolicyOf(
    definition,
    spec,
    argocdCm.settings.ignore,
    hasWindow ? false : rollout?.includes(definition),
  );
  const message = `project ${project.name} has a sync window for it, so the daemon waits for approval. Move the window to [[daemon.windows]]`;
  const warnings: Problem[] = hasWindow ? [{ code: 'sync-window', message, source: placeOf(definition) }] : [];
  const name = qualifiedName(definition, scope.settings.namespace);
  const isUnlimited = !serviceAccount && !!project.spec.destinations?.some((each) => each.namespace === '*');
  return {
    argoNamespaces,
    settingsReader,
    namespace,
    cluster: destination.key,
    cascades: sync.cascades,
    path: sources.find(({ source }) => source.path)?.source.path ?? sources[0]?.source.chart ?? '',
    policy: { ...sync.policy, serviceAccount },
    kept: isKept(definition.resource),
    isUnlimited,
    // A tenant must not be able to empty the root.
    isRoot: (isUnlimited || parent.isUnlimited) && (await rendersRoot(admitted, scope)),
    after: (graph, self) => rollout?.before(graph, self) ?? earlierWave(graph, self),
    resolve(request, scope) {
      const asker = { scope, namespaces: argoNamespaces, project: project.name, file: placeOf(definition) };
      const app = { ...asker, definition, name, namespace, request };
      return resolve(app, admitted, { ...sync, warnings: [...sync.warnings, ...warnings] });
    },
  };
}
