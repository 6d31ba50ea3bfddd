import type { AppSettings } from '../config/settings.js';
import type { Rendering, ResolveRequest } from '../model/app.js';
import type { Json } from '../model/json.js';
import type { Pin } from '../model/pin.js';
import type { StringMap } from '../model/resource.js';
import type { ScratchFolders } from '../programs/scratch.js';
import type { SopsKeys } from '../secrets/sops/open.js';
import type { Tree } from '../sources/tree.js';
import type { RenderCache } from './cache.js';
import type { Store } from './store.js';
import type { RendererVersions } from './versions.js';

export type AppFormat = 'chart' | 'kustomization' | 'folder';

/** What all renderings of a session share. */
export interface RenderServices {
  cache: RenderCache;
  versions: RendererVersions;
  /** Chart dependencies that were downloaded. */
  downloads: Store;
  scratch: ScratchFolders;
}

/** One app on one cluster, with the variables in its settings filled in. */
export interface RenderRequest extends RenderServices, Pick<ResolveRequest, 'capabilities' | 'releaseHost'> {
  tree: Tree;
  path: string;
  namespace?: string;
  app: Pick<AppSettings, 'name' | 'helm'> & { renamed: boolean; fromAppSet: boolean };
  include: string[];
  exclude: string[];
  /** Absent without `substitute`. */
  vars?: StringMap;
  keys: SopsKeys;
}

/** A rendering that has not run yet. */
export interface RenderJob {
  /** All that `run` depends on, but for the renderer's version. */
  input: Json;
  /** The renderer, and the charts that are downloaded. */
  pins: Pin[];
  /** The files and folders that it reads, from the repository's root. */
  paths: string[];
  run(): Promise<Rendering>;
}
