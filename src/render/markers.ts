import { nameWithin, type TreeNode } from './files.js';

// The files that make a folder more than a folder of manifests.

export const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
export const CHART = 'Chart.yaml';

export function isManifestName(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

/** Those of the names that lie directly in the folder. */
export function namesIn({ real, file, entries }: TreeNode, names: string[]): string[] {
  return file ? [] : entries.map(({ path }) => nameWithin(real, path)).filter((name) => names.includes(name));
}
