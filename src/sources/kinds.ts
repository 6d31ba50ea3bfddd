// The kinds of things that can be fetched, loaded on first use.
import { type ChartRequest, FetchError, type PinnedChart } from './fetcher.js';
import { fetchIndexedChart } from './helm-repository/chart.js';
import { fetchRegistryChart } from './oci/artifact.js';
import type { FetchContext } from './remotes/context.js';

export { addressName } from '../config/address.js';
export { NamedRepositories, refFor } from './git/named.js';
export { fetchArtifact, fetchImage } from './oci/artifact.js';
export { addressOf, Gate } from './remotes/gate.js';
export { HttpClient } from './remotes/http.js';
export { StoredLogins } from './remotes/logins.js';
export { fetchFile } from './remotes/web.js';

/** A dependency may give its repository as `@NAME` or `alias:NAME`, by the name that `helm repo add` stored. */
async function repositoryOf({ stored }: FetchContext, written: string): Promise<string> {
  const name = /^(?:@|alias:)(.*)/.exec(written)?.[1];
  if (name === undefined) return written;
  const address = await stored?.repositoryNamed(name);
  if (address) return address;
  throw new FetchError(
    'bad-address',
    `no repository that "helm repo add" stored for this app is named "${name}": write its address`,
  );
}

export async function fetchChart(context: FetchContext, request: ChartRequest): Promise<PinnedChart> {
  const repository = await repositoryOf(context, request.repository);
  const fetch = /^oci:/i.test(repository) ? fetchRegistryChart : fetchIndexedChart;
  return fetch(context, { ...request, repository, version: request.version?.trim() });
}
