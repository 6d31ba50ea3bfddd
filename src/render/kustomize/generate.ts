import { posix } from 'node:path';
import type { JsonObject } from '../../model/json.js';
import { nameWithin, parentOf, type TreeNode } from '../files.js';
import { KUSTOMIZATIONS } from '../markers.js';

/**
 * The kustomization that Flux makes for a folder without one: every `.yaml` and `.yml` file at any depth, but not JSON.
 * A folder that has a kustomization is listed whole, and not entered.
 */
export function generatedKustomization({ real, entries }: TreeNode): JsonObject {
  const names = entries.map(({ path }) => nameWithin(real, path));
  const built = new Set(names.filter((name) => KUSTOMIZATIONS.includes(posix.basename(name))).map(parentOf));
  const resources = names.flatMap((name) => {
    let outermost: string | undefined;
    for (let folder = parentOf(name); folder !== ''; folder = parentOf(folder))
      if (built.has(folder)) outermost = folder;
    return outermost ?? (/\.ya?ml$/.test(name) ? name : []);
  });
  return { resources: [...new Set(resources)].map((name) => `./${name}`) };
}
