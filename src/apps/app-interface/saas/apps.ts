// Each target of a saas file as an app.
import { posix } from 'node:path';
import type { AppDefinition, AppSource, Rendering, Resolved, ResolveRequest } from '../../../model/app.js';
import { gitPin } from '../../../model/pin.js';
import { TrueupError } from '../../../model/problem.js';
import { FetchError } from '../../../sources/fetcher.js';
import type { OrphanedApp } from '../../types.js';
import { definitionOf, type TreeContext } from '../apps.js';
import { tokenFor } from '../credentials.js';
import { attempt, Fault, ifValid, within } from '../data/fault.js';
import { saasDeploy } from '../integrations/saas-deploy.js';
import { namespaceOfApp } from '../names.js';
import { secretsFor } from '../providers/secrets.js';
import { type Deployment, isDisabled, saasFileOfApp } from './deployments.js';

const NOTHING: Rendering = { resources: [], errors: [], warnings: [] };

function emptyDefinition(name: string, cluster: string, path: string, scope: TreeContext): AppDefinition {
  return { ...definitionOf(saasDeploy, cluster, namespaceOfApp(name), path, scope), name };
}

/** Throws a Fault when a field that decides it is broken. */
function fullDefinition(deployment: Deployment, base: AppDefinition, scope: TreeContext): AppDefinition {
  const { file, target, namespace } = deployment;
  const { after, ...promotion } = scope.snapshot.channels().definitionOf(deployment);
  const { policy } = base;
  return {
    ...base,
    ...promotion,
    after: [...base.after, ...after],
    scope: { ...base.scope, kinds: file.managedResourceTypes },
    policy: {
      ...policy,
      ...(file.takeover && { takeOver: [...policy.takeOver, 'qontract'] }),
      ...(target.delete && policy.maxDeletes === undefined && { allowMassDelete: true }),
      ...(file.clusterAdmin && !scope.context.settings.clusters.has(namespace.cluster.name) && { admin: true }),
    },
  };
}

/** An object that leaves one target may have moved to one that cannot be read. */
function sparing(rendering: Rendering, { snapshot }: TreeContext): Rendering {
  const [broken] = snapshot.saas().doubtful;
  const why = broken && `it may have moved to ${broken.path}, which has an error`;
  return { ...rendering, spare: (member) => rendering.spare?.(member) ?? why };
}

function atCommit({ revision, url, settings }: TreeContext, render: Resolved['render']): Resolved {
  return { revision, pins: [gitPin(url, revision)], inputs: [posix.join(settings.path, 'data')], render };
}

async function pinned(deployment: Deployment, scope: TreeContext, request: ResolveRequest): Promise<Resolved> {
  const { template, target, namespace } = deployment;
  const { context, settings, snapshot, store } = scope;
  const { data } = snapshot;
  // The listing and --env-name keep a target whose switches are broken. Reading them here throws their faults.
  void [target.disable, namespace.cluster.disable?.integrations, snapshot.saas().environmentOf(namespace)?.name];
  const spare = (): string => 'with delete: true, it goes when the namespace does';
  if (namespace.delete) return atCommit(scope, async () => ({ ...NOTHING, spare }));
  if (target.delete) return atCommit(scope, async () => sparing(NOTHING, scope));
  const fetcher = context.fetcher.for({
    own: { source: settings.source, ref: settings.ref, commit: request.ref && scope.revision },
    pins: request.pins,
    onProgress: request.onProgress,
  });
  const { tree, pin } = await fetcher.git({ url: template.url, ref: target.ref }).catch(async (error: unknown) => {
    if (!(error instanceof FetchError)) throw error;
    const { source } = await data.problemOf(new Fault(error.code, error.message, within(target.place, 'ref')));
    throw new FetchError(error.code, error.message, source);
  });
  const resolved = atCommit(scope, async () => {
    const { renderDeployment } = await import('./render.js');
    const secrets = secretsFor(namespace, { data, store, settings }, request);
    const job = { deployment, saas: snapshot.saas(), data, tree, fetcher, secrets, request };
    const rendering = await renderDeployment({ ...job, services: context.renderServices }, pin.name);
    rendering.warnings.push(...secrets.warnings(target.place.file));
    return sparing(rendering, scope);
  });
  return { ...resolved, pins: [...(resolved.pins ?? []), pin] };
}

/** The same target in another commit's data. */
async function sameTargetAt(ref: string, app: AppDefinition, scope: TreeContext): Promise<[Deployment, TreeContext]> {
  const there = { ...scope, ...(await scope.read(ref)) };
  const found = there.snapshot
    .saas()
    .deployments.find(
      (each) => each.name === app.name && each.namespace.cluster.name === app.cluster && !isDisabled(each),
    );
  if (found) return [found, there];
  throw new TrueupError('missing-path', `${app.name} is not described at ${ref}`);
}

function appOf(deployment: Deployment, scope: TreeContext): AppSource {
  const { cluster } = deployment.namespace;
  const base = emptyDefinition(deployment.name, cluster.name, deployment.file.place.file, scope);
  const full = attempt(() => fullDefinition(deployment, base, scope));
  const definition = full instanceof Fault ? base : full;
  return {
    ...definition,
    async resolve(request) {
      const [wanted, at] = request.ref ? await sameTargetAt(request.ref, base, scope) : [deployment, scope];
      try {
        // An earlier commit may still be rendered, to repair drift or to roll back.
        if (full instanceof Fault && (!request.ref || at.revision === scope.revision)) throw full;
        if (definition.policy.admin && request.capabilities)
          tokenFor(cluster, 'clusterAdminAutomationToken', scope.tokens);
        return await pinned(wanted, at, request);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        return atCommit(at, async () => ({ ...NOTHING, errors: [await at.snapshot.data.problemOf(error)] }));
      }
    },
  };
}

export function saasApps(scope: TreeContext): { apps: AppSource[]; faults: Fault[] } {
  const { deployments, unlisted } = scope.snapshot.saas();
  return {
    apps: deployments.filter((each) => !isDisabled(each)).map((each) => appOf(each, scope)),
    faults: unlisted.map(({ fault }) => fault),
  };
}

/**
 * As in qontract-reconcile, the objects of a removed target are pruned only while its saas file still deploys to the
 * namespace. That is also what hands them over when a resource template is renamed.
 */
export function retiredTarget({ name, cluster, origin }: OrphanedApp, scope: TreeContext): AppSource | undefined {
  const { deployments, doubtful } = scope.snapshot.saas();
  const siblings = deployments.filter(
    ({ file, namespace }) =>
      file.name === saasFileOfApp(name) &&
      namespace.name === namespaceOfApp(name) &&
      namespace.cluster.name === cluster,
  );
  const enabled = siblings.find((each) => !isDisabled(each));
  if (!enabled || siblings.some((each) => each.name === name) || doubtful.length > 0 || origin.url !== scope.url)
    return undefined;
  const definition = emptyDefinition(name, cluster, origin.path, scope);
  const admin = ifValid(() => fullDefinition(enabled, definition, scope).policy.admin);
  return {
    ...definition,
    policy: { ...definition.policy, admin },
    ending: 'retire',
    resolve: async () => atCommit(scope, async () => NOTHING),
  };
}
