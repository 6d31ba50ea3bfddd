// The top of the tree: what someone once gave to `kubectl apply`, or to the first Application.
import { posix } from 'node:path';
import { digest } from '../../manifest/json.js';
import type { ResolveRequest } from '../../model/app.js';
import { stringAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { prepare } from '../../render/index.js';
import { hostAndPath } from '../../sources/git/address.js';
import { keysOf } from '../keys.js';
import type { ResolvedUnit, ResolveScope, UnitScope } from '../units/types.js';
import { rootFiles } from './root-files.js';
import { SettingsReader } from './settings-reader.js';
import { type ArgoUnit, DEFAULT_NAMESPACE } from './unit.js';
import { sourcesOfApplication } from './written.js';

export function isDefinition({ apiVersion, kind }: Resource): boolean {
  return apiVersion.startsWith('argoproj.io/') && ['Application', 'ApplicationSet', 'AppProject'].includes(kind);
}

/** The folders below the root's that Applications render. */
function foldersOfApplications(scope: UnitScope): string[] {
  const sources = scope.all('Application').flatMap(({ resource }) => sourcesOfApplication(resource));
  const folders = sources.flatMap((source) => stringAt(source, 'path') ?? []).map((path) => posix.join(path, '/'));
  const top = posix.join(scope.settings.path, '/').replace(/^\/$/, '');
  return [...new Set(folders)].filter((folder) => folder.startsWith(top) && folder !== top && folder !== './').sort();
}

function isOwnUrl({ context, settings }: UnitScope, url: string): boolean {
  const source = context.settings.sources.get(settings.source);
  return !!source && [source.url, ...(source.aliases ?? [])].some((own) => hostAndPath(own) === hostAndPath(url));
}

async function resolveFiles(
  { sealed, capabilities, releaseHost }: ResolveRequest,
  scope: ResolveScope,
): Promise<ResolvedUnit> {
  const { settings, context, root, fetcher, cluster } = scope;
  const { tree, format, exclude } = await rootFiles(root, settings.path, (url) => isOwnUrl(scope, url));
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
      helm: format === 'chart' ? { release: settings.name, values: [], repositories: [], asTemplate: true } : undefined,
    },
    exclude,
    vars: settings.vars && { ...context.settings.clusters.get(cluster)?.vars, ...settings.vars, cluster },
    keys: keysOf(settings, sealed),
  });
  if (format !== 'folder') return resolved;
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

/** A tree with no definition would otherwise pass for a sound one. */
async function resolve(request: ResolveRequest, scope: ResolveScope): Promise<ResolvedUnit> {
  const resolved = await resolveFiles(request, scope);
  const { name, path } = scope.settings;
  return {
    ...resolved,
    async render() {
      const rendering = await resolved.render();
      if (rendering.errors.length > 0 || rendering.resources.some(({ resource }) => isDefinition(resource)))
        return rendering;
      const message = `no Application, ApplicationSet or AppProject comes out of it. Is it the right path for [argocd.${name}]?`;
      return { ...rendering, warnings: [...rendering.warnings, { code: 'empty', message, source: path || '.' }] };
    },
  };
}

export async function openRoot({ settings }: UnitScope): Promise<ArgoUnit> {
  const namespace = settings.namespace ?? DEFAULT_NAMESPACE;
  return {
    namespace,
    argoNamespaces: [namespace],
    isUnlimited: true,
    settingsReader: new SettingsReader(),
    path: settings.path,
    cascades: false,
    resolve,
    policy: { helm: { hookRules: 'argocd' } },
  };
}
