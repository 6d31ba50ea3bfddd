import type { Resolved, ResolveRequest } from '../../../model/app.js';
import type { Path } from '../../../model/json.js';
import type { FieldUse, Place } from '../../../model/places.js';
import type { RenderRequest } from '../../../render/types.js';
import type { PinnedChart } from '../../../sources/fetcher.js';
import type { Tree } from '../../../sources/tree.js';
import type { Definition, ResolveScope } from '../../units/types.js';
import type { Source } from '../schema.js';

/** One source of an Application, fetched. */
export interface SourceContext {
  definition: Definition;
  /** Where the source stands in the Application. */
  field: Path;
  /** With the overrides of `.argocd-source.yaml`. */
  source: Source;
  /** For a chart from a repository, the tree's own. */
  tree: Tree;
  /** From the root of `tree`. */
  folder: string;
  chart?: PinnedChart;
  /** The trees of the sources that have a `ref`. */
  refs: ReadonlyMap<string, Tree>;
  /** What every renderer is given. */
  base: RenderRequest;
  request: ResolveRequest;
  scope: ResolveScope;
  /** Fills in the build environment's variables. */
  expand(text: string): string;
  /** Where an edit may change a field of the source. Nowhere, for an Application that a set made. */
  placeOf(use: FieldUse, ...path: Path): Place[];
}

export type ResolvedSource = Omit<Resolved, 'revision'> & { renderer?: 'helm' | 'kustomize' | 'jsonnet' };
