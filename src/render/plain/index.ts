import { posix } from 'node:path';
import { TrueupError } from '../../model/problem.js';
import type { TreeEntry } from '../../sources/tree.js';
import { type FoundFile, filesIn, joinInside, locate, type Place, parentOf } from '../files.js';
import { CHART, isManifestName, KUSTOMIZATIONS } from '../markers.js';
import { failed, merged } from '../rendering.js';
import { selectionOf } from '../select.js';
import type { Recipe, RenderRequest } from '../types.js';
import { refuseLeftOut } from '../unheeded.js';
import { plainRecipe } from './files.js';

/** A link such as `LICENSE.md` is not followed, so it may lead anywhere. */
function isOtherFile(name: string): boolean {
  return /[^/]\.(md|txt|sh|png|svg|html)$/i.test(name);
}

/** The outermost of the folders that holds the file. */
function holderOf(name: string, folders: ReadonlyMap<string, unknown>): string | undefined {
  let holder: string | undefined;
  for (let folder = parentOf(name); folder !== ''; folder = parentOf(folder)) if (folders.has(folder)) holder = folder;
  return holder;
}

/** As in Flux, a folder with a kustomization is built, since its patches are not manifests. */
async function nestedRecipe(request: RenderRequest, place: Place, marker: FoundFile): Promise<Recipe> {
  if (posix.basename(marker.name) === CHART) {
    const message = `this chart lies in a folder of plain manifests: give it an app of its own, and add "${parentOf(marker.name)}" to this app's exclude`;
    throw new TrueupError('nested-chart', message, marker.entry.path);
  }
  const { kustomizeRecipe } = await import('../kustomize/index.js');
  const folder = joinInside(place.real, parentOf(marker.name));
  const recipe = await kustomizeRecipe(request, (await locate(request.tree, folder)) as Place);
  const own = recipe.paths.filter((path) => path.startsWith(`${folder}/`) && isManifestName(path));
  await refuseLeftOut(request, place.real, own, 'kustomization');
  return recipe;
}

/** A single file, or every manifest at any depth. */
export async function folderRecipe(request: RenderRequest, place: Place): Promise<Recipe> {
  if (place.file) return plainRecipe(request, [place.file]);
  const { isExcluded, isIncluded } = await selectionOf(request);
  const found = await filesIn(request.tree, place, (name) => isOtherFile(name) || isExcluded(name));
  const markers = new Map<string, FoundFile>();
  for (const file of found) {
    // Chart.yaml sorts first, so a kustomization beside it wins.
    if ([CHART, ...KUSTOMIZATIONS].includes(posix.basename(file.name))) markers.set(parentOf(file.name), file);
  }
  // By real path: a file that links lead to is still one file.
  const files = new Map<string, TreeEntry>();
  const nested = new Set<FoundFile>();
  for (const { name, entry } of found.filter((file) => isIncluded(file.name))) {
    const marker = markers.size > 0 && markers.get(holderOf(name, markers) ?? '');
    if (marker) nested.add(marker);
    else if (isManifestName(name)) files.set(entry.path, entry);
  }
  const recipes = [
    plainRecipe(request, [...files.values()]),
    ...(await Promise.all([...nested].map((marker) => nestedRecipe(request, place, marker)))),
  ];
  return {
    input: recipes.map(({ input }) => input),
    pins: recipes.flatMap(({ pins }) => pins),
    paths: recipes
      .flatMap(({ paths }) => paths)
      .filter((path) => !path.startsWith(`${place.real}/`) && place.real !== ''),
    run: async () => merged(await Promise.all(recipes.map((recipe) => recipe.run().catch(failed)))),
  };
}
