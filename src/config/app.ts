import { posix } from 'node:path';
import * as z from 'zod/mini';
import type { JsonObject } from '../model/json.js';
import {
  appNamespace,
  type ConfigDefaults,
  cron,
  defaulted,
  inRepository,
  matching,
  onDisk,
  optional,
  ref,
  required,
  table,
  text,
  variables,
} from './fields.js';
import { kustomizeSchema, resolveKustomize } from './kustomize.js';
import { policyShape, resolvePolicy } from './policy.js';
import type { AppSetSettings, AppSettings } from './settings.js';

const clusterList = z.array(text).check(z.minLength(1, 'must name a cluster'));

/** A TOML date arrives as null, which would make Helm drop the value. */
function isJson(value: unknown): boolean {
  if (typeof value === 'object') return value !== null && Object.values(value).every(isJson);
  return typeof value !== 'number' || Number.isFinite(value);
}

const helmValues = z
  .record(z.string(), z.unknown())
  .check(z.refine(isJson, 'must hold no date, time, inf or nan: put such a value in quotes'));

const chartRepository = matching(/^(https?|oci):\/\/\S+$/, 'an https, http or oci address');

const namespaceMetadata = table({
  labels: optional(z.record(text, z.string()), 'Labels that the app keeps on its namespace.'),
  annotations: optional(z.record(text, z.string()), 'Annotations that the app keeps on its namespace.'),
});

const appShape = {
  source: optional(text, 'A name under [sources]. Needed when there are several.'),
  cluster: optional(text, 'A name under [clusters]. With several, give this, clusters or stages.'),
  clusters: optional(clusterList, 'Clusters that get the app together.'),
  stages: optional(
    z.array(clusterList).check(z.minLength(1, 'must name a cluster')),
    'Lists of clusters. Each gets a commit once the one before is healthy at it.',
  ),
  path: optional(inRepository, "Manifests, a kustomization or a chart. Default: the root, or a set's matching folder."),
  namespace: optional(appNamespace, 'For resources that name none.'),
  create_namespace: optional(
    z.union([z.boolean(), namespaceMetadata], 'must be true, false, or a table with labels and annotations as text'),
    'Create the namespace if it is missing. It is never deleted.',
  ),
  vars: optional(variables, "Values for ${name}, over the cluster's."),
  ref: optional(ref, "A branch, tag or commit in place of the source's."),
  schedule: optional(cron, "A cron schedule in place of the daemon's."),
  depends_on: optional(z.array(text), 'Apps that must be in sync and healthy first.'),
  include: optional(z.array(text), 'Globs under path; only matching files are read.'),
  exclude: optional(z.array(text), 'Globs under path; matching files are not read.'),
  substitute: defaulted(z.boolean(), false, 'Replace ${name} in the manifests too.'),
  sops_key_file: optional(text, 'The age keys for files that SOPS encrypted.'),
  helm: optional(
    table({
      chart: optional(
        matching(/^(oci:\/\/[^\s/]+(\/[^\s/:@]+)+|[^\s/:@]+)$/, 'oci://HOST/NAME with no tag, or the name of a chart'),
        'A chart to fetch: oci://HOST/NAME, or a name in repository.',
      ),
      repository: optional(chartRepository, 'The Helm repository or registry that has the chart.'),
      version: optional(text, 'A version, range or sha256 digest of the chart. Default: the highest release.'),
      release: optional(text, "The release name. Default: the app's name."),
      values: optional(z.array(text), 'Values files, from path or with a leading / from the root; later ones win.'),
      set: optional(helmValues, 'Values that win over those of the values files.'),
      crds: defaulted(z.enum(['update', 'create', 'skip']), 'update', "What to do with the chart's crds/ folder."),
      generated: defaulted(
        z.enum(['keep', 'renew']),
        'keep',
        'Whether random values are made anew when the inputs change.',
      ),
      repositories: optional(
        z.array(chartRepository),
        'Places from which this app may fetch charts, beside [[remotes]].',
      ),
    }),
    'For a chart: one at path, or one that is fetched.',
  ),
  kustomize: optional(kustomizeSchema, 'A kustomization over whatever the app renders.'),
  ...policyShape,
};

export const appSchema = table(appShape);

export const appSetSchema = table({
  glob: required(inRepository, 'Folders that become apps; each {name} captures one step as ${name}.'),
  name: required(text, 'The name of each app, such as "${team}-${app}".'),
  prune_vanished: defaulted(z.boolean(), false, 'Delete the objects of an app whose folder went.'),
  ...appShape,
});

function tidy(path: string): string {
  return posix.normalize(path).replace(/\/$/, '');
}

function chartOf({
  chart,
  repository,
  version,
}: Partial<Record<'chart' | 'repository' | 'version', string>>): NonNullable<AppSettings['helm']>['chart'] {
  if (!chart) return undefined;
  const slash = chart.lastIndexOf('/');
  return { repository: repository ?? chart.slice(0, slash), name: chart.slice(slash + 1), version };
}

export function resolveApp(name: string, app: z.output<typeof appSchema>, defaults: ConfigDefaults): AppSettings {
  const crds = app.helm?.crds ?? 'update';
  return {
    name,
    source: app.source ?? defaults.source,
    stages: app.stages ?? [app.clusters ?? [app.cluster ?? defaults.cluster]],
    path: tidy(app.path ?? '').replace(/^\.$/, ''),
    namespace: app.namespace,
    createNamespace: app.create_namespace === true ? {} : app.create_namespace || undefined,
    vars: app.vars,
    kustomize: app.kustomize && resolveKustomize(app.kustomize),
    ref: app.ref,
    schedule: app.schedule,
    dependsOn: app.depends_on ?? [],
    include: app.include ?? [],
    exclude: app.exclude ?? [],
    substitute: app.substitute,
    sopsKeyFile: onDisk(defaults.folder, app.sops_key_file),
    helm: app.helm && {
      chart: chartOf(app.helm),
      release: app.helm.release,
      values: app.helm.values ?? [],
      set: app.helm.set as JsonObject | undefined,
      crds: app.helm.crds,
      generated: app.helm.generated,
      repositories: app.helm.repositories ?? [],
    },
    policy: { ...resolvePolicy(app), ...(crds !== 'update' && { helm: { crds: { install: crds, upgrade: crds } } }) },
  };
}

export function resolveAppSet(
  name: string,
  set: z.output<typeof appSetSchema>,
  defaults: ConfigDefaults,
): AppSetSettings {
  return {
    name,
    glob: tidy(set.glob),
    pruneVanished: set.prune_vanished,
    app: { ...resolveApp(set.name, set, defaults), path: set.path === undefined ? '' : tidy(set.path) },
  };
}
