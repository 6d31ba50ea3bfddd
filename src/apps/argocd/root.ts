// The top of the tree: what someone once gave to `kubectl apply`, or to the first Application.
import { posix } from 'node:path';
import { digest } from '../../manifest/json.js';
import type { ResolveRequest } from '../../model/app.js';
import { at, listAt, stringAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { prepare } from '../../render/index.js';
import { keysOf } from '../keys.js';
import type { ResolvedUnit, ResolveScope, UnitScope } from '../units/types.js';
import { rootFiles } from './root-files.js';
import { SettingsReader } from './settings-reader.js';
import { type ArgoUnit, DEFAULT_NAMESPACE } from './unit.js';

export function isDefinition({ apiVersion, kind }: Resource): boolean {
  return apiVersion.startsWith('argoproj.io/') && ['Application', 'ApplicationSet', 'AppProject'].includes(kind);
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

async function resolve(
  { sealed, capabilities, releaseHost }: ResolveRequest,
  scope: ResolveScope,
): Promise<ResolvedUnit> {
  const { settings, context, root, fetcher, cluster } = scope;
  const { tree, format, exclude } = await rootFiles(root, settings.path);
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
