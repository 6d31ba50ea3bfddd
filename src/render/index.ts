import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { digest } from '../manifest/json.js';
import type { Resolved } from '../model/app.js';
import { mergePins, type Pin } from '../model/pin.js';
import { VERSION } from '../model/version.js';
import { ScratchFolders } from '../programs/scratch.js';
import { RenderCache } from './cache.js';
import { joinInside, locate, type Place } from './files.js';
import { CHART, KUSTOMIZATIONS, namesIn } from './markers.js';
import { missingPath } from './missing-path.js';
import { folderRecipe } from './plain/index.js';
import { failed, merged } from './rendering.js';
import { openStore } from './store.js';
import type { Recipe, RenderRequest, RenderServices, Tool } from './types.js';
import { foreignFiles, refuseIdleKeys } from './unheeded.js';
import { RendererVersions } from './versions.js';

function toolFor(place: Place, { app }: RenderRequest): Tool {
  const isChart = namesIn(place, [CHART]).length > 0;
  if (namesIn(place, KUSTOMIZATIONS).length > 0 && !(isChart && app.helm)) return 'kustomization';
  return isChart ? 'chart' : 'folder';
}

async function recipeFor(tool: Tool, request: RenderRequest, place: Place): Promise<Recipe> {
  if (tool === 'chart') return (await import('./helm/index.js')).chartRecipe(request, place);
  if (tool === 'kustomization') return (await import('./kustomize/index.js')).kustomizeRecipe(request, place);
  return folderRecipe(request, place);
}

export function openRenderServices(cacheDir: string): RenderServices {
  const scratch = new ScratchFolders();
  const store = openStore(join(cacheDir, 'render'));
  const versions = new RendererVersions(openStore(join(cacheDir, 'versions')), scratch);
  return { scratch, versions, downloads: store, cache: new RenderCache(store, versions) };
}

/** Works out what an app's rendering depends on, without rendering it. The caller pins the tree. */
export async function prepare(request: RenderRequest): Promise<Resolved> {
  const { tree, vars } = request;
  const path = joinInside('', request.path);
  const place = await locate(tree, path);
  if (!place) throw await missingPath(tree, path);
  const tool = toolFor(place, request);
  let recipe: Recipe;
  try {
    recipe = await recipeFor(tool, request, place);
    await refuseIdleKeys(tool, request, place, recipe);
  } catch (error) {
    return { revision: tree.commit, render: async () => failed(error) };
  }
  const warnings = await foreignFiles(tool, request, place);
  // The tree counts by the files that are read, not by its commit, so that a commit elsewhere changes nothing.
  const content = [VERSION, tool, recipe.input, vars ?? null, warnings.map(({ source }) => source ?? '')];
  const keyWith = (pins: Pin[]): string => digest([...content, ...pins.map(({ name, version }) => [name, version])]);
  const pins = mergePins(recipe.pins);
  const inputKey = keyWith(pins);
  return {
    revision: tree.commit,
    inputKey,
    pins,
    inputs: [...new Set([path, place.real, ...recipe.paths])],
    async render() {
      const rendering = merged([await recipe.run().catch(failed), { warnings }]);
      const actual = mergePins(pins, rendering.pins);
      return isDeepStrictEqual(actual, pins) ? rendering : { ...rendering, inputKey: keyWith(actual) };
    },
  };
}
