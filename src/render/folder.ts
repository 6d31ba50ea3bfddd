import type { Rendering } from '../model/app.js';
import { filesIn, type Place } from './files.js';
import type { Recipe, RenderRequest } from './types.js';

const MANIFEST = /\.(ya?ml|json)$/i;

export async function folderRecipe({ tree }: RenderRequest, place: Place): Promise<Recipe> {
  const found = place.file ? [] : await filesIn(tree, place, () => false);
  const entries = place.file ? [place.file] : found.filter(({ name }) => MANIFEST.test(name)).map(({ entry }) => entry);
  return {
    input: entries.map(({ path, id }) => [path, id]),
    async run(): Promise<Rendering> {
      const { loadManifests } = await import('../manifest/load.js');
      const contents = await tree.read(entries);
      const parts: Rendering[] = [];
      for (const [i, { path }] of entries.entries()) parts.push(await loadManifests(contents[i] as Buffer, path));
      return {
        resources: parts.flatMap((part) => part.resources),
        errors: parts.flatMap((part) => part.errors),
        warnings: parts.flatMap((part) => part.warnings),
      };
    },
  };
}
