import type { AppSettings } from '../../config/settings.js';
import type { AppDefinition, AppSource, Dependency, Resolved, ResolveRequest } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { mergePins, sourcePin, usesHelm } from '../../model/pin.js';
import type { Place } from '../../model/places.js';
import { TrueupError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import { prepare } from '../../render/index.js';
import type { RenderRequest } from '../../render/types.js';
import type { Fetcher, PinnedChart } from '../../sources/fetcher.js';
import { isTenant, keysOf } from '../keys.js';
import type { ListingContext } from '../types.js';
import type { Placement } from './placement.js';

/** What inventories and reports call this provider's apps. */
export const INTEGRATION = 'manifests';

/** The source of what no file in git declares. */
const CONFIG = 'config.toml';

type ClustersOf = ReadonlyMap<string, ReadonlySet<string>>;

function afterOf({ app, cluster }: Placement, { clustersOf, stagesBefore }: Siblings): Dependency[] {
  // The last stage need not be searched, and most apps have only that one.
  const own = app.stages.findIndex((stage, i) => i === app.stages.length - 1 || stage.includes(cluster));
  // Every earlier stage, so that a rollout stays stopped when a stage in the middle has nothing to change.
  const earlier = remember(stagesBefore, `${app.name} ${own}`, () =>
    app.stages
      .slice(0, own)
      .flatMap((stage) => stage.map((on): Dependency => ({ name: app.name, cluster: on, needs: 'stage' }))),
  );
  const dependencies = app.dependsOn
    // A set's depends_on may name one of its own apps.
    .filter((name) => name !== app.name)
    .flatMap((name) => {
      const clusters = clustersOf.get(name);
      return (!clusters || clusters.has(cluster) ? [cluster] : [...clusters]).map((on) => ({ name, cluster: on }));
    });
  if (dependencies.length === 0) return earlier;
  return [...earlier, ...dependencies.map((ref): Dependency => ({ ...ref, needs: 'healthy' }))];
}

/** The revision of an app with no source is its chart's digest, so an earlier revision names an earlier chart. */
async function chartOf(
  { helm, source }: AppSettings,
  fetcher: Fetcher,
  ref: string | undefined,
): Promise<PinnedChart | undefined> {
  if (!helm?.chart) return undefined;
  return fetcher.chart(!source && ref ? { ...helm.chart, digest: `sha256:${ref}` } : helm.chart);
}

function namespaceToCreate({ createNamespace, kustomize, namespace }: AppSettings): RenderRequest['createNamespace'] {
  const name = kustomize?.namespace ?? namespace;
  return createNamespace && name ? { ...createNamespace, name, source: CONFIG } : undefined;
}

/** The keys of config.toml that win over the app's files. */
function settingsOf({ helm, kustomize }: AppSettings): Place[] {
  const keys = { 'helm.version': helm?.chart, 'helm.set': helm?.set, kustomize };
  return Object.entries(keys).flatMap(([name, value]): Place[] => (value ? [{ use: 'setting', name }] : []));
}

export function definitionOf({ app, cluster, set, folder }: Placement, context: ListingContext): AppDefinition {
  const { allowNamespaces } = app.policy;
  return {
    name: app.name,
    cluster,
    integration: INTEGRATION,
    origin: {
      url: context.urlOf(app.source),
      path: app.path,
      ...(set && { set, folder }),
      ...(!context.settings.file && { adHoc: true }),
    },
    source: app.source,
    ref: app.ref,
    namespace: app.namespace,
    schedule: app.schedule,
    policy: app.policy,
    after: [],
    ...(allowNamespaces && !allowNamespaces.join().includes('${') && { scope: { namespaces: allowNamespaces } }),
  };
}

async function resolvePlacement(
  { app, vars, set }: Placement,
  { ref, pins, onProgress, capabilities, releaseHost, sealed }: ResolveRequest,
  context: ListingContext,
): Promise<Resolved> {
  const tree = await context.tree(app.source, ref ?? app.ref);
  const own = { source: app.source, ref: app.ref, commit: ref && tree.commit };
  const fetcher = context.fetcher.for({
    tenant: isTenant(app.policy),
    own,
    pins,
    allow: app.helm?.repositories,
    onProgress,
  });
  const chart = await chartOf(app, fetcher, ref);
  const resolved = await prepare({
    ...context.renderServices,
    tree,
    fetcher,
    chart,
    path: app.path,
    namespace: app.namespace,
    app: {
      name: app.name,
      helm: app.helm,
      renamed: app.policy.previousNames.length > 0,
      fromAppSet: set !== undefined,
    },
    include: app.include,
    exclude: app.exclude,
    vars: app.substitute ? vars : undefined,
    keys: keysOf({ ...app.policy, sopsKeyFile: app.sopsKeyFile }, sealed),
    overlays: app.kustomize && [{ edits: app.kustomize, source: CONFIG }],
    createNamespace: namespaceToCreate(app),
    capabilities,
    releaseHost,
  });
  // A chart learns of its cluster in ways that the input key leaves out.
  resolved.portable = !app.helm && !usesHelm(resolved.pins);
  if (!app.source && chart) return { ...resolved, revision: chart.tree.commit };
  return {
    ...resolved,
    pins: mergePins(resolved.pins, [sourcePin(context.urlOf(app.source), resolved.revision)]),
    places: [...(resolved.places ?? []), ...settingsOf(app)],
  };
}

/** All that `resolvePlacement` reads and that may differ between the clusters of an app with no chart. */
function variantOf({ app, vars }: Placement, sealed: boolean | undefined): string {
  const { ref, path, include, exclude, kustomize, substitute } = app;
  return JSON.stringify([
    ref,
    path,
    include,
    exclude,
    kustomize,
    substitute && vars,
    keysOf({ ...app.policy, sopsKeyFile: app.sopsKeyFile }, sealed),
    namespaceToCreate(app),
  ]);
}

/** What the apps of one listing share. */
export interface Siblings {
  clustersOf: ClustersOf;
  /** By app and stage. */
  stagesBefore: Map<string, Dependency[]>;
  /** For each app with several clusters, the last portable inputs that one of them resolved. */
  resolved: Map<string, { variant: string; inputs: Resolved }>;
}

export function appSource(placement: Placement, siblings: Siblings, context: ListingContext): AppSource {
  const { clustersOf } = siblings;
  return {
    ...definitionOf(placement, context),
    after: afterOf(placement, siblings),
    async resolve(request): Promise<Resolved> {
      const { app, error } = placement;
      if (error) throw error;
      const unknown = app.dependsOn.find((name) => !clustersOf.has(name));
      if (unknown !== undefined && !context.hasOtherProviders) {
        const hint = didYouMean(unknown, clustersOf.keys());
        throw new TrueupError('unknown-dependency', `depends_on names "${unknown}", and there is no such app${hint}`);
      }
      const isAlone = clustersOf.get(app.name)?.size === 1;
      if (isAlone || request.ref || request.pins) return resolvePlacement(placement, request, context);
      const variant = variantOf(placement, request.sealed);
      const known = siblings.resolved.get(app.name);
      if (known?.variant === variant) return known.inputs;
      const inputs = await resolvePlacement(placement, request, context);
      if (inputs.portable && inputs.inputKey) siblings.resolved.set(app.name, { variant, inputs });
      return inputs;
    },
  };
}
