import type { AppSettings } from '../config/settings.js';
import type { Rendering, ResolveRequest } from '../model/app.js';
import type { Json } from '../model/json.js';
import type { StringMap } from '../model/resource.js';
import type { Keys } from '../secrets/sops/open.js';
import type { Tree } from '../sources/tree.js';
import type { RenderCache } from './cache.js';

export type Tool = 'chart' | 'kustomization' | 'folder';

/** One app on one cluster, with the variables in its keys filled in. */
export interface RenderRequest extends Pick<ResolveRequest, 'capabilities'> {
  tree: Tree;
  cache: RenderCache;
  path: string;
  namespace?: string;
  app: Pick<AppSettings, 'name' | 'helm'> & { renamed: boolean; isOfSet: boolean };
  include: string[];
  exclude: string[];
  /** Absent without `substitute`. */
  vars?: StringMap;
  keys: Keys;
}

/** A rendering that has not run yet. */
export interface Recipe {
  /** All that `run` depends on. */
  input: Json;
  /** The files and folders that it reads, from the repository's root. */
  paths: string[];
  run(): Promise<Rendering>;
}
