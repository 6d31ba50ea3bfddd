// The top of the tree: what someone once gave to `kubectl apply`, or to the first Application.
import { posix } from 'node:path';
import { digest } from '../../manifest/json.js';
import type { ResolveRequest } from '../../model/app.js';
import { at, listAt, stringAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { locate, nameWithin, parentOf, type TreeNode } from '../../render/files.js';
import { prepare } from '../../render/index.js';
import { CHART, isManifestName, KUSTOMIZATIONS, namesIn } from '../../render/markers.js';
import type { Tree } from '../../sources/tree.js';
import { keysOf } from '../keys.js';
import type { ResolvedUnit, ResolveScope, UnitScope } from '../units/types.js';
import { type ArgoUnit, DEFAULT_NAMESPACE } from './unit.js';

export function isDefinition({ apiVersion, kind }: Resource): boolean {
  return apiVersion.startsWith('argoproj.io/') && ['Application', 'ApplicationSet', 'AppProject'].includes(kind);
}

/** For a file's text, which may be a template. */
export function mayDefine(text: string): boolean {
  return (
    text.includes('argoproj.io/') && /^[ \t-]*"?kind"?:\s*["']?(Application|ApplicationSet|AppProject)\b/m.test(text)
  );
}

/** The folders below the root's that Applications render. */
function foldersOfApplications(scope: UnitScope): string[] {
  const sources = scope
    .all('Application')
    .flatMap(({ resource }) => [at(resource, 'spec', 'source'), ...listAt(resource, 'spec', 'sources')]);
  const folders = sources.flatMap((source) => stringAt(source, 'path') ?? []).map((path) => posix.join(path, '/'));
  const top = posix.join(scope.settings.path, '/').replace(/^\/$/, '');
  return [...new Set(folders)].filter((folder) => folder.startsWith(top) && folder !== top && folder !== './').sort();
}

/** A chart further down is some Application's, and so is a kustomization with no definition in its folder. */
async function foldersOfOthers(tree: Tree, { real, entries }: TreeNode): Promise<string[]> {
  const foldersWith = (names: string[]): string[] =>
    entries.flatMap(({ path }) => (names.includes(posix.basename(path)) ? parentOf(path) : []));
  const [charts, kustomizations] = [foldersWith([CHART]), foldersWith(KUSTOMIZATIONS)];
  const isIn = (folders: string[], path: string): boolean => folders.some((folder) => path.startsWith(`${folder}/`));
  const files = entries.filter(({ path }) => isManifestName(path) && isIn(kustomizations, path) && !isIn(charts, path));
  const texts = await tree.read(files);
  const defining = files.filter((_, i) => mayDefine(String(texts[i])));
  const plain = kustomizations.filter((folder) => !defining.some(({ path }) => isIn([folder], path)));
  const outermost = plain.filter((folder) => !isIn(kustomizations, folder));
  return [...charts, ...outermost].map((folder) => `/${nameWithin(real, folder)}`);
}

async function resolve(
  { sealed, capabilities, releaseHost }: ResolveRequest,
  scope: ResolveScope,
): Promise<ResolvedUnit> {
  const { settings, context, root: tree, fetcher, cluster } = scope;
  const node = await locate(tree, settings.path);
  const isFolder = !!node && !node.file && namesIn(node, [CHART, ...KUSTOMIZATIONS]).length === 0;
  const isChart = !!node && namesIn(node, [CHART, ...KUSTOMIZATIONS]).at(-1) === CHART;
  const { revision, ...resolved } = await prepare({
    ...context.renderServices,
    tree,
    fetcher,
    capabilities,
    releaseHost,
    path: settings.path,
    include: [],
    namespace: settings.namespace ?? DEFAULT_NAMESPACE,
    app: {
      name: scope.name,
      renamed: false,
      fromAppSet: false,
      helm: isChart ? { release: settings.name, values: [], repositories: [], asTemplate: true } : undefined,
    },
    exclude: isFolder ? await foldersOfOthers(tree, node) : [],
    vars: settings.vars && { ...context.settings.clusters.get(cluster)?.vars, ...settings.vars, cluster },
    keys: keysOf(settings, sealed),
  });
  if (!isFolder) return resolved;
  const taken = foldersOfApplications(scope);
  const isOwn = ({ source = '' }: { source?: string }): boolean => !taken.some((folder) => source.startsWith(folder));
  const keyOf = (key: string | undefined): string | undefined => key && digest([key, taken]);
  return {
    ...resolved,
    inputKey: keyOf(resolved.inputKey),
    async render() {
      const { resources, warnings, inputKey, ...rest } = await resolved.render();
      const own = resources.filter((desired) => isDefinition(desired.resource) || isOwn(desired));
      return { ...rest, resources: own, warnings: warnings.filter(isOwn), inputKey: keyOf(inputKey) };
    },
  };
}

export async function openRoot({ settings }: UnitScope): Promise<ArgoUnit> {
  const namespace = settings.namespace ?? DEFAULT_NAMESPACE;
  return {
    namespace,
    argoNamespaces: [namespace],
    isUnlimited: true,
    path: settings.path,
    cascades: false,
    resolve,
    policy: { helm: { hookRules: 'argocd' } },
  };
}
