// The fields of Flux's objects, with those that only its older API versions have. docs/flux.md says what each does here.
import * as z from 'zod/mini';
import { parseSelector } from '../../model/selector.js';
import { fields } from '../units/fields.js';

type Shape = z.core.$ZodLooseShape;

/** A mapping with keys that it must have, and keys that it may have. */
function mapping<Must extends Shape, May extends Shape = Record<never, never>>(
  must: Must,
  may?: May,
): z.ZodMiniObject<Must & { [Key in keyof May]: z.ZodMiniOptional<May[Key]> }, z.core.$strict> {
  return z.extend(fields<Shape>({ ...must, ...may }), must) as never;
}

const text = z.string();
const flag = z.boolean();
const texts = z.array(text);
const textMap = z.record(text, text);
const duration = text.check(z.regex(/^(\d+(\.\d+)?(ms|s|m|h))+$/, 'must be a length of time such as "5m"'));
const named = mapping({ name: text });
const inputKind = z.enum(['ConfigMap', 'Secret']);

const anyReference = mapping({ kind: text, name: text }, { apiVersion: text, namespace: text });

function reference(...kinds: string[]): typeof anyReference {
  return anyReference.check(z.refine(({ kind }) => kinds.includes(kind), `must name a ${kinds.join(' or ')}`));
}

const target = fields({
  group: text,
  version: text,
  kind: text,
  name: text,
  namespace: text,
  labelSelector: text,
  annotationSelector: text,
});
const patches = z.array(mapping({ patch: text }, { target }));
const images = z.array(mapping({ name: text }, { newName: text, newTag: text, digest: text }));
const oldPatches = {
  patchesStrategicMerge: z.array(z.record(text, z.unknown())),
  patchesJson6902: z.array(mapping({ patch: z.array(z.unknown()), target })),
};
const metadata = fields({ labels: textMap, annotations: textMap });
const ignore = z.array(
  mapping(
    { paths: z.array(text.check(z.regex(/^(\/|$)/, 'must be a JSON pointer'))) },
    { target: target.check(z.refine((each) => !!parseSelector(each), 'has a bad pattern or selector')) },
  ),
);

const unitShape = {
  interval: duration,
  timeout: duration,
  suspend: flag,
  targetNamespace: text,
  serviceAccountName: text,
  commonMetadata: metadata,
  kubeConfig: fields({ secretRef: mapping({ name: text }, { key: text }), configMapRef: named }),
  dependsOn: z.array(mapping({ name: text }, { namespace: text, readyExpr: text })),
  healthCheckExprs: z.array(
    mapping({ apiVersion: text, current: text }, { kind: text, inProgress: text, failed: text }),
  ),
};

export const kustomizationSpec = mapping(
  { prune: flag, sourceRef: reference('GitRepository', 'OCIRepository', 'Bucket', 'ExternalArtifact') },
  {
    ...unitShape,
    ...oldPatches,
    path: text,
    namePrefix: text,
    nameSuffix: text,
    patches,
    images,
    ignore,
    components: texts,
    ignoreMissingComponents: flag,
    wait: flag,
    force: flag,
    retryInterval: duration,
    validation: text,
    buildMetadata: z.array(z.enum(['originAnnotations', 'transformerAnnotations'])),
    decryption: mapping({ provider: z.enum(['sops']) }, { secretRef: named, serviceAccountName: text }),
    deletionPolicy: z.enum(['MirrorPrune', 'Delete', 'WaitForTermination', 'Orphan']),
    healthChecks: z.array(mapping({ kind: text, name: text }, { apiVersion: text, namespace: text })),
    postBuild: fields({
      substitute: textMap,
      substituteFrom: z.array(mapping({ kind: inputKind, name: text }, { optional: flag })),
      substituteStrategy: z.enum(['WithVariables', 'Always']),
    }),
  },
);

const verify = fields({
  provider: z.enum(['cosign', 'notation']),
  secretRef: named,
  trustedRootSecretRef: named,
  matchOIDCIdentity: z.array(mapping({ issuer: text, subject: text })),
});
const accessFrom = fields({ namespaceSelectors: z.array(fields({ matchLabels: textMap })) });

export const helmChartSpec = mapping(
  { chart: text, sourceRef: reference('HelmRepository', 'GitRepository', 'Bucket') },
  {
    version: text,
    valuesFiles: texts,
    valuesFile: text,
    ignoreMissingValuesFiles: flag,
    interval: duration,
    suspend: flag,
    verify,
    accessFrom,
    reconcileStrategy: z.enum(['ChartVersion', 'Revision']),
  },
);

const waiting = { timeout: duration, disableHooks: flag, disableWait: flag };
const serverSideApply = z.enum(['enabled', 'disabled', 'auto']);
const remediation = { retries: z.int(), ignoreTestFailures: flag, remediateLastFailure: flag };
const actionShape = {
  ...waiting,
  disableWaitForJobs: flag,
  disableTakeOwnership: flag,
  disableOpenAPIValidation: flag,
  disableSchemaValidation: flag,
  crds: z.enum(['Skip', 'Create', 'CreateReplace']),
  strategy: mapping({ name: z.enum(['RemediateOnFailure', 'RetryOnFailure']) }, { retryInterval: duration }),
};

export const helmReleaseSpec = fields({
  ...unitShape,
  releaseName: text,
  storageNamespace: text,
  maxHistory: z.int(),
  persistentClient: flag,
  chart: mapping({ spec: helmChartSpec }, { metadata }),
  chartRef: reference('OCIRepository', 'HelmChart', 'ExternalArtifact'),
  values: z.record(text, z.unknown()),
  valuesFrom: z.array(
    mapping({ kind: inputKind, name: text }, { valuesKey: text, targetPath: text, optional: flag, literal: flag }),
  ),
  postRenderers: z.array(fields({ kustomize: fields({ patches, images, ...oldPatches }) })),
  postRenderStrategy: z.enum(['nohooks', 'combined', 'separate']),
  driftDetection: fields({ mode: z.enum(['enabled', 'warn', 'disabled']), ignore }),
  waitStrategy: mapping({ name: z.enum(['poller', 'legacy']) }),
  install: fields({
    ...actionShape,
    createNamespace: flag,
    replace: flag,
    skipCRDs: flag,
    serverSideApply: flag,
    remediation: fields(remediation),
  }),
  upgrade: fields({
    ...actionShape,
    force: flag,
    cleanupOnFail: flag,
    serverSideApply,
    chartNameChangeStrategy: z.enum(['InPlaceUpdate', 'Reinstall']),
    preserveValues: z.literal(false, 'is not supported: the values of earlier releases are not in git'),
    remediation: fields({ ...remediation, strategy: z.enum(['rollback', 'uninstall']) }),
  }),
  rollback: fields({
    ...waiting,
    disableWaitForJobs: flag,
    force: flag,
    recreate: flag,
    cleanupOnFail: flag,
    serverSideApply,
  }),
  uninstall: fields({
    ...waiting,
    keepHistory: flag,
    deletionPropagation: z.enum(['background', 'foreground'], 'is supported only as background or foreground'),
  }),
  test: fields({
    enable: flag,
    timeout: duration,
    ignoreFailures: flag,
    filters: z.array(mapping({ name: text }, { exclude: flag })),
  }),
});

const sourceShape = {
  interval: duration,
  timeout: duration,
  suspend: flag,
  accessFrom,
  secretRef: named,
  proxySecretRef: named,
  provider: text,
  serviceAccountName: text,
};

export const gitRepositorySpec = mapping(
  { url: text },
  {
    ...sourceShape,
    ignore: text,
    recurseSubmodules: flag,
    sparseCheckout: texts,
    gitImplementation: text,
    ref: fields({ branch: text, tag: text, semver: text, name: text, commit: text }),
    include: z.array(mapping({ repository: named }, { fromPath: text, toPath: text })),
    verify: fields({ mode: z.enum(['head', 'HEAD', 'Tag', 'TagAndHEAD']), secretRef: named }),
  },
);

export const ociRepositorySpec = mapping(
  { url: text },
  {
    ...sourceShape,
    ignore: text,
    insecure: flag,
    certSecretRef: named,
    verify,
    ref: fields({ digest: text, semver: text, semverFilter: text, tag: text }),
    layerSelector: fields({ mediaType: text, operation: z.enum(['extract', 'copy']) }),
  },
);

export const helmRepositorySpec = mapping(
  { url: text },
  { ...sourceShape, type: z.enum(['default', 'oci']), insecure: flag, passCredentials: flag, certSecretRef: named },
);

const alias = text.check(z.regex(/^@[^/]+$/, 'must be @ALIAS'));
const aliasPath = text.check(z.regex(/^@[^/]+\//, 'must be @ALIAS/PATH'));
const copy = mapping(
  { from: aliasPath, to: text.check(z.startsWith('@artifact/', 'must start with @artifact/')) },
  { exclude: texts, strategy: z.enum(['Overwrite', 'Merge', 'Extract']) },
);

export const artifactGeneratorSpec = mapping(
  {
    sources: z.array(
      mapping(
        {
          alias: text,
          name: text,
          kind: z.enum(['GitRepository', 'OCIRepository', 'HelmChart', 'ExternalArtifact', 'Bucket']),
        },
        { namespace: text },
      ),
    ),
    artifacts: z.array(mapping({ name: text, copy: z.array(copy) }, { revision: alias, originRevision: alias })),
  },
  { pathPattern: aliasPath, commonMetadata: metadata },
);

export type KustomizationSpec = z.output<typeof kustomizationSpec>;
export type HelmReleaseSpec = z.output<typeof helmReleaseSpec>;
export type HelmChartSpec = z.output<typeof helmChartSpec>;
export type GitRepositorySpec = z.output<typeof gitRepositorySpec>;
export type ArtifactGeneratorSpec = z.output<typeof artifactGeneratorSpec>;
/** What Kustomizations and HelmReleases have in common. */
export type UnitSpec = Pick<HelmReleaseSpec, keyof typeof unitShape>;
