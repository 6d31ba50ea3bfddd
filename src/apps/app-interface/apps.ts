import { posix } from 'node:path';
import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { AppDefinition, AppSource, Resolved, ResolveRequest } from '../../model/app.js';
import { gitPin } from '../../model/pin.js';
import type { Policy } from '../../model/policy.js';
import { TrueupError } from '../../model/problem.js';
import type { SecretReader, SecretStore } from '../../secrets/store.js';
import type { ListingContext, OrphanedApp } from '../types.js';
import type { CrdDependencies } from './crd-order.js';
import { loginsOf, tokenFor } from './credentials.js';
import { attempt, Fault, ifValid } from './data/fault.js';
import type { Data } from './data/load.js';
import type { DesiredState, Integration } from './integration.js';
import { appName, namespaceOfApp } from './names.js';
import { type AppTarget, desiredStateOf, isEnabled, renderDesiredState } from './render.js';
import type { Snapshot } from './snapshot.js';

/** The tree at one commit. `read` gives it at another. */
export interface TreeContext {
  context: ListingContext;
  settings: AppInterfaceSettings;
  url: string;
  revision: string;
  snapshot: Snapshot;
  store: SecretStore;
  /** The clusters' tokens, as this listing read them. */
  tokens: SecretReader;
  crdDependencies: CrdDependencies;
  read(ref: string | undefined): Promise<{ snapshot: Snapshot; revision: string }>;
}

function policyOf(integration: Integration, { policy }: AppInterfaceSettings): Policy {
  return {
    ...policy,
    ...integration.policy,
    ...(policy.maxDeletes !== undefined && { allowMassDelete: false }),
    ignore: [...policy.ignore, ...(integration.policy?.ignore ?? [])],
    takeOver: [...policy.takeOver, `qontract:${integration.mark ?? integration.name}`],
  };
}

export function definitionOf(
  integration: Integration,
  cluster: string,
  namespace: string | undefined,
  path: string,
  scope: TreeContext,
): AppDefinition {
  const { source, ref, schedule } = scope.settings;
  const earlier = integration.per === 'cluster' ? [] : integration.after;
  return {
    name: appName(integration.name, namespace),
    cluster,
    integration: integration.name,
    origin: { url: scope.url, path },
    source,
    ref,
    schedule,
    namespace,
    policy: policyOf(integration, scope.settings),
    after: earlier.map(({ name }) => ({ name: appName(name, namespace), cluster, needs: 'order' })),
    generated: true,
    sparesUnlisted: true,
    scope: { namespaces: namespace ? [namespace, ''] : [''], kinds: integration.kinds },
  };
}

/** Whether the app uses the admin token. A Fault if it needs that token and cannot have it. */
function asAdmin({ integration, cluster, namespace }: AppTarget, { context, tokens }: TreeContext): boolean | Fault {
  if (integration.kinds?.includes('Namespace') || context.settings.clusters.has(cluster.name)) return false;
  return attempt(() => Boolean(namespace?.clusterAdmin && tokenFor(cluster, 'clusterAdminAutomationToken', tokens)));
}

/** The same target in another commit's data. */
function sameTargetIn({ integration, cluster, namespace }: AppTarget, data: Data, ref: string): AppTarget {
  const there = {
    integration,
    cluster: data.clusters.find(({ name }) => name === cluster.name),
    namespace: data.namespaces.find((other) => other.name === namespace?.name && other.cluster.name === cluster.name),
  };
  const target = there.cluster && (there.namespace || !namespace) ? { ...there, cluster: there.cluster } : undefined;
  if (target && attempt(() => isEnabled(target))) return target;
  throw new TrueupError('missing-path', `${appName(integration.name, namespace?.name)} is not described at ${ref}`);
}

/** The state, with what it needs to know of the clusters. */
async function completed(
  state: DesiredState,
  { context, tokens }: TreeContext,
  { live, sealed }: ResolveRequest,
): Promise<DesiredState> {
  if (!state.withLive || !live || sealed) return state;
  return state.withLive(live, {
    isClusterLogin: (cluster, user) =>
      !context.settings.clusters.has(cluster.name) && loginsOf(cluster, tokens).includes(user),
  });
}

function resolved(target: AppTarget, scope: TreeContext, request: ResolveRequest): Resolved {
  const { settings, snapshot, revision } = scope;
  // No input key: a role expires, and a secret changes, with no commit.
  return {
    revision,
    pins: [gitPin(scope.url, revision)],
    inputs: ['data', 'resources'].map((folder) => posix.join(settings.path, folder)),
    async render() {
      const state = await completed(desiredStateOf(target, snapshot), scope, request);
      const admin =
        request.capabilities && (state.resources?.length || state.entries?.length) && asAdmin(target, scope);
      const { integration, namespace } = target;
      const app = appName(integration.name, namespace?.name);
      return renderDesiredState(
        admin instanceof Fault ? { faults: [admin] } : state,
        { app, namespace },
        scope,
        request,
      );
    },
  };
}

export function appOf(target: AppTarget, scope: TreeContext): AppSource {
  const { integration, cluster, namespace } = target;
  const definition = definitionOf(integration, cluster.name, namespace?.name, (namespace ?? cluster).place.file, scope);
  if (asAdmin(target, scope) === true) definition.policy.admin = true;
  // Only openshift-resources, which has no fixed kinds, waits for CRDs. Routes and rules already run after it.
  const crdDependencies = namespace && !integration.kinds ? scope.crdDependencies.get(namespace) : undefined;
  for (const { name } of crdDependencies ?? []) {
    definition.after.push({ name: appName(integration.name, name), cluster: cluster.name, needs: 'order' });
  }
  return {
    ...definition,
    async resolve(request) {
      if (!request.ref) return resolved(target, scope, request);
      const other = { ...scope, ...(await scope.read(request.ref)) };
      return resolved(sameTargetIn(target, other.snapshot.data, request.ref), other, request);
    },
  };
}

/** An empty app for one whose namespace has left git, if its integration asks for that and no broken file may still describe it. */
export function retired(
  { name, cluster, origin }: OrphanedApp,
  integration: Integration,
  scope: TreeContext,
): AppSource | undefined {
  const { snapshot, revision } = scope;
  const { data } = snapshot;
  const namespace = namespaceOfApp(name);
  const retire = integration.per === 'namespace' && integration.retire;
  const home = data.clusters.find((each) => each.name === cluster);
  if (!retire || !namespace || !home || origin.url !== scope.url) return undefined;
  if (!ifValid(() => !home.disable?.integrations.includes(integration.name))) return undefined;
  const described = data.namespaces.some((each) => each.name === namespace && each.cluster === home);
  const isUnreadable = data.files.has(origin.path) && !data.namespaces.some(({ place }) => place.file === origin.path);
  const named = new RegExp(`\\bname["']?\\s*:\\s*["']?${namespace.replace(/[^\w-]/g, '')}(?![\\w-])`);
  if (described || isUnreadable || data.unreadableNamespaces.some(({ text }) => named.test(text))) return undefined;
  return {
    ...definitionOf(integration, cluster, namespace, origin.path, scope),
    ending: 'retire',
    resolve: async (request) => ({
      revision,
      pins: [gitPin(scope.url, revision)],
      render: () => renderDesiredState(retire(snapshot), { app: name }, scope, request),
    }),
  };
}
