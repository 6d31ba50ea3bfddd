// A Flux Kustomization as a unit.
import type { Rendering, ResolveRequest } from '../../model/app.js';
import type { KustomizeEdits } from '../../model/kustomize.js';
import { applyMergePatch } from '../../model/paths.js';
import type { Policy } from '../../model/policy.js';
import { TrueupError } from '../../model/problem.js';
import { describe, type Resource, type StringMap, without } from '../../model/resource.js';
import { locate, missingPath } from '../../render/files.js';
import { prepare } from '../../render/index.js';
import { isRemote } from '../../render/kustomize/address.js';
import { failed, merged } from '../../render/rendering.js';
import type { RenderRequest } from '../../render/types.js';
import { withIdentitiesChecked } from '../../render/unfilled.js';
import { FetchError, type Fetcher } from '../../sources/fetcher.js';
import { atField, fieldError, readFields } from '../units/fields.js';
import { secretValuesIn } from '../units/scope.js';
import type { Definition, ResolvedUnit, ResolveScope, UnitScope } from '../units/types.js';
import { type Access, accessOf } from './access.js';
import { type Installation, installationIn } from './installation.js';
import { appNameOf } from './kinds.js';
import { type Variables, withVariables } from './post-build.js';
import { dependenciesOf, dependsOnOf, type FluxUnit, type Readiness } from './readiness.js';
import { gitRepositorySpec, type KustomizationSpec, kustomizationSpec } from './schemas.js';
import { decryptionKeys, isSecretAt, isSecretKey, textsIn, withFilesDecrypted } from './secrets.js';
import { inSource, referenceAt } from './sources/artifact.js';
import { type FilteredTrees, gitRequestOf, isOwnSource, isTopOfTree, Sources } from './sources/index.js';
import { finished, hasMark, ignoreRulesOf, milliseconds, patchesOf, placeIn, suspensionOf } from './unit.js';

export const NO_HELM_CHARTS = 'Flux does not build helmCharts: write a HelmRelease';

const SOURCE_REF = ['spec', 'sourceRef'];

/** Undefined when Flux would leave the text as it is. */
async function variablesOf(
  definition: Definition,
  { postBuild }: KustomizationSpec,
  { sealed }: ResolveRequest,
  scope: ResolveScope,
): Promise<Variables['values'] | undefined> {
  if (!postBuild) return undefined;
  const { settings, context } = scope;
  const values: Variables['values'] = new Map();
  const add = async (
    texts: Record<string, string>,
    field: (string | number)[],
    isSecret: (name: string) => boolean,
  ): Promise<void> => {
    for (const [name, text] of Object.entries(texts)) {
      if (!/^[A-Za-z_]\w*$/.test(name))
        throw await fieldError(
          definition,
          field,
          `has the key "${name}", which is no name for a variable`,
          'bad-variable',
        );
      values.set(name, { text: text.replaceAll('\n', ''), isSecret: isSecret(name) });
    }
  };
  await add({ ...context.settings.clusters.get(definition.cluster)?.vars, ...settings.vars }, [], () => false);
  for (const [index, { kind, name, optional }] of (postBuild.substituteFrom ?? []).entries()) {
    const field = ['spec', 'postBuild', 'substituteFrom', index];
    const input = await scope
      .input({ kind, name, namespace: definition.namespace }, { optional })
      .catch(atField(definition, field));
    if (input) await add(textsIn(input, sealed), field, (key) => isSecretKey(input, key));
  }
  const field = ['spec', 'postBuild', 'substitute'];
  await add(postBuild.substitute ?? {}, field, (name) => isSecretAt(definition, [...field, name]));
  return values.size > 0 || postBuild.substituteStrategy === 'Always' ? values : undefined;
}

function editsOf(spec: KustomizationSpec): KustomizeEdits {
  const { namePrefix, nameSuffix, images, components, ignoreMissingComponents, buildMetadata } = spec;
  return {
    namespace: spec.targetNamespace,
    namePrefix,
    nameSuffix,
    images,
    components,
    ignoreMissingComponents,
    buildMetadata,
    patches: patchesOf(spec),
  };
}

function fetcherFor({ fetcher }: ResolveScope, { noRemoteBases }: Installation): Fetcher {
  const refuse = async (): Promise<never> => {
    throw new FetchError(
      'remote-not-allowed',
      'it names something remote, and the tree runs Flux with --no-remote-bases',
    );
  };
  return noRemoteBases ? { ...fetcher, git: refuse, file: refuse } : fetcher;
}

async function afterBuild(
  built: Rendering,
  definition: Definition,
  spec: KustomizationSpec,
  request: RenderRequest,
  variables?: Variables,
): Promise<Rendering> {
  const message = `it is encrypted with SOPS, and ${describe(definition)} has no spec.decryption`;
  const errors = built.errors.map((error) =>
    error.code === 'encrypted' && !spec.decryption ? { ...error, message } : error,
  );
  const opened = await Promise.all(built.resources.map((desired) => withFilesDecrypted(desired, request))).then(
    (resources) => ({ resources }),
    failed,
  );
  const plain = merged([{ ...built, resources: [], errors }, opened]);
  const rendering = withIdentitiesChecked(variables ? await withVariables(plain, variables) : plain);
  const metadata = spec.commonMetadata;
  if (!metadata) return rendering;
  const resources = rendering.resources.map((each) => ({
    ...each,
    resource: applyMergePatch(each.resource, { metadata }),
  }));
  return { ...rendering, resources };
}

/** Under Flux, the units that share an object overwrite each other's `commonMetadata` in turn, so none can rely on its own. */
export function withoutCommon(resource: Resource, common: KustomizationSpec['commonMetadata'] = {}): Resource {
  const own = (field: 'labels' | 'annotations'): StringMap =>
    without(resource.metadata[field], new Set(Object.keys(common[field] ?? {}))) ?? {};
  return { ...resource, metadata: { ...resource.metadata, labels: own('labels'), annotations: own('annotations') } };
}

async function resolve(
  definition: Definition,
  spec: KustomizationSpec,
  unit: FluxUnit & { namespace: string },
  access: Access,
  sources: Sources,
): Promise<ResolvedUnit> {
  const { scope, request, installation } = sources;
  const artifact = await sources.artifact(referenceAt(definition, SOURCE_REF));
  const { tree } = artifact;
  if (!(await locate(tree, unit.path))) {
    const isIgnored = artifact.files.commit === tree.commit && (await locate(artifact.files, unit.path));
    const why = isIgnored ? 'its source ignores that folder' : (await missingPath(tree, unit.path)).message;
    throw await fieldError(definition, ['spec', 'path'], `cannot be read: ${why}`, 'missing-path');
  }
  const values = await variablesOf(definition, spec, request, scope);
  const edits = { ...editsOf(spec), replacesImages: installation.replacesImages };
  const written = JSON.stringify(edits);
  const renderRequest: RenderRequest = {
    ...scope.context.renderServices,
    ...decryptionKeys(spec, definition, unit, request, scope, installation),
    tree,
    path: unit.path,
    namespace: unit.namespace,
    include: [],
    exclude: [],
    app: { name: scope.name, renamed: false, fromAppSet: false },
    fetcher: fetcherFor(scope, installation),
    kustomize: { edits, generate: true, unfilled: true, refusesCharts: NO_HELM_CHARTS, source: definition.source },
    secretsInEdits: secretValuesIn(definition).filter((text) => written.includes(JSON.stringify(text).slice(1, -1))),
  };
  const variables = values && { values, strict: installation.strictSubstitution };
  const { commonMetadata, decryption } = spec;
  const resolved = finished(await prepare(renderRequest), {
    scope,
    artifact,
    access,
    namespace: unit.namespace,
    input: [scope.name, values ? [...values] : null, { strict: variables?.strict, commonMetadata, decryption }],
    holdsSecrets: [...(values?.values() ?? [])].some(({ isSecret }) => isSecret),
    places: [
      placeIn(definition, 'patches', ['spec', 'patches']),
      placeIn(definition, 'images', ['spec', 'images']),
      ...(spec.postBuild ? [placeIn(definition, 'values', ['spec', 'postBuild', 'substitute'])] : []),
    ],
    after: (built) => afterBuild(built, definition, spec, renderRequest, variables),
  });
  // Each cluster has its own Secret of keys.
  return {
    ...resolved,
    portable: !renderRequest.moreKeys && !decryption?.secretRef,
    comparable: (each) => withoutCommon(each, commonMetadata),
  };
}

/** With `wait`, Flux checks every object and passes over `healthChecks`. */
function checksOf({ wait, healthChecks = [] }: KustomizationSpec, home: string): Omit<Readiness, 'dependsOn'> {
  const checks = wait ? [] : healthChecks.map((check) => ({ ...check, namespace: check.namespace ?? '' }));
  const isFluxs = ({ apiVersion = '', kind }: (typeof checks)[number]): boolean =>
    /\.fluxcd\.io\//.test(apiVersion) || (!apiVersion && /^(HelmRelease|Kustomization)$/.test(kind));
  return {
    awaitsAll: !!wait,
    units: checks.flatMap((check) =>
      isFluxs(check) && appNameOf(check) ? { ...check, namespace: check.namespace || home } : [],
    ),
    objects: checks
      .filter((check) => !isFluxs(check))
      .map(({ apiVersion = 'apps/v1', ...rest }) => ({ apiVersion, ...rest })),
  };
}

function policyOf(spec: KustomizationSpec, { objects = [] }: Readiness): Partial<Policy> {
  const timeoutMs = milliseconds(spec.timeout) ?? (milliseconds(spec.interval) ?? 0) - 30_000;
  return {
    prune: spec.prune,
    wait: !!spec.wait || objects.length > 0,
    waitFor: objects.length > 0 ? objects : undefined,
    timeoutMs: Math.max(30_000, timeoutMs),
    recreate: spec.force,
    helm: { hookRules: 'none' },
    healthChecks: spec.healthCheckExprs,
    ignore: ignoreRulesOf(spec.ignore),
  };
}

/** Whether it renders the top of the tree, as the Kustomization that `flux bootstrap` writes does. */
async function rendersRoot(
  definition: Definition,
  spec: KustomizationSpec,
  scope: UnitScope,
  installation: Installation,
): Promise<boolean> {
  const { to } = referenceAt(definition, SOURCE_REF);
  if (!isTopOfTree(spec.path, scope) || scope.parent?.confinedTo) return false;
  if (isOwnSource(to, scope, installation)) return true;
  const source = scope.find(to);
  if (source?.kind !== 'GitRepository') return false;
  const { context, settings, root } = scope;
  try {
    const request = gitRequestOf(await readFields(source, gitRepositorySpec, ['spec']));
    const { tree } = await context.fetcher
      .for({ tenant: true, own: { source: settings.source, commit: root.commit } })
      .git(request);
    return tree.commit === root.commit;
  } catch (error) {
    // Rendering the unit gives the same error.
    if (error instanceof TrueupError || error instanceof AggregateError) return false;
    throw error;
  }
}

export async function openKustomization(
  definition: Definition,
  scope: UnitScope,
  filtered: FilteredTrees,
): Promise<FluxUnit> {
  const spec = await readFields(definition, kustomizationSpec, ['spec']);
  const remote = spec.components?.findIndex(isRemote) ?? -1;
  if (remote >= 0) throw await fieldError(definition, ['spec', 'components', remote], 'must be a path in the source');
  const installation = installationIn(scope, 'kustomize-controller');
  const isRoot = await rendersRoot(definition, spec, scope, installation);
  const granted = await accessOf(definition, spec, scope, installation);
  // Whoever can write the files at the top of the tree can define anything, so to confine them would protect nothing.
  const isOwners = isRoot && isOwnSource(referenceAt(definition, SOURCE_REF).to, scope, installation);
  const access = isOwners ? { ...granted, confinedTo: undefined } : granted;
  const namespace = spec.targetNamespace || definition.namespace;
  const readiness = { ...checksOf(spec, definition.namespace), dependsOn: await dependsOnOf(definition, spec, scope) };
  const suspendedBy = suspensionOf(definition, referenceAt(definition, SOURCE_REF), scope);
  const { deletionPolicy = 'MirrorPrune' } = spec;
  const unit: FluxUnit & { namespace: string } = {
    namespace,
    readiness,
    suspendedBy,
    cluster: access.cluster,
    confinedTo: access.confinedTo,
    path: inSource(spec.path),
    policy: { ...policyOf(spec, readiness), serviceAccount: access.serviceAccount, suspendedBy },
    cascades: !suspendedBy && (deletionPolicy === 'MirrorPrune' ? spec.prune : deletionPolicy !== 'Orphan'),
    kept: hasMark(definition, 'prune', 'disabled'),
    prunesChildren: spec.prune && !suspendedBy,
    isRoot,
    after: dependenciesOf,
    resolve: (request, inner) =>
      resolve(definition, spec, unit, access, new Sources(inner, request, installation, filtered)),
  };
  return unit;
}
