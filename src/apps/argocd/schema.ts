// The fields of an Application and an AppProject. docs/argocd.md says which of them have no effect.
import * as z from 'zod/mini';
import type { JsonObject } from '../../model/json.js';
import { fields, refused } from '../units/fields.js';

export const text = z.string();
export const flag = z.boolean();
export const texts = z.array(text);
export const textMap = z.record(text, text);
export const anyMap = z.record(text, z.unknown()) as unknown as z.ZodMiniType<JsonObject>;
export const noEffect = z.unknown();

const forTemplates = { kubeVersion: text, apiVersions: texts, namespace: text, version: text };

const helm = fields({
  ...forTemplates,
  releaseName: text,
  valueFiles: texts,
  ignoreMissingValueFiles: flag,
  values: text,
  valuesObject: anyMap,
  parameters: z.array(fields({ name: text, value: text, forceString: flag })),
  fileParameters: z.array(fields({ name: text, path: text })),
  passCredentials: flag,
  skipCrds: flag,
  skipTests: flag,
  skipSchemaValidation: flag,
});

const patchTarget = fields({
  group: text,
  version: text,
  kind: text,
  name: text,
  namespace: text,
  labelSelector: text,
  annotationSelector: text,
});

const count = z.union([z.int(), text.check(z.regex(/^\d+$/))], 'must be a whole number');

const kustomize = fields({
  ...forTemplates,
  namePrefix: text,
  nameSuffix: text,
  images: texts,
  replicas: z.array(z.extend(fields({}), { name: text, count })),
  commonLabels: textMap,
  forceCommonLabels: flag,
  labelWithoutSelector: flag,
  labelIncludeTemplates: flag,
  commonAnnotations: textMap,
  forceCommonAnnotations: flag,
  commonAnnotationsEnvsubst: flag,
  patches: z.array(fields({ path: text, patch: text, target: patchTarget, options: z.record(text, flag) })),
  components: texts,
  ignoreMissingComponents: flag,
});

const jsonnetVariables = z.array(z.extend(fields({ code: flag }), { name: text, value: text }));

const directory = fields({
  recurse: flag,
  include: text,
  exclude: text,
  disableExtensionFilter: flag,
  jsonnet: fields({ extVars: jsonnetVariables, tlas: jsonnetVariables, libs: texts }),
});

export const sourceSchema = z.extend(
  fields({
    path: text,
    chart: text,
    targetRevision: text,
    tagPrefix: text,
    ref: text,
    name: text,
    helm,
    kustomize,
    directory,
    plugin: refused('trueup runs no config management plugin'),
  }),
  { repoURL: text },
);

export type Source = z.output<typeof sourceSchema>;

const ignored = { jsonPointers: texts, jqPathExpressions: texts, managedFieldsManagers: texts };
/** In `argocd-cm`, where Argo CD passes over other keys. */
export const ignoredFields = z.partial(z.object(ignored));

export const applicationSchema = z.extend(
  fields({
    source: sourceSchema,
    sources: z.array(sourceSchema),
    sourceHydrator: refused('point source at the hydrated branch'),
    syncPolicy: fields({
      automated: fields({ enabled: flag, prune: flag, selfHeal: flag, allowEmpty: flag }),
      syncOptions: texts,
      retry: fields({ limit: z.int(), refresh: flag, backoff: noEffect }),
      managedNamespaceMetadata: fields({ labels: textMap, annotations: textMap }),
    }),
    ignoreDifferences: z.array(fields({ group: text, kind: text, name: text, namespace: text, ...ignored })),
    project: text,
    info: noEffect,
    revisionHistoryLimit: noEffect,
  }),
  { destination: fields({ server: text, name: text, namespace: text }) },
);

export type Application = z.output<typeof applicationSchema>;

const kinds = z.array(fields({ group: text, kind: text, name: text }));

export const projectSchema = fields({
  sourceRepos: texts,
  sourceNamespaces: texts,
  destinations: z.array(fields({ server: text, name: text, namespace: text })),
  permitOnlyProjectScopedClusters: flag,
  destinationServiceAccounts: z.array(fields({ server: text, namespace: text, defaultServiceAccount: text })),
  clusterResourceWhitelist: kinds,
  clusterResourceBlacklist: kinds,
  namespaceResourceWhitelist: kinds,
  namespaceResourceBlacklist: kinds,
  syncWindows: z.array(noEffect),
  signatureKeys: z.array(refused('give the source an allowed_signers_file in config.toml')),
  sourceIntegrity: refused('give the source an allowed_signers_file in config.toml'),
  description: noEffect,
  roles: noEffect,
  orphanedResources: noEffect,
});

export type ProjectSpec = z.output<typeof projectSchema>;

/** What may stand beside `spec`. */
export const outerSchema = fields({
  apiVersion: z.literal('argoproj.io/v1alpha1'),
  kind: text,
  metadata: noEffect,
  spec: noEffect,
  status: noEffect,
  operation: noEffect,
});
