import { entriesOf, isObject, type Json, type JsonObject, setOwn } from '../../model/json.js';

/** What kustomize does with the thing that a path names. */
export type Use =
  /** A manifest, or a folder with a kustomization. */
  | 'resource'
  /** YAML or JSON that steers the build. */
  | 'config'
  /** A patch: a file, or written in place. */
  | 'patch'
  /** A patch that can only be written in place. */
  | 'inline'
  /** A generator's input, as `path` or `key=path`. */
  | 'data'
  | 'env'
  /** The same for a Secret. */
  | 'secret-data'
  | 'secret-env'
  /** The settings of generators and transformers. */
  | 'plugin';

/** Where the paths are. A rule for a key covers each item when its value is a list. */
export interface Rules {
  [key: string]: Use | Rules;
}

const GENERATOR: Rules = { files: 'data', envs: 'env', env: 'env' };

export const KUSTOMIZATION: Rules = {
  resources: 'resource',
  bases: 'resource',
  components: 'resource',
  crds: 'config',
  configurations: 'config',
  openapi: { path: 'config' },
  patches: { path: 'config', patch: 'inline' },
  patchesjson6902: { path: 'config', patch: 'inline' },
  patchesstrategicmerge: 'patch',
  replacements: { path: 'config' },
  configmapgenerator: GENERATOR,
  secretgenerator: { files: 'secret-data', envs: 'secret-env', env: 'secret-env' },
  generators: 'plugin',
  transformers: 'plugin',
  validators: 'plugin',
};

/** For all of kustomize's own generators and transformers. */
export const BUILTIN: Rules = {
  ...GENERATOR,
  path: 'config',
  paths: 'patch',
  patch: 'inline',
  patches: 'inline',
  jsonop: 'inline',
  targetfilepath: 'config',
  replacements: { path: 'config' },
};

/** The other keys that a kustomization may have. One that kustomize gains is refused until we know what it reads. */
export const PATHLESS = [
  'apiVersion',
  'kind',
  'metadata',
  'namePrefix',
  'nameSuffix',
  'namespace',
  'commonLabels',
  'labels',
  'commonAnnotations',
  'images',
  'imageTags',
  'replicas',
  'vars',
  'sortOptions',
  'generatorOptions',
  'buildMetadata',
];

/** Go reads JSON keys without regard to case, with Unicode's idea of case. */
export function fold(key: string): string {
  return key.toUpperCase().toLowerCase();
}

type Rewrite = (reference: string, use: Use) => Promise<string>;

async function rewriteUnder(value: Json, rule: Use | Rules, rewrite: Rewrite): Promise<Json> {
  if (Array.isArray(value)) return Promise.all(value.map((item) => rewriteUnder(item, rule, rewrite)));
  if (typeof rule !== 'string') return isObject(value) ? rewriteReferences(value, rule, rewrite) : value;
  return value === null || value === '' || isObject(value) ? value : rewrite(String(value), rule);
}

/** A copy in which every path has been through `rewrite`. */
export async function rewriteReferences(object: JsonObject, rules: Rules, rewrite: Rewrite): Promise<JsonObject> {
  const copy: JsonObject = { ...object };
  await Promise.all(
    entriesOf(object).map(async ([key, value]) => {
      const rule = Object.hasOwn(rules, fold(key)) ? rules[fold(key)] : undefined;
      if (rule) setOwn(copy, key, await rewriteUnder(value, rule, rewrite));
    }),
  );
  return copy;
}
