// The top of the tree: what someone once gave to `kubectl apply`, or to the first Application.
import { posix } from 'node:path';
import { digest } from '../../manifest/json.js';
import type { Rendering, ResolveRequest } from '../../model/app.js';
import { type Json, stringAt } from '../../model/json.js';
import { mergePins, usesHelm } from '../../model/pin.js';
import type { Problem } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { prepare } from '../../render/index.js';
import { merged } from '../../render/rendering.js';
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

/** The folders at or below `path` that Applications render, from any repository and from the tree's own. */
function foldersOfApplications(scope: UnitScope, path: string): { all: string[]; own: string[] } {
  const sources = scope.all('Application').flatMap(({ resource }) => sourcesOfApplication(resource));
  const foldersOf = (some: Json[]): string[] =>
    [...new Set(some.flatMap((source) => stringAt(source, 'path') || []).map((each) => posix.join(each, '/')))]
      .filter((folder) => folder.startsWith(folderOf(path)) && folder !== './')
      .sort();
  const own = sources.filter((source) => isOwnUrl(scope, stringAt(source, 'repoURL') ?? ''));
  return { all: foldersOf(sources), own: foldersOf(own) };
}

function isIn(folders: string[], { source = '' }: { source?: string }): boolean {
  return folders.some((folder) => source.startsWith(folder));
}

/** The address may be that of a mirror, or of another repository that has a folder of the same name. */
function inDoubt(folder: string): Problem {
  const message =
    "its objects are left to an Application that renders this folder from another address. If that is this repository, add it to the source's aliases. If not, nothing applies them: rename the folder";
  return { code: 'ambiguous-folder', message, source: folder };
}

function folderOf(path: string): string {
  return posix.join(path, '/').replace(/^\/$/, '');
}

function isOwnUrl({ context, settings }: UnitScope, url: string): boolean {
  const source = context.settings.sources.get(settings.source);
  return !!source && [source.url, ...(source.aliases ?? [])].some((own) => hostAndPath(own) === hostAndPath(url));
}

async function resolveFiles(
  { sealed, capabilities, releaseHost }: ResolveRequest,
  scope: ResolveScope,
  path: string,
): Promise<ResolvedUnit> {
  const { settings, context, root, fetcher, cluster } = scope;
  const { tree, format, exclude } = await rootFiles(root, path, (url) => isOwnUrl(scope, url));
  const { revision, ...resolved } = await prepare({
    ...context.renderServices,
    tree,
    fetcher,
    capabilities,
    releaseHost,
    path,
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
  // An Application that renders the only path takes the root's place altogether.
  const isOneOfSeveral = !!settings.morePaths?.length;
  if (format !== 'folder' && !isOneOfSeveral) return resolved;
  const rendered = foldersOfApplications(scope, path);
  const isTaken = isOneOfSeveral && rendered.own.includes(folderOf(path));
  const taken = format === 'folder' ? rendered.all.filter((folder) => folder !== folderOf(path)) : [];
  const isOwn = (item: { source?: string }): boolean => !isTaken && !isIn(taken, item);
  const keyOf = (key: string | undefined): string | undefined => key && digest([key, taken, rendered.own]);
  return {
    ...resolved,
    inputKey: keyOf(resolved.inputKey),
    async render() {
      const { resources, warnings, inputKey, ...rest } = await resolved.render();
      const own = resources.filter((desired) => isDefinition(desired.resource) || isOwn(desired));
      const unclaimed = resources.filter((desired) => !isDefinition(desired.resource) && !isIn(rendered.own, desired));
      const doubts = taken.filter((folder) => unclaimed.some((desired) => isIn([folder], desired))).map(inDoubt);
      return { ...rest, resources: own, warnings: [...warnings.filter(isOwn), ...doubts], inputKey: keyOf(inputKey) };
    },
  };
}

async function resolve(request: ResolveRequest, scope: ResolveScope): Promise<ResolvedUnit> {
  const { name, path, morePaths = [] } = scope.settings;
  const paths = [...new Set([path, ...morePaths])];
  const parts: ResolvedUnit[] = [];
  for (const each of paths) {
    // An app remembers the generated values of one chart.
    const releaseHost = parts.some(({ pins }) => usesHelm(pins)) ? undefined : request.releaseHost;
    parts.push(await resolveFiles({ ...request, releaseHost }, scope, each));
  }
  const keyFrom = (keys: (string | undefined)[]): string | undefined =>
    keys.includes(undefined) ? undefined : digest(keys as Json);
  // A path with no definition would otherwise pass for a sound one.
  const warningsOf = ({ errors, resources }: Rendering, i: number): Problem[] => {
    if (errors.length > 0 || resources.some(({ resource }) => isDefinition(resource))) return [];
    const message = `no Application, ApplicationSet or AppProject comes out of it. Is it the right path for [argocd.${name}]?`;
    return [{ code: 'empty', message, source: paths[i] || '.' }];
  };
  return {
    inputKey: keyFrom(parts.map(({ inputKey }) => inputKey)),
    pins: mergePins(...parts.map(({ pins }) => pins)),
    inputs: parts.flatMap(({ inputs }) => inputs ?? []),
    places: parts.flatMap(({ places }) => places ?? []),
    async render() {
      const renderings = await Promise.all(parts.map((part) => part.render()));
      return {
        ...merged([...renderings, { warnings: renderings.flatMap(warningsOf) }]),
        inputKey: keyFrom(renderings.map(({ inputKey }, i) => inputKey ?? parts[i]?.inputKey)),
      };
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
