// An Application's sources, each rendered as Argo CD's repo server would.
import type { ResolveRequest } from '../../../model/app.js';
import { isObject, type JsonObject, type Path } from '../../../model/json.js';
import type { FieldUse, Place } from '../../../model/places.js';
import { joinInside, locate, missingPath, type TreeNode } from '../../../render/files.js';
import { CHART, KUSTOMIZATIONS, namesIn } from '../../../render/markers.js';
import type { Tree } from '../../../sources/tree.js';
import { keysOf } from '../../keys.js';
import { fieldError } from '../../units/fields.js';
import { secretValuesIn } from '../../units/scope.js';
import type { Definition } from '../../units/types.js';
import type { Source } from '../schema.js';
import { directorySource } from './directory.js';
import { type Asker, type Fetched, fetchSource } from './fetch.js';
import { helmSource } from './helm.js';
import { kustomizeSource } from './kustomize.js';
import { overridden } from './overrides.js';
import type { ResolvedSource, SourceContext } from './types.js';

const TYPES = ['helm', 'kustomize', 'directory'] as const;

/** Argo CD's own files have been read, and its `lookup` finds nothing either. */
const HARMLESS = ['unread-file', 'lookup-offline'];

export interface PlacedSource {
  source: Source;
  field: Path;
}

export interface ApplicationContext extends Asker {
  definition: Definition;
  /** As Argo CD knows the Application. */
  name: string;
  /** The destination's. */
  namespace?: string;
  request: ResolveRequest;
}

/** As Go's `os.Expand`: an unknown variable is empty, and `$$` is a dollar sign. */
function expanderFor(
  { name, namespace = '', project }: ApplicationContext,
  source: Source,
  { pin }: Fetched,
): (text: string) => string {
  const revision = pin.kind === 'oci' ? (pin.digest ?? pin.version) : pin.version;
  const known = new Map(
    Object.entries({
      NAME: name,
      NAMESPACE: namespace,
      PROJECT_NAME: project,
      REVISION: revision,
      REVISION_SHORT: revision.slice(0, 7),
      REVISION_SHORT_8: revision.slice(0, 8),
      SOURCE_PATH: source.path,
      SOURCE_REPO_URL: source.repoURL,
      SOURCE_TARGET_REVISION: source.targetRevision,
    }).map(([key, value]) => [`ARGOCD_APP_${key}`, value]),
  ).set('$', '$');
  return (text) =>
    text.replace(/\$(?:\{([^}]*)\}|\{|([*#$@!?\d-]|\w+))/g, (_, braced, bare) => known.get(braced ?? bare) ?? '');
}

async function typeOf(
  { source, chart, definition, field }: SourceContext,
  node: TreeNode,
): Promise<(typeof TYPES)[number]> {
  const [type, second] = TYPES.filter((key) => source[key]);
  if (second) throw await fieldError(definition, [...field, second], `cannot be given with ${type}`);
  if (chart && type && type !== 'helm')
    throw await fieldError(definition, [...field, type], 'cannot be given with a chart');
  if (chart) return 'helm';
  // Of a kustomization and a chart, the one that Argo CD's walk meets last counts.
  const marker = namesIn(node, [CHART, ...KUSTOMIZATIONS]).at(-1);
  return type ?? (marker === undefined ? 'directory' : marker === CHART ? 'helm' : 'kustomize');
}

function placesIn(
  { definition }: ApplicationContext,
  field: Path,
  overrides: Map<string, JsonObject>,
): SourceContext['placeOf'] {
  const { kind, name, namespace, source, template, written } = definition;
  return (use: FieldUse, ...path: Path): Place[] => [
    ...(template
      ? []
      : [{ use, object: { kind, name, namespace, source, within: written.within }, path: [...field, ...path] }]),
    ...[...overrides].flatMap(([file, patch]) => (isObject(patch[path[0] ?? '']) ? { use, file, path } : [])),
  ];
}

async function resolveSource(
  app: ApplicationContext,
  { source: written, field }: PlacedSource,
  fetched: Fetched,
  refs: ReadonlyMap<string, Tree>,
): Promise<ResolvedSource> {
  const { definition, scope, request, namespace } = app;
  const { chart, tree = scope.root } = fetched;
  const folder = chart ? '' : joinInside('', written.path ?? '', definition.source);
  const node = await locate(chart?.tree ?? tree, folder);
  if (!node || node.file) {
    const { message } = node ? { message: 'it is a file' } : await missingPath(tree, folder);
    throw await fieldError(definition, [...field, 'path'], `names no folder: ${message}`, 'missing-path');
  }
  const [source, overrides] = await overridden(app, written, chart?.tree ?? tree, folder);
  const context: SourceContext = {
    definition,
    field,
    source,
    tree,
    folder: node.real,
    chart,
    refs,
    request,
    scope,
    expand: expanderFor(app, source, fetched),
    placeOf: placesIn(app, field, overrides),
    base: {
      ...scope.context.renderServices,
      tree,
      path: folder,
      namespace,
      include: [],
      exclude: [],
      fetcher: scope.fetcher,
      app: { name: scope.name, renamed: false, fromAppSet: false },
      keys: keysOf(scope.settings, request.sealed),
      secretsInEdits: secretValuesIn(definition),
      capabilities: request.capabilities,
      releaseHost: request.releaseHost,
    },
  };
  const type = await typeOf(context, node);
  if (type === 'helm' && !chart && namesIn(node, [CHART]).length === 0)
    throw await fieldError(definition, [...field, 'helm'], `is given, and there is no ${joinInside(folder, CHART)}`);
  const resolved = await { helm: helmSource, kustomize: kustomizeSource, directory: directorySource }[type](
    context,
    node,
  );
  const isOwn = tree.commit === scope.root.commit;
  return {
    ...resolved,
    inputs: isOwn ? [...(resolved.inputs ?? []), ...overrides.keys()].filter((path) => !chart || path !== '') : [],
    places: resolved.places?.filter((place) => isOwn || 'object' in place),
    async render() {
      const rendering = await resolved.render();
      return { ...rendering, warnings: rendering.warnings.filter(({ code }) => !HARMLESS.includes(code)) };
    },
  };
}

export async function resolveSources(
  app: ApplicationContext,
  sources: PlacedSource[],
): Promise<{ parts: ResolvedSource[]; fetched: Fetched[] }> {
  const fetched = await Promise.all(sources.map(({ source }) => fetchSource(app, source)));
  const refs = new Map<string, Tree>();
  for (const [i, { source, field }] of sources.entries()) {
    if (!source.ref) continue;
    const tree = fetched[i]?.tree;
    const fault =
      (!tree && 'cannot be given with a chart') ||
      (refs.has(source.ref) && 'is also that of another source') ||
      (!/^[\w-]+$/.test(source.ref) && 'must be letters, digits, "-" and "_"');
    if (fault || !tree) throw await fieldError(app.definition, [...field, 'ref'], fault || '');
    refs.set(source.ref, tree);
  }
  const parts: ResolvedSource[] = [];
  let { request } = app;
  for (const [i, placed] of sources.entries()) {
    // Among several, a source with no path only lends its files.
    if (placed.field.length > 2 && !placed.source.path && !placed.source.chart && !fetched[i]?.chart) continue;
    const part = await resolveSource({ ...app, request }, placed, fetched[i] as Fetched, refs);
    // An app remembers the generated values of one chart.
    if (part.renderer === 'helm') request = { ...request, releaseHost: undefined };
    parts.push(part);
  }
  return { parts, fetched };
}
