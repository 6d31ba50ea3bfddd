import { posix } from 'node:path';
import * as z from 'zod/mini';
import type { StringMap } from '../model/resource.js';
import {
  type ConfigDefaults,
  inRepository,
  matching,
  namespace,
  onDisk,
  optional,
  required,
  table,
  text,
  variables,
} from './fields.js';
import { policyShape } from './policy.js';

/** The sections whose tables each name a tree that was written for another tool. */
export const TREE_TOOLS = ['flux', 'argocd'] as const;

export interface TreeSettings {
  tool: (typeof TREE_TOOLS)[number];
  name: string;
  source: string;
  /** The cluster that the tool would run on. */
  cluster: string;
  path: string;
  /** For Argo CD: further tops of the same tree. */
  morePaths?: string[];
  /** Argo CD's own. */
  namespace?: string;
  /** Keys of `argocd-cm`, over those of the tree's. */
  argocdCm?: StringMap;
  /** For Flux: the `namespace/name` of the GitRepository that is this source. */
  ownSource?: string;
  ownSourceRoot?: string;
  skipVerify?: string[];
  takeOver: string[];
  sopsKeyFile?: string;
  /** Without those of the cluster. */
  vars?: StringMap;
  /** These two are ceilings for every unit. */
  serviceAccount?: string;
  allowNamespaces?: string[];
}

const treeShape = {
  path: required(inRepository, 'The folder at the top of the tree.'),
  source: optional(text, 'A name under [sources]. Needed when there are several.'),
  cluster: optional(text, 'The cluster that the tool would run on. Needed when there are several.'),
  take_over: policyShape.take_over,
  sops_key_file: optional(text, 'The age keys for files that SOPS encrypted.'),
  vars: optional(variables, "Values for ${name}, over the cluster's."),
  service_account: policyShape.service_account,
  allow_namespaces: policyShape.allow_namespaces,
};

export const fluxTreesSchema = z.record(
  z.string(),
  table({
    ...treeShape,
    own_source: optional(
      matching(/^[^\s/]+\/[^\s/]+$/, 'namespace/name'),
      'The GitRepository or OCIRepository that stands for this source. Default: flux-system/flux-system.',
    ),
    own_source_root: optional(
      inRepository,
      'The folder that is the root of that source, as of an artifact pushed from it.',
    ),
    skip_verify: optional(z.array(text), 'Addresses of sources that are used without their `verify`.'),
  }),
);

export const argoTreesSchema = z.record(
  z.string(),
  table({
    ...treeShape,
    more_paths: optional(z.array(inRepository), 'Further tops of the same tree, each read as `path` is.'),
    namespace: optional(namespace, "Argo CD's own, where Applications lie in others too."),
    argocd_cm: optional(
      z.record(z.string(), z.string()),
      'Keys of argocd-cm, over those of the one that the tree renders.',
    ),
  }),
);

function normalPath(path: string): string {
  return posix.normalize(path).replace(/\/$/, '').replace(/^\.$/, '');
}

export function resolveTrees(
  config: Partial<Record<TreeSettings['tool'], z.output<typeof argoTreesSchema> & z.output<typeof fluxTreesSchema>>>,
  defaults: ConfigDefaults,
): TreeSettings[] {
  return TREE_TOOLS.flatMap((tool) =>
    Object.entries(config[tool] ?? {}).map(([name, tree]) => ({
      tool,
      name,
      source: tree.source ?? defaults.source,
      cluster: tree.cluster ?? defaults.cluster,
      path: normalPath(tree.path),
      morePaths: tree.more_paths?.map(normalPath),
      namespace: tree.namespace,
      argocdCm: tree.argocd_cm,
      ownSource: tree.own_source,
      ownSourceRoot: tree.own_source_root,
      skipVerify: tree.skip_verify,
      takeOver: tree.take_over ?? [],
      sopsKeyFile: onDisk(defaults.folder, tree.sops_key_file),
      vars: tree.vars,
      serviceAccount: tree.service_account,
      allowNamespaces: tree.allow_namespaces,
    })),
  );
}
