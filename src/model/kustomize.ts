// Changes to a kustomization, as plain data in kustomize's own words.
import type { JsonObject } from './json.js';
import type { StringMap } from './resource.js';

export type KustomizeImage = { name: string; newName?: string; newTag?: string; digest?: string };

/** `patch` is written in place, and `path` names a file. */
type KustomizePatch = { patch?: string; path?: string; target?: JsonObject; options?: JsonObject };

type KustomizeLabels = { pairs: StringMap; includeSelectors?: boolean; includeTemplates?: boolean };

export type KustomizeEdits = {
  /** These four overwrite the file's. */
  namespace?: string;
  namePrefix?: string;
  nameSuffix?: string;
  buildMetadata?: string[];
  /** Each is merged into the file's entry of that name, as Flux does. A tag or a digest resets both. */
  images?: KustomizeImage[];
  /** Each takes the place of the file's entry instead, as with `kustomize edit set image`. There `*` keeps a value. */
  replacesImages?: boolean;
  /** Set by name. */
  replicas?: { name: string; count: number }[];
  /** These three follow the file's. */
  patches?: KustomizePatch[];
  components?: string[];
  labels?: KustomizeLabels[];
  ignoreMissingComponents?: boolean;
  /** Merged into the file's. */
  commonLabels?: StringMap;
  commonAnnotations?: StringMap;
  /** A key that the file already has there is an error. */
  protects?: ('commonLabels' | 'labels' | 'commonAnnotations')[];
};

/** For a namespace that an app makes if it is missing. */
export type NamespaceMetadata = { labels?: StringMap; annotations?: StringMap };
