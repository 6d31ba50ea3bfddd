// A HelmRelease's chart, as Flux hands it to Helm: with the suffix that Flux gives its version, and with its `valuesFiles`.
import { serialize } from '../../../manifest/json.js';
import { type JsonObject, type Path, stringAt } from '../../../model/json.js';
import { mergeDeep } from '../../../model/paths.js';
import type { Pin } from '../../../model/pin.js';
import { type Problem, TrueupError } from '../../../model/problem.js';
import { joinInside, locate, nameWithin, parentOf, readOne } from '../../../render/files.js';
import { CHART } from '../../../render/markers.js';
import { unpackChart } from '../../../sources/archive.js';
import { type ChartRequest, FetchError, type PinnedChart } from '../../../sources/fetcher.js';
import { borrowedBytes, borrowedFrom, mounted, treeOfBorrowed, treeOfFiles } from '../../../sources/mount.js';
import { isFullVersion } from '../../../sources/semver.js';
import type { Tree } from '../../../sources/tree.js';
import { atField, fieldError, readFields } from '../../units/fields.js';
import type { Definition } from '../../units/types.js';
import { type HelmChartSpec, helmChartSpec, helmRepositorySpec, ociRepositorySpec } from '../schemas.js';
import { parseValues } from '../values.js';
import { type Artifact, inSource, type Reference, referenceAt, type SourceContext } from './artifact.js';
import { credentialsOf, signingKeys } from './logins.js';

const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';

/** The chart lies at `path` in the artifact. */
export interface Chart extends Artifact {
  path: string;
  warnings: Problem[];
  /** The field that says which version is fetched. */
  versionField?: { definition: Definition; path: Path };
}

/** Tells the generation of the HelmChart object that Flux last put after this version. */
export type GenerationOf = (version: string) => Promise<string>;

/** Errors name a fetched chart's files as `podinfo.tgz/templates/...`. */
function packed(name: string, files: Tree, pins: Pin[]): Chart {
  const path = `${name.replace(/^.*\/|\.tgz$/g, '')}.tgz`;
  const tree = mounted(treeOfFiles(files.commit, new Map()), { [path]: files });
  return { tree, files: tree, pathOf: String, pins, path, warnings: [] };
}

async function metadataOf({ tree, path }: Chart): Promise<JsonObject | undefined> {
  const entry = (await locate(tree, joinInside(path, CHART)))?.file;
  return entry && parseValues(await readOne(tree, entry), entry.path);
}

async function versionOf(chart: Chart): Promise<string> {
  return String((await metadataOf(chart))?.version ?? '');
}

async function withFile(chart: Chart, name: string, value: JsonObject): Promise<Chart> {
  const files = borrowedFrom(chart.tree, await chart.tree.list(''));
  files.set(joinInside(chart.path, name), borrowedBytes(Buffer.from(serialize(value))));
  return { ...chart, tree: treeOfBorrowed(chart.tree.commit, files) };
}

/** As Flux prints a version once it has parsed it: with three numbers, and with no `v` or build. */
function bareVersion(version: string): string {
  return version.replace(/^v?(\d+)(\.\d+)?(\.\d+)?([^+]*).*$/, (_, a, b = '.0', c = '.0', rest) => a + b + c + rest);
}

async function withSuffix(chart: Chart, suffix: string): Promise<Chart> {
  const version = `${bareVersion(await versionOf(chart))}+${suffix}`;
  return withFile(chart, CHART, { ...(await metadataOf(chart)), version });
}

/** In a registry, Flux takes the tag `v1.2.3` for the version `1.2.3`, and the other way round. */
async function fetchChart({ scope }: SourceContext, request: ChartRequest): Promise<PinnedChart> {
  return scope.fetcher.chart(request).catch((error: unknown) => {
    const isMissed = error instanceof FetchError && error.code === 'unknown-version';
    if (!isMissed || !isFullVersion(request.version ?? '')) throw error;
    return scope.fetcher.chart({ ...request, version: `=${request.version}` }).catch(() => Promise.reject(error));
  });
}

async function fromHelmRepository(
  from: Definition,
  field: string[],
  spec: HelmChartSpec,
  context: SourceContext,
): Promise<Chart> {
  const { scope, request } = context;
  const repository = await context.definitionOf(referenceAt(from, [...field, 'sourceRef']));
  const { url, passCredentials } = await readFields(repository, helmRepositorySpec, ['spec']);
  const credentials = await credentialsOf(repository, scope, request.sealed);
  const { tree, pin } = await fetchChart(context, {
    repository: url,
    name: spec.chart,
    version: spec.version,
    credentials: credentials && { ...credentials, passCredentials },
    keys: await signingKeys(from, [...field, 'verify'], `${url.replace(/\/$/, '')}/${spec.chart}`, scope),
  }).catch(atField(from, [...field, 'chart']));
  return { ...packed(spec.chart, tree, [pin]), versionField: { definition: from, path: [...field, 'version'] } };
}

async function chartAt(artifact: Artifact, path: string): Promise<Chart> {
  const file = (await locate(artifact.tree, path))?.file;
  if (!file) return { ...artifact, path, warnings: [] };
  const files = await unpackChart(await readOne(artifact.tree, file), path);
  return packed(path, treeOfFiles(artifact.tree.commit, files), artifact.pins);
}

/** A commit that was pushed away cannot hold a chart back. */
function unlessGone(error: unknown): undefined {
  if (error instanceof TrueupError && error.code === 'git-ref') return undefined;
  throw error;
}

/**
 * With `ChartVersion`, Flux packs a chart in git only when its version changes. The pin remembers the commit at which
 * the delivered version was packed, and the chart is read there for as long as its version stays.
 */
async function asPacked(
  artifact: Artifact,
  current: Chart,
  { to }: Reference,
  path: string,
  { request }: SourceContext,
): Promise<Chart> {
  const version = await versionOf(current);
  const named = { kind: 'chart', name: `${to.namespace}/${to.name}/${path}`, ref: 'ChartVersion', version } as const;
  const commit = (request.pins ?? request.delivered)?.find(
    (pin) => pin.name === named.name && pin.version === version,
  )?.digest;
  const earlier = commit && commit !== artifact.tree.commit ? await artifact.at?.(commit).catch(unlessGone) : undefined;
  if (!earlier) return { ...current, pins: [...current.pins, { ...named, digest: artifact.tree.commit }] };
  const [then, now] = await Promise.all([earlier, artifact].map(({ tree }) => tree.idOf(path)));
  const message = `the chart has changed since commit ${commit?.slice(0, 12)}, and its version has not, so it is not upgraded. Raise the version, or set reconcileStrategy: Revision`;
  const warnings = then === now ? [] : [{ code: 'not-applied', message, source: joinInside(path, CHART) }];
  return {
    ...(await chartAt(earlier, path)),
    files: current.files,
    pins: [...current.pins, { ...named, digest: commit }],
    warnings,
  };
}

async function fromGit(from: Definition, field: string[], spec: HelmChartSpec, context: SourceContext): Promise<Chart> {
  const reference = referenceAt(from, [...field, 'sourceRef']);
  const artifact = await context.artifact(reference);
  const path = inSource(spec.chart);
  const chart = await chartAt(artifact, path);
  if (!(await metadataOf(chart)))
    throw await fieldError(from, [...field, 'chart'], `names ${path || '.'}, which has no ${CHART}`, 'missing-path');
  if (spec.verify) throw await fieldError(from, [...field, 'verify'], 'works only for a chart in a registry');
  return spec.reconcileStrategy === 'Revision' ? chart : asPacked(artifact, chart, reference, path, context);
}

/** `field` is a HelmChart's spec, or the template for one in a HelmRelease. */
export async function chartFrom(
  from: Definition,
  field: string[],
  context: SourceContext,
  generationOf?: GenerationOf,
): Promise<Chart> {
  const spec = await readFields(from, helmChartSpec, field);
  const isInGit = spec.sourceRef.kind !== 'HelmRepository';
  const chart = await (isInGit ? fromGit : fromHelmRepository)(from, field, spec, context);
  const suffix = isInGit && spec.reconcileStrategy === 'Revision' ? [chart.tree.commit.slice(0, 12)] : [];
  const names = [spec.valuesFile || [], spec.valuesFiles ?? []].flat();
  if (names.length === 0) return suffix[0] ? withSuffix(chart, suffix[0]) : chart;

  const { tree } =
    isInGit && chart.path.endsWith('.tgz') ? await context.artifact(referenceAt(from, [...field, 'sourceRef'])) : chart;
  let values: JsonObject = {};
  for (const name of names) {
    const entry = (await locate(tree, inSource(isInGit ? name : `${chart.path}/${name}`)))?.file;
    if (entry) values = mergeDeep(values, await parseValues(await readOne(tree, entry), entry.path));
    else if (!spec.ignoreMissingValuesFiles)
      throw await fieldError(
        from,
        [...field, 'valuesFiles'],
        `names ${name}, and there is no such file`,
        'missing-path',
      );
  }
  const generation = (await generationOf?.(bareVersion(await versionOf(chart)))) ?? '1';
  return withSuffix(await withFile(chart, 'values.yaml', values), [...suffix, generation].join('.'));
}

/** A HelmChart as a source of an ArtifactGenerator: the packed chart, unpacked. */
export async function chartArtifact(definition: Definition, context: SourceContext): Promise<Artifact> {
  const chart = await chartFrom(definition, ['spec'], context);
  const name = stringAt(await metadataOf(chart), 'name');
  const files = (await chart.tree.list(chart.path)).map(
    (entry) => [inSource(`${name}/${nameWithin(chart.path, entry.path)}`), { tree: chart.tree, entry }] as const,
  );
  const tree = treeOfBorrowed(chart.tree.commit, new Map(files));
  return { tree, files: tree, pins: chart.pins, pathOf: String };
}

/** At the artifact's root, or in its one top folder. */
async function chartIn(artifact: Artifact, { from, field }: Reference): Promise<Chart> {
  const found = (await artifact.tree.list('')).filter(({ path }) => /^([^/]+\/)?Chart\.yaml$/.test(path));
  const top = found.find(({ path }) => path === CHART) ?? (found.length === 1 ? found[0] : undefined);
  if (!top) throw await fieldError(from, field, `names an artifact that has no ${CHART}`, 'bad-archive');
  return { ...artifact, path: parentOf(top.path), warnings: [] };
}

async function fromOciRepository(reference: Reference, context: SourceContext): Promise<Chart> {
  const { scope, request } = context;
  const definition = await context.definitionOf(reference);
  const { url, ref = {}, layerSelector } = await readFields(definition, ociRepositorySpec, ['spec']);
  const asArtifact = async (): Promise<Chart> => chartIn(await context.artifact(reference), reference);
  const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(url) ?? [];
  const asChart = async (): Promise<Chart> => {
    const { tree, pin } = await fetchChart(context, {
      repository,
      name,
      version: ref.digest || ref.semver,
      tag: ref.digest || ref.semver ? undefined : ref.tag || 'latest',
      keys: await signingKeys(definition, ['spec', 'verify'], url, scope),
      credentials: await credentialsOf(definition, scope, request.sealed),
    }).catch(atField(definition, ['spec', 'url']));
    return packed(name, tree, [pin]);
  };
  const mayBeHelms = !ref.semverFilter && (layerSelector?.mediaType ?? CHART_LAYER) === CHART_LAYER;
  const chart = await (mayBeHelms ? asChart : asArtifact)().catch((error: unknown) =>
    mayBeHelms && error instanceof TrueupError && error.code === 'bad-archive' ? asArtifact() : Promise.reject(error),
  );
  const [tag = '', version] = [chart.pins[0]?.version, await versionOf(chart)];
  if (isFullVersion(tag) && bareVersion(tag) !== bareVersion(version))
    throw await fieldError(
      definition,
      ['spec', 'ref'],
      `comes to the tag ${tag}, whose chart has the version ${version}`,
      'bad-version',
    );
  return { ...chart, versionField: { definition, path: ['spec', 'ref', ref.semver ? 'semver' : 'tag'] } };
}

export async function chartByRef(
  release: Definition,
  context: SourceContext,
  generationOf: GenerationOf,
): Promise<Chart> {
  const reference = referenceAt(release, ['spec', 'chartRef']);
  const { kind } = reference.to;
  if (kind === 'HelmChart') return chartFrom(await context.definitionOf(reference), ['spec'], context, generationOf);
  const chart = await (kind === 'OCIRepository'
    ? fromOciRepository(reference, context)
    : chartIn(await context.artifact(reference), reference));
  return context.installation.tracksChartDigest ? withSuffix(chart, chart.tree.commit.slice(0, 12)) : chart;
}
