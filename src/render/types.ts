import type { AppSettings } from '../config/settings.js';
import type { Rendering, ResolveRequest } from '../model/app.js';
import type { Json, JsonObject, Path } from '../model/json.js';
import type { KustomizeEdits, NamespaceMetadata } from '../model/kustomize.js';
import type { Pin } from '../model/pin.js';
import type { Place } from '../model/places.js';
import type { StringMap } from '../model/resource.js';
import type { ScratchFolders } from '../programs/scratch.js';
import type { MoreKeys, SopsKeys } from '../secrets/sops/open.js';
import type { Fetcher, PinnedChart } from '../sources/fetcher.js';
import type { Tree } from '../sources/tree.js';
import type { RenderCache } from './cache.js';
import type { ParsedFiles } from './plain/parsed-files.js';
import type { RendererVersions } from './versions.js';

export type AppFormat = 'chart' | 'kustomization' | 'folder';

/** What all renderings of a session share. */
export interface RenderServices {
  cache: RenderCache;
  versions: RendererVersions;
  scratch: ScratchFolders;
  parsedFiles: ParsedFiles;
}

/** How the kustomization at `path` is built, where a tool does more than `kustomize build`. */
export interface KustomizeRequest {
  /** Made in the kustomization file itself. */
  edits?: KustomizeEdits;
  /** A folder without a kustomization gets the one that Flux would make. */
  generate?: boolean;
  /** The caller fills variables in after the build, and then calls `withIdentitiesChecked`. */
  unfilled?: boolean;
  /** The error to give for `helmCharts`. */
  refusesCharts?: string;
  /** The file that asks for this. */
  source: string;
}

/** A kustomization over what was rendered. */
export interface Overlay {
  edits: KustomizeEdits;
  /** A chart's objects that go round it. */
  skips?: ('crds' | 'hooks')[];
  /** The file that asks for it. */
  source: string;
}

/** One app on one cluster, with the variables in its settings filled in. */
export interface RenderRequest extends RenderServices, Pick<ResolveRequest, 'capabilities' | 'releaseHost'> {
  tree: Tree;
  path: string;
  /** Bound to this app. */
  fetcher: Fetcher;
  /** A chart that was fetched, in place of one at `path`. Its values files still start at `path`. */
  chart?: PinnedChart;
  namespace?: string;
  app: Pick<AppSettings, 'name' | 'helm'> & { renamed: boolean; fromAppSet: boolean };
  /** Helm values from a secret store, over all others. `id` stands for them in whatever is stored. With `paths`, only those are secret. */
  secretValues?: { values: JsonObject; id: Json; paths?: Path[] };
  include: string[];
  exclude: string[];
  /** Absent without `substitute`. */
  vars?: StringMap;
  keys: SopsKeys;
  moreKeys?: MoreKeys;
  /** Secrets that stand in `kustomize`, `overlays` or the app's own Helm settings. They keep the result out of the cache, and no message quotes them. */
  secretsInEdits?: string[];
  /** With this, `path` is a kustomization whatever else it holds. */
  kustomize?: KustomizeRequest;
  /** Applied in order. */
  overlays?: Overlay[];
  /** Made if it is missing, and never deleted. `source` is the file that asks for it. */
  createNamespace?: NamespaceMetadata & { name: string; source: string };
}

/** A rendering that has not run yet. */
export interface RenderJob {
  /** All that `run` depends on, but for the renderer's version. */
  input: Json;
  /** The renderer, and what was fetched. A git pin is not in the input key: put the ids of its files in `input`. */
  pins: Pin[];
  /** The files and folders that it reads, from the repository's root. */
  paths: string[];
  places?: Place[];
  run(): Promise<Rendering>;
}
