import { addressName, type RemoteAddress } from '../../config/address.js';
import { didYouMean } from '../../model/suggest.js';
import { MAX_ARCHIVE_BYTES, unpackChart } from '../archive.js';
import { type ChartRequest, FetchError, type PinnedChart } from '../fetcher.js';
import { byDigest, digestOf, type FetchContext, isDigest, loginFor } from '../remotes/context.js';
import { addressOf } from '../remotes/gate.js';
import { urlOf } from '../remotes/http.js';
import { type Access, fetchByDigest, fetchCurrent } from '../remotes/web.js';
import { highestIn } from '../semver.js';
import { type ChartVersion, type Index, readIndex } from './index-file.js';

const MAX_INDEX_BYTES = 128 * 2 ** 20;

/** An address in the index may be relative to the repository. As in Helm, it then keeps the repository's query. */
function resolveAgainst(repository: RemoteAddress, url: string): RemoteAddress {
  if (URL.canParse(url)) return addressOf(url);
  const address = addressOf(new URL(url, `${addressName(repository)}/`).href);
  return address.host === repository.host ? { ...address, query: address.query || repository.query } : address;
}

function indexOf(context: FetchContext, access: Access): Promise<Map<string, ChartVersion[]>> {
  const route = context.gate.route(resolveAgainst(access.home.asked, 'index.yaml'));
  const condense = async (bytes: Buffer): Promise<Buffer> =>
    Buffer.from(JSON.stringify(await readIndex(bytes, addressName(route.asked))));
  return context.once(['index', urlOf(route), access.login.id], async () => {
    const condensed = await fetchCurrent(context, route, access, MAX_INDEX_BYTES, condense);
    return new Map(JSON.parse(condensed.toString()) as Index);
  });
}

async function findVersion(context: FetchContext, access: Access, name: string, wanted: string): Promise<ChartVersion> {
  const index = await indexOf(context, access);
  const repository = addressName(access.home.asked);
  const versions = index.get(name);
  if (!versions) {
    throw new FetchError('remote-not-found', `${repository} has no chart "${name}"${didYouMean(name, index.keys())}`);
  }
  const exact = versions.find(({ version, digest }) => wanted === version || wanted === digest);
  if (!exact && isDigest(wanted))
    throw new FetchError('unknown-version', `no version of ${repository}/${name} has the digest ${wanted}`);
  return exact ?? highestIn(versions, ({ version }) => version, wanted, `${repository}/${name}`);
}

async function download(context: FetchContext, access: Access, { url, digest }: ChartVersion): Promise<Buffer> {
  const { home, login } = access;
  const route = context.gate.onward(resolveAgainst(home.asked, url), home);
  const used = (await login.read()).passCredentials && !route.remote.mirror ? { home: route, login } : access;
  return digest
    ? fetchByDigest(context, route, used, MAX_ARCHIVE_BYTES, digest)
    : fetchCurrent(context, route, used, MAX_ARCHIVE_BYTES);
}

export async function fetchIndexedChart(context: FetchContext, request: ChartRequest): Promise<PinnedChart> {
  const { name } = request;
  const home = context.gate.route(addressOf(request.repository));
  const named = { kind: 'chart', name: `${addressName(home.asked)}/${name}`, ref: request.version || '*' } as const;
  if (request.keys)
    throw new FetchError('unsigned', `${named.name} has no cosign signature: only a registry holds those`);
  const login = await loginFor(home, request.credentials, () => context.stored?.forRepository(home.address));
  const access = { home, login };
  const place = ['chart', urlOf(home), name, login.id];
  const earlier = context.earlier(named);

  const { version, digest, url } = await context.once([...place, named.ref, request.digest, earlier], async () => {
    if (earlier?.digest) return { version: earlier.version, digest: earlier.digest, url: undefined };
    const entry = await findVersion(context, access, name, earlier?.version ?? request.digest ?? named.ref);
    if (entry.digest) return { ...entry, digest: entry.digest };
    // With no digest in the index, the archive's address is a moving name too.
    const bytes = await context.once([...place, entry.url], () => download(context, access, entry));
    await byDigest(context, place, digestOf(bytes), named.name, async () => bytes);
    return { ...entry, digest: digestOf(bytes) };
  });

  const what = `${named.name} ${version}`;
  const fresh = async (): Promise<Buffer> =>
    download(context, access, { version, url: url ?? (await findVersion(context, access, name, version)).url, digest });
  const archive = (): Promise<Buffer> => byDigest(context, place, digest, what, fresh);
  const hex = digest.slice('sha256:'.length);
  const tree = await context.unpacked([...place, digest], hex, async () => unpackChart(await archive(), what));
  return { tree, archive, pin: { ...named, version, digest } };
}
