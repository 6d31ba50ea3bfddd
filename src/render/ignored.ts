import { type Problem, TrueupError } from '../model/problem.js';
import { nameWithin, type TreeNode } from './files.js';
import { isManifestName } from './markers.js';
import { selectionOf } from './select.js';
import type { AppFormat, RenderJob, RenderRequest } from './types.js';

// Errors and warnings for settings and files that the rendering would otherwise ignore in silence.

const INSTEAD = {
  kustomization: 'its resources say what is built',
  chart: 'its values and .helmignore say what is rendered',
};

const UNREAD_FILES: [RegExp, string][] = [
  [/^\.argocd-source(-[^/]+)?\.yaml$/, "Argo CD's overrides are not read: move them to the kustomization or to values"],
  [/(^|\/)\.sourceignore$/, "Flux's .sourceignore is not read: put its patterns in the app's exclude"],
  [/\.jsonnet$/, 'Jsonnet is not rendered: commit what it generates, and exclude this file'],
];

/** Kustomize and Helm cannot skip one file, so `include` and `exclude` must not leave out a file that they read. */
export async function refuseExcludedFiles(
  request: RenderRequest,
  root: string,
  paths: string[],
  format: keyof typeof INSTEAD,
): Promise<void> {
  const { isExcluded, isIncluded } = await selectionOf(request);
  const path = paths.find((one) => isExcluded(nameWithin(root, one)) || !isIncluded(nameWithin(root, one)));
  if (path === undefined) return;
  const message = `include or exclude leaves this file out, but it is part of a ${format}, where ${INSTEAD[format]}`;
  throw new TrueupError('unused-key', message, path);
}

/** An app set may mix charts, kustomizations and plain folders, so its keys are refused only where they would drop a file. */
export async function refuseUnusedKeys(
  format: AppFormat,
  request: RenderRequest,
  node: TreeNode,
  job: RenderJob,
): Promise<void> {
  const { app, include, exclude } = request;
  const refuse = (message: string): never => {
    throw new TrueupError('unused-key', message, node.real || undefined);
  };
  if (format !== 'chart' && app.helm && !app.fromAppSet)
    refuse('the app has a helm key, and there is no Chart.yaml here');
  if (format === 'folder' || include.length + exclude.length === 0) return;
  const key = include.length > 0 ? 'include' : 'exclude';
  if (!app.fromAppSet) refuse(`the key ${key} does nothing on a ${format}, where ${INSTEAD[format]}: remove it`);
  const read = new Set(job.paths);
  const own = node.entries
    .map(({ path }) => path)
    .filter((path) => isManifestName(path) && (format === 'chart' || read.has(path)));
  await refuseExcludedFiles(request, node.real, own, format);
}

/** Files that change what Flux or Argo CD renders. */
export async function warnOfUnreadFiles(
  format: AppFormat,
  request: RenderRequest,
  { real, file, entries }: TreeNode,
): Promise<Problem[]> {
  if (file) return [];
  const { isExcluded, isIncluded } = await selectionOf(request);
  const rules = format === 'folder' ? UNREAD_FILES : UNREAD_FILES.slice(0, 1);
  return entries.flatMap(({ path }) => {
    const name = nameWithin(real, path);
    const message = rules.find(([pattern]) => pattern.test(name))?.[1];
    return message && isIncluded(name) && !isExcluded(name) ? [{ code: 'unread-file', message, source: path }] : [];
  });
}
