import { type Problem, TrueupError } from '../model/problem.js';
import { nameWithin, type Place } from './files.js';
import { isManifestName } from './markers.js';
import { selectionOf } from './select.js';
import type { Recipe, RenderRequest, Tool } from './types.js';

// What the user asks for, in config.toml or in another tool's files, and the rendering would pass over.

const INSTEAD = {
  kustomization: 'its resources say what is built',
  chart: 'its values and .helmignore say what is rendered',
};

const FOREIGN: [RegExp, string][] = [
  [/^\.argocd-source(-[^/]+)?\.yaml$/, "Argo CD's overrides are not read: move them to the kustomization or to values"],
  [/(^|\/)\.sourceignore$/, "Flux's .sourceignore is not read: put its patterns in the app's exclude"],
  [/\.jsonnet$/, 'Jsonnet is not rendered: commit what it generates, and exclude this file'],
];

/** A program builds all or nothing, so it must not be given a file that the app leaves out. */
export async function refuseLeftOut(
  request: RenderRequest,
  root: string,
  paths: string[],
  tool: keyof typeof INSTEAD,
): Promise<void> {
  const { isExcluded, isIncluded } = await selectionOf(request);
  const path = paths.find((one) => isExcluded(nameWithin(root, one)) || !isIncluded(nameWithin(root, one)));
  if (path === undefined) return;
  const message = `include or exclude leaves this file out, but it is part of a ${tool}, where ${INSTEAD[tool]}`;
  throw new TrueupError('unused-key', message, path);
}

/** The folders of an app set may be of every sort, so there a key is refused only when it would have mattered. */
export async function refuseIdleKeys(tool: Tool, request: RenderRequest, place: Place, recipe: Recipe): Promise<void> {
  const { app, include, exclude } = request;
  const refuse = (message: string): never => {
    throw new TrueupError('unused-key', message, place.real || undefined);
  };
  if (tool !== 'chart' && app.helm && !app.isOfSet) refuse('the app has a helm key, and there is no Chart.yaml here');
  if (tool === 'folder' || include.length + exclude.length === 0) return;
  const key = include.length > 0 ? 'include' : 'exclude';
  if (!app.isOfSet) refuse(`the key ${key} does nothing on a ${tool}, where ${INSTEAD[tool]}: remove it`);
  const read = new Set(recipe.paths);
  const own = place.entries
    .map(({ path }) => path)
    .filter((path) => isManifestName(path) && (tool === 'chart' || read.has(path)));
  await refuseLeftOut(request, place.real, own, tool);
}

/** Files that change what Flux or Argo CD renders. */
export async function foreignFiles(
  tool: Tool,
  request: RenderRequest,
  { real, file, entries }: Place,
): Promise<Problem[]> {
  if (file) return [];
  const { isExcluded, isIncluded } = await selectionOf(request);
  const rules = tool === 'folder' ? FOREIGN : FOREIGN.slice(0, 1);
  return entries.flatMap(({ path }) => {
    const name = nameWithin(real, path);
    const message = rules.find(([pattern]) => pattern.test(name))?.[1];
    return message && isIncluded(name) && !isExcluded(name) ? [{ code: 'unread-file', message, source: path }] : [];
  });
}
