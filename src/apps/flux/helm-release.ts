// A Flux HelmRelease as a unit.
import { digest, serialize } from '../../manifest/json.js';
import type { ReleaseHost, ResolveRequest } from '../../model/app.js';
import { once } from '../../model/memo.js';
import type { Place } from '../../model/places.js';
import type { CrdPolicy, HelmAction, IgnoreRule, Policy } from '../../model/policy.js';
import type { Problem } from '../../model/problem.js';
import { prepare } from '../../render/index.js';
import { merged } from '../../render/rendering.js';
import type { Overlay } from '../../render/types.js';
import { sha256 } from '../../sources/mount.js';
import { fieldError, readFields } from '../units/fields.js';
import { secretValuesIn } from '../units/scope.js';
import type { Definition, ResolvedUnit, UnitScope } from '../units/types.js';
import { type Access, accessOf } from './access.js';
import { type Installation, installationIn } from './installation.js';
import { dependenciesOf, dependsOnOf, type FluxUnit } from './readiness.js';
import { type HelmReleaseSpec, helmReleaseSpec } from './schemas.js';
import { referenceAt } from './sources/artifact.js';
import { type Chart, chartByRef, chartFrom, type GenerationOf } from './sources/chart.js';
import { type FilteredTrees, Sources } from './sources/index.js';
import { finished, hasMark, ignoreRulesOf, milliseconds, patchesOf, placeIn, suspensionOf } from './unit.js';
import { valuesOf } from './values.js';

const CRDS: Record<string, CrdPolicy> = { Skip: 'skip', Create: 'create', CreateReplace: 'update' };
const NO_DRIFT = 'helm.toolkit.fluxcd.io/driftDetection=disabled';

function releaseNameOf({ name }: Pick<Definition, 'name'>, { releaseName, targetNamespace }: HelmReleaseSpec): string {
  const whole = releaseName || (targetNamespace ? `${targetNamespace}-${name}` : name);
  return whole.length > 53 ? `${whole.slice(0, 40)}-${sha256(whole).slice(0, 12)}` : whole;
}

function crdsOf({ install, upgrade }: HelmReleaseSpec): { install: CrdPolicy; upgrade: CrdPolicy } {
  return {
    install: CRDS[install?.crds ?? ''] ?? (install?.skipCRDs ? 'skip' : 'create'),
    upgrade: CRDS[upgrade?.crds ?? ''] ?? 'skip',
  };
}

/** trueup never uninstalls a release that failed, so all that is left of remediation is to retry and to roll back. */
function remediationOf(
  { install = {}, upgrade = {} }: HelmReleaseSpec,
  { retriesOnFailure }: Installation,
): Pick<Policy, 'retries' | 'onFailure'> {
  const isEndless = ({ strategy }: typeof install | typeof upgrade): boolean =>
    strategy ? strategy.name === 'RetryOnFailure' : retriesOnFailure;
  const counts = [install, upgrade].map((action) => (isEndless(action) ? -1 : (action.remediation?.retries ?? 0)));
  const { retries = 0, remediateLastFailure = retries > 0, strategy = 'rollback' } = upgrade.remediation ?? {};
  return {
    retries: counts.some((count) => count < 0) ? Number.MAX_SAFE_INTEGER : Math.max(...counts),
    onFailure: !isEndless(upgrade) && remediateLastFailure && strategy === 'rollback' ? 'rollback' : 'stop',
  };
}

/** They hide drift, and an upgrade still writes the fields. */
function driftRulesOf({ driftDetection: { mode = 'disabled', ignore } = {} }: HelmReleaseSpec): IgnoreRule[] {
  if (mode === 'disabled') return [];
  const marked = [{ target: { labelSelector: NO_DRIFT } }, { target: { annotationSelector: NO_DRIFT } }];
  return [...ignoreRulesOf(ignore), ...marked].map((rule) => ({ ...rule, untilChanged: true }));
}

function policyOf(spec: HelmReleaseSpec, installation: Installation): Partial<Policy> {
  const { install, upgrade } = spec;
  const timeouts = [install, upgrade].map((action) => milliseconds(action?.timeout ?? spec.timeout) ?? 300_000);
  const actions: HelmAction[] = ['install', 'upgrade', 'uninstall'];
  return {
    ...remediationOf(spec, installation),
    // One setting serves both, and a release that does not wait for one of them may never become healthy by itself.
    wait: !install?.disableWait && !upgrade?.disableWait,
    timeoutMs: Math.max(...timeouts),
    selfHeal: spec.driftDetection?.mode === 'enabled',
    ignore: driftRulesOf(spec),
    healthChecks: spec.healthCheckExprs,
    helm: {
      crds: crdsOf(spec),
      disableHooks: actions.filter((action) => spec[action]?.disableHooks),
      hookRules: 'helm',
    },
  };
}

function overlaysOf({ source }: Definition, spec: HelmReleaseSpec, { actsAsHelm3 }: Installation): Overlay[] {
  const { postRenderers = [], commonMetadata, postRenderStrategy = actsAsHelm3 ? 'nohooks' : 'combined' } = spec;
  const edits = postRenderers.flatMap(({ kustomize }) =>
    kustomize ? { patches: patchesOf(kustomize), images: kustomize.images } : [],
  );
  // A patch, since kustomize's own keys for this reach into pod templates.
  const patch = serialize({ apiVersion: 'v1', kind: 'Any', metadata: { name: 'any', ...commonMetadata } });
  if (commonMetadata) edits.push({ patches: [{ patch, target: { name: '.*' } }], images: undefined });
  const skips: Overlay['skips'] = postRenderStrategy === 'nohooks' ? ['crds', 'hooks'] : ['crds'];
  return edits
    .filter(({ patches, images }) => patches?.length || images?.length)
    .map((each) => ({ edits: each, skips, source }));
}

/** Helm keeps the release in `storageNamespace`, which is the HelmRelease's own even where its objects go elsewhere. */
function hostFor({ releaseHost }: ResolveRequest, storage: string): (() => Promise<ReleaseHost>) | undefined {
  return (
    releaseHost &&
    once(async () => {
      const host = await releaseHost();
      return { ...host, helmRelease: (name: string) => host.helmRelease(name, storage) };
    })
  );
}

function placesOf(
  definition: Definition,
  { postRenderers = [] }: HelmReleaseSpec,
  { versionField }: Chart,
  maps: Place[],
): Place[] {
  return [
    ...(versionField ? [placeIn(versionField.definition, 'chart-version', versionField.path)] : []),
    ...maps,
    placeIn(definition, 'values', ['spec', 'values']),
    ...postRenderers.flatMap((_, i) =>
      (['patches', 'images'] as const).map((use) =>
        placeIn(definition, use, ['spec', 'postRenderers', i, 'kustomize', use]),
      ),
    ),
  ];
}

function testWarnings({ source }: Definition, { test }: HelmReleaseSpec): Problem[] {
  const message = "spec.test has no effect: trueup never runs a chart's tests";
  return test?.enable ? [{ code: 'flux-only', message, source }] : [];
}

async function resolve(
  definition: Definition,
  spec: HelmReleaseSpec,
  access: Access,
  sources: Sources,
): Promise<ResolvedUnit> {
  const { scope, request, installation } = sources;
  const release = releaseNameOf(definition, spec);
  const namespace = spec.targetNamespace || definition.namespace;
  const releaseHost = hostFor(request, spec.storageNamespace || definition.namespace);
  const generationOf: GenerationOf = async (version) => {
    const { manifest = '' } = (await (await releaseHost?.())?.helmRelease(release, namespace)) ?? {};
    return new RegExp(`${version.replace(/\W/g, '\\$&')}[+_](?:[\\da-f]{12}\\.)?(\\d+)\\b`).exec(manifest)?.[1] ?? '1';
  };
  const chart = await (spec.chartRef
    ? chartByRef(definition, sources.context(), generationOf)
    : chartFrom(definition, ['spec', 'chart', 'spec'], sources.context(), generationOf));
  const { values, open, secretPaths, integers, places } = await valuesOf(definition, spec, scope, request.sealed);
  const holdsSecrets = secretPaths.length > 0;
  const overlays = overlaysOf(definition, spec, installation);
  const crds = crdsOf(spec);
  const resolved = await prepare({
    ...scope.context.renderServices,
    tree: chart.tree,
    path: chart.path,
    namespace,
    overlays,
    releaseHost,
    include: [],
    exclude: [],
    fetcher: scope.fetcher,
    capabilities: request.capabilities,
    keys: { use: request.sealed ? 'sealed' : 'off' },
    app: {
      name: scope.name,
      renamed: false,
      fromAppSet: false,
      helm: {
        release,
        values: [],
        repositories: [],
        set: holdsSecrets ? undefined : values,
        parameters: integers.map((each) => ({ flag: 'set', ...each })),
        crds: crds.install === 'skip' && crds.upgrade === 'skip' ? 'skip' : undefined,
        skipSchema: spec.install?.disableSchemaValidation || spec.upgrade?.disableSchemaValidation,
      },
    },
    secretValues: holdsSecrets ? { values, paths: secretPaths, id: digest(open) } : undefined,
    secretsInEdits: overlays.length > 0 ? secretValuesIn(definition) : undefined,
    createNamespace: spec.install?.createNamespace ? { name: namespace, source: definition.source } : undefined,
  });
  const warnings = [...chart.warnings, ...testWarnings(definition, spec)];
  return finished(resolved, {
    scope,
    artifact: chart,
    access,
    namespace,
    holdsSecrets,
    input: holdsSecrets ? values : null,
    places: placesOf(definition, spec, chart, places),
    after: (rendering) => merged([rendering, { warnings }]),
  });
}

export async function openHelmRelease(
  definition: Definition,
  scope: UnitScope,
  filtered: FilteredTrees,
): Promise<FluxUnit> {
  const spec = await readFields(definition, helmReleaseSpec, ['spec']);
  if (!spec.chart === !spec.chartRef)
    throw await fieldError(definition, ['spec'], 'must have either chart or chartRef');
  const installation = installationIn(scope, 'helm-controller');
  const access = await accessOf(definition, spec, scope, installation);
  const source = referenceAt(definition, spec.chart ? ['spec', 'chart', 'spec', 'sourceRef'] : ['spec', 'chartRef']);
  const suspendedBy = suspensionOf(definition, source, scope);
  const policy = { ...policyOf(spec, installation), serviceAccount: access.serviceAccount, suspendedBy };
  return {
    policy,
    suspendedBy,
    cluster: access.cluster,
    confinedTo: access.confinedTo,
    namespace: spec.targetNamespace || definition.namespace,
    path: spec.chart?.spec.chart ?? source.to.name,
    readiness: { awaitsAll: !!policy.wait, dependsOn: await dependsOnOf(definition, spec, scope) },
    cascades: !suspendedBy,
    kept: hasMark(definition, 'prune', 'disabled'),
    prunesChildren: !suspendedBy,
    after: dependenciesOf,
    resolve: (request, inner) => resolve(definition, spec, access, new Sources(inner, request, installation, filtered)),
  };
}
