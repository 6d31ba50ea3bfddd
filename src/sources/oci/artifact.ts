// Artifacts and charts in a registry.
import { type Json, listAt, stringAt } from '../../model/json.js';
import type { Pin } from '../../model/pin.js';
import { MAX_ARCHIVE_BYTES, unpack, unpackChart } from '../archive.js';
import {
  type ArtifactRequest,
  type ChartRequest,
  FetchError,
  type ImageRequest,
  type PinnedChart,
  type PinnedTree,
} from '../fetcher.js';
import { type FetchContext, isDigest } from '../remotes/context.js';
import { highestIn, isFullVersion } from '../semver.js';
import { checkSignature } from './cosign.js';
import { jsonIn, Registry } from './registry.js';

const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
/** What Helm pushed before 3.7. */
const OLD_CHART_LAYER = 'application/tar+gzip';

type Selector = Pick<ArtifactRequest, 'digest' | 'range' | 'tag' | 'tagFilter' | 'keys'>;

/** A tag cannot hold "+", so Helm writes "_". */
function versionOfTag(tag: string): string {
  return tag.replaceAll('_', '+');
}

function filterOf(pattern: string | undefined): RegExp {
  try {
    return new RegExp(pattern ?? '');
  } catch {
    throw new FetchError('bad-version', `the filter of tags ${JSON.stringify(pattern)} is not a regular expression`);
  }
}

async function tagFor(registry: Registry, { range, tag, tagFilter }: Selector, isChart: boolean): Promise<string> {
  if (!range) return tag || 'latest';
  const filter = filterOf(tagFilter);
  const versionOf = isChart ? versionOfTag : String;
  const tags = (await registry.tags()).filter((each) => filter.test(each) && isFullVersion(versionOf(each)));
  return highestIn(tags, versionOf, range, registry.name);
}

/** `version` is the tag, or the digest where no tag was asked for. */
async function pinManifest(
  context: FetchContext,
  registry: Registry,
  selector: Selector,
  named: Pick<Pin, 'kind' | 'name' | 'ref'>,
  isChart: boolean,
): Promise<{ version: string; digest: string; manifest: Json | undefined }> {
  const earlier = context.earlier(named);
  const version = earlier?.version ?? (selector.digest || (await tagFor(registry, selector, isChart)));
  const digest =
    earlier?.digest ?? (version.includes(':') ? version : await registry.resolve(version.replaceAll('+', '_')));
  if (!digest) throw new FetchError('unknown-version', `${registry.name} has no tag "${version}"`);
  const manifest = await registry.manifest(digest);
  if (selector.keys) await checkSignature(context, registry, digest, selector.keys);
  return { version, digest, manifest };
}

function layerOf(manifest: Json | undefined, types: string[] | undefined, what: string): Json {
  const layer = listAt(manifest, 'layers').find((each) => types?.includes(stringAt(each, 'mediaType') ?? '') ?? true);
  if (layer) return layer;
  throw new FetchError('bad-archive', `${what} has no layer${types ? ` of the type ${types[0]}` : 's'}`);
}

export async function fetchArtifact(context: FetchContext, request: ArtifactRequest): Promise<PinnedTree> {
  const { mediaType } = request;
  const registry = await Registry.open(context, request.url, request.credentials);
  const ref = request.digest || request.range || request.tag || 'latest';
  const named = { kind: 'oci', name: registry.name, ref } as const;
  const { version, digest, manifest } = await pinManifest(context, registry, request, named, mediaType === CHART_LAYER);
  const what = `${registry.name} ${version}`;
  const layer = layerOf(manifest, mediaType ? [mediaType] : undefined, what);
  const tree = await context.unpacked([registry.place, digest, layer], digest.slice('sha256:'.length), async () =>
    unpack(await registry.blob(layer, MAX_ARCHIVE_BYTES), what),
  );
  return { tree, pin: { ...named, version, digest } };
}

export async function fetchImage(context: FetchContext, { url, tag, credentials }: ImageRequest): Promise<Pin> {
  const registry = await Registry.open(context, url, credentials);
  const named = { kind: 'oci', name: registry.name, ref: tag } as const;
  const earlier = context.earlier(named);
  const digest = (earlier?.ref === tag && earlier.digest) || (await registry.resolve(tag));
  if (!digest) throw new FetchError('unknown-version', `${registry.name} has no tag "${tag}"`);
  return { ...named, version: tag, digest };
}

function selectorOf(version: string): Selector {
  if (isDigest(version)) return { digest: version };
  return isFullVersion(version) ? { tag: version } : { range: version };
}

export async function fetchRegistryChart(context: FetchContext, request: ChartRequest): Promise<PinnedChart> {
  const url = `${request.repository.replace(/\/+$/, '')}/${request.name}`;
  const registry = await Registry.open(context, url, request.credentials);
  const named = { kind: 'chart', name: registry.name, ref: request.tag || request.version || '*' } as const;
  const selector = {
    ...(request.tag ? { tag: request.tag } : selectorOf(named.ref)),
    ...(request.digest && { digest: request.digest }),
    keys: request.keys,
  };
  const { digest, manifest, version: tag } = await pinManifest(context, registry, selector, named, true);
  const what = `${registry.name} ${tag}`;
  const layer = layerOf(manifest, [CHART_LAYER, OLD_CHART_LAYER], what);
  const archive = (): Promise<Buffer> => registry.blob(layer, MAX_ARCHIVE_BYTES);
  const declared = async (): Promise<string | undefined> =>
    stringAt(jsonIn(await registry.blob((manifest as { config?: Json }).config)), 'version');
  const version = isFullVersion(versionOfTag(tag)) ? versionOfTag(tag) : ((await declared()) ?? tag);
  const tree = await context.unpacked(['chart', registry.place, digest], digest.slice('sha256:'.length), async () =>
    unpackChart(await archive(), what),
  );
  return { tree, archive, pin: { ...named, version, digest } };
}
