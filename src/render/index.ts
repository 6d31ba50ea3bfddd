import { digest } from '../manifest/json.js';
import type { Resolved } from '../model/app.js';
import { VERSION } from '../model/version.js';
import { joinInside, locate, type Place } from './files.js';
import { CHART, KUSTOMIZATIONS, namesIn } from './markers.js';
import { missingPath } from './missing-path.js';
import { folderRecipe } from './plain/index.js';
import { failed, merged } from './rendering.js';
import type { Recipe, RenderRequest, Tool } from './types.js';
import { foreignFiles, refuseIdleKeys } from './unheeded.js';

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

/** Works out what an app's rendering depends on, and starts neither kustomize nor helm to do so. */
export async function prepare(request: RenderRequest): Promise<Resolved> {
  const { tree, path, vars } = request;
  const place = await locate(tree, joinInside('', path));
  if (!place) throw await missingPath(tree, joinInside('', path));
  const tool = toolFor(place, request);
  let recipe: Recipe;
  try {
    recipe = await recipeFor(tool, request, place);
    await refuseIdleKeys(tool, request, place, recipe);
  } catch (error) {
    return { revision: tree.commit, render: async () => failed(error) };
  }
  const warnings = await foreignFiles(tool, request, place);
  return {
    revision: tree.commit,
    inputKey: digest([VERSION, tool, recipe.input, vars ?? null, warnings.map(({ source }) => source ?? '')]),
    inputs: [...new Set([joinInside('', path), place.real, ...recipe.paths])],
    render: async () => merged([await recipe.run().catch(failed), { warnings }]),
  };
}
