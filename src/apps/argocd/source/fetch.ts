import type { Pin } from '../../../model/pin.js';
import type { Credentials, PinnedChart, PinnedTree } from '../../../sources/fetcher.js';
import { isFullVersion, parseRange } from '../../../sources/semver.js';
import type { Tree } from '../../../sources/tree.js';
import type { ResolveScope } from '../../units/types.js';
import { secretsOfType } from '../clusters.js';
import { normalUrl } from '../project.js';
import type { Source } from '../schema.js';

export interface Fetched {
  /** Absent for a chart. */
  tree?: Tree;
  chart?: PinnedChart;
  pin: Pin;
}

/** Who asks: an Application or a set. */
export interface Asker {
  scope: ResolveScope;
  /** Argo CD's own. */
  namespaces: string[];
  project?: string;
  file: string;
}

/** From a repository Secret of the tree, or else from the `repo-creds` Secret with the longest prefix. */
async function credentialsFor({ scope, namespaces, project }: Asker, url: string): Promise<Credentials | undefined> {
  const plain = (address = ''): string => normalUrl(address).replace(/^oci:\/\/|\/$/g, '');
  const secrets = async (type: string): Promise<Record<string, string>[]> =>
    (await secretsOfType(scope, namespaces, type))
      .map(({ data }) => data)
      .filter((data) => data.url && (!data.project || data.project === project));
  const isLogin = (data: Record<string, string>): boolean =>
    !!(data.password || data.sshPrivateKey || data.bearerToken);
  const exact = (await secrets('repository')).find((data) => plain(data.url) === plain(url) && isLogin(data));
  const templates = exact
    ? []
    : (await secrets('repo-creds')).filter((data) => `${plain(url)}/`.startsWith(`${plain(data.url)}/`));
  const data = exact ?? templates.sort((a, b) => plain(b.url).length - plain(a.url).length).find(isLogin);
  if (!data) return undefined;
  const {
    username,
    password,
    bearerToken,
    sshPrivateKey: sshKey,
    tlsClientCertData: cert,
    tlsClientCertKey: key,
  } = data;
  return { username, password, bearerToken, sshKey, cert, key };
}

export async function fetchGit(asker: Asker, url: string, revision?: string, tagPrefix?: string): Promise<PinnedTree> {
  const ref = revision === 'HEAD' ? undefined : revision || undefined;
  const credentials = await credentialsFor(asker, url);
  return asker.scope.fetcher.git({ url, ref, orRange: true, tagPrefix, credentials, source: asker.file });
}

/** With `oci://` and a path, the address is that of an artifact, which may be a chart. */
async function fetchArtifact(
  asker: Asker,
  { repoURL: url, targetRevision: revision = 'latest' }: Source,
): Promise<Fetched> {
  const request = { credentials: await credentialsFor(asker, url), source: asker.file };
  const isRange = !isFullVersion(revision) && /[*^~<>=| ]|\.x\b/.test(revision) && !!parseRange(revision);
  const digest = revision.startsWith('sha256:') ? revision : undefined;
  const tag = digest || isRange ? undefined : revision.replace('+', '_');
  const { tree, pin } = await asker.scope.fetcher.artifact({
    ...request,
    url,
    digest,
    tag,
    range: isRange ? revision : undefined,
  });
  const paths = (await tree.list('')).map(({ path }) => path);
  const [top] = paths[0]?.split('/') ?? [];
  const name = url.split('/').at(-1) ?? '';
  const isChart =
    top === name && paths.includes(`${top}/Chart.yaml`) && paths.every((path) => path.startsWith(`${top}/`));
  if (!isChart) return { tree, pin };
  const repository = url.slice(0, -name.length - 1);
  return { pin, chart: await asker.scope.fetcher.chart({ ...request, repository, name, digest: pin.digest }) };
}

export async function fetchSource(asker: Asker, source: Source): Promise<Fetched> {
  const { targetRevision, tagPrefix, helm } = source;
  const url = source.repoURL.trim().replace(/\/+$/, '');
  const isArtifact = url.startsWith('oci://') && (!source.chart || url.endsWith(`/${source.chart}`));
  if (isArtifact) return fetchArtifact(asker, { ...source, repoURL: url });
  if (!source.chart) return fetchGit(asker, url, targetRevision, tagPrefix);
  // In a registry, the chart's name may have several steps.
  const steps = source.chart.split('/');
  const address = url.includes('://') ? url : `oci://${url}`;
  const credentials = await credentialsFor(asker, url);
  const chart = await asker.scope.fetcher.chart({
    repository: [address, ...steps.slice(0, -1)].join('/'),
    name: steps.at(-1) ?? '',
    version: targetRevision || undefined,
    credentials: credentials && { ...credentials, passCredentials: helm?.passCredentials },
    source: asker.file,
  });
  return { chart, pin: chart.pin };
}
