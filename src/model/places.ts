import type { JsonObject, Path } from './json.js';

/** An object in git that configures an app, such as a HelmRelease, an Application or a ConfigMap of values. */
export interface Declaration {
  kind: string;
  name: string;
  namespace?: string;
  /** The file that it was rendered from, from the repository's root. */
  source: string;
  /** The places of the rendering that it came out of. A patch among them may decide its fields. */
  within?: Place[];
}

/**
 * What a field of a declaration holds:
 * - `values`: Helm values, or the variables that are substituted, as a map
 * - `values-text`: the same, as a string of YAML
 * - `parameters`: a list of `{name, value}`, each as for `--set`
 * - `images`: a list of `{name, newName, newTag, digest}`, as in a kustomization
 * - `image-strings`: a list of `NAME=NEWNAME:TAG`, as for `kustomize edit set image`
 * - `patches`: a list of `{patch, target}`, as in a kustomization
 * - `chart-version`: the version or range of the chart that is fetched
 */
export type FieldUse =
  'values' | 'values-text' | 'parameters' | 'images' | 'image-strings' | 'patches' | 'chart-version';

/**
 * Somewhere in git that decides what an app renders, and that set-image, set-env and promote may edit. A place is only
 * a candidate: an edit is kept if rendering again gives the wanted objects.
 */
export type Place =
  /** With `folder` it is in git. `defaults` are its own values, over those of its subcharts. */
  | { use: 'chart'; folder?: string; defaults(): Promise<JsonObject> }
  | { use: 'values-file' | 'patch-file'; file: string }
  /** A kustomization, with its patches and all that it includes. */
  | { use: 'kustomization'; folder: string }
  /** A field need not be written yet: an override may be added there. */
  | { use: FieldUse; object: Declaration; path: Path }
  /** A file that is no Kubernetes object, such as `.argocd-source.yaml`. */
  | { use: FieldUse; file: string; path: Path }
  /** A setting outside git, by its name in config.toml. It cannot be edited, so a refusal names it. */
  | { use: 'setting'; name: string };
