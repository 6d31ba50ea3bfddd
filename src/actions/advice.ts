import type { AppSource } from '../model/app.js';
import type { Tree } from '../sources/tree.js';
import type { AppObject } from './objects.js';
import { inputsOf } from './past.js';
import { readAll } from './source-file.js';

const CHART_PART = /(^|\/)(templates\/|crds\/|Chart\.yaml$)/;
const KUSTOMIZATION = /(^|\/)kustomization(\.ya?ml)?$/i;
const MOST_NAMED = 3;

export function isConfiguration(path: string): boolean {
  return /(\.(ya?ml|json|env|tpl)|Kustomization)$/i.test(path) && !/(^|\/)\./.test(path);
}

/** Where to make by hand a change that the object's own file cannot carry: a patch, a kustomization, a values file. */
export async function filesToEdit(
  tree: Tree,
  source: AppSource,
  object: AppObject,
  clues: string[],
): Promise<string[]> {
  // An integration's inputs are its whole tree; the object has its template, and the app its own file.
  if (source.integration !== 'manifests') return [...new Set([object.source, source.origin.path])];
  const files = (await readAll(tree, await inputsOf(source, tree.commit))).filter(
    ({ path }) => path !== object.source && isConfiguration(path) && !CHART_PART.test(path),
  );
  const isOwn = ({ path }: { path: string }): boolean => path.startsWith(`${source.origin.path}/`);
  const isChart = (await tree.idOf(`${source.origin.path}/Chart.yaml`)) !== undefined;
  const settings = files.filter((file) => (isChart ? true : KUSTOMIZATION.test(file.path) && isOwn(file)));
  const mentioning = files.filter(
    (file) => (isChart || isOwn(file) || settings.length === 0) && clues.some((clue) => file.bytes.includes(clue)),
  );
  const paths = (mentioning.length > 0 ? mentioning : settings).map(({ path }) => path);
  return paths.length > 0 ? paths.slice(0, MOST_NAMED) : [object.source];
}
