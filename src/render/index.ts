import { digest } from '../manifest/json.js';
import type { Resolved } from '../model/app.js';
import { problemOf, TrueupError } from '../model/problem.js';
import { VERSION } from '../model/version.js';
import { joinInside, locate } from './files.js';
import { folderRecipe } from './folder.js';
import type { Recipe, RenderRequest } from './types.js';

/** Works out what an app's rendering depends on, and starts no program to do so. */
export async function prepare(request: RenderRequest): Promise<Resolved> {
  const { tree, path } = request;
  const place = await locate(tree, joinInside('', path));
  if (!place) throw new TrueupError('missing-path', `there is no "${path}" at commit ${tree.commit.slice(0, 12)}`);
  const failed = (error: unknown): ReturnType<Recipe['run']> =>
    Promise.resolve({ resources: [], errors: [problemOf(error)], warnings: [] });
  try {
    const recipe = await folderRecipe(request, place);
    return {
      revision: tree.commit,
      inputKey: digest([VERSION, recipe.input]),
      render: () => recipe.run().catch(failed),
    };
  } catch (error) {
    return { revision: tree.commit, render: () => failed(error) };
  }
}
