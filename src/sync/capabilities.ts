// What a chart is told of its cluster's version and APIs.
import type { Client } from '../cluster/types.js';
import type { Capabilities } from '../model/app.js';
import { apiVersionOf, groupKind, type Resource } from '../model/resource.js';
import { CRD, type PlannedChange, typesDefinedBy } from '../reconcile/index.js';

export async function capabilitiesOf(client: Client): Promise<Capabilities> {
  const [kubeVersion, { apiVersions }] = await Promise.all([client.serverVersion(), client.discover()]);
  return { kubeVersion, apiVersions: apiVersions.toSorted() };
}

export function changesCrd({ target }: PlannedChange): boolean {
  return groupKind(target.type) === CRD;
}

/** As `group/version` and `group/version/Kind`. */
function apisOf(crd: Resource | undefined): string[] {
  const types = crd ? typesDefinedBy(crd) : [];
  return types.flatMap((type) => [apiVersionOf(type), `${apiVersionOf(type)}/${type.kind}`]);
}

/** What the cluster will serve once the apps that go first have changed their CRDs. */
export function withPendingCrds(capabilities: Capabilities, pending: PlannedChange[]): Capabilities {
  const changes = pending.filter(changesCrd);
  if (changes.length === 0) return capabilities;
  const before = new Set(changes.flatMap(({ live }) => apisOf(live)));
  const after = changes.flatMap(({ change, after, item, live }) =>
    change.action === 'delete' ? [] : apisOf(after ?? item?.resource ?? live),
  );
  const others = capabilities.apiVersions.filter((api) => !before.has(api));
  // Other CRDs may go on serving the same version of a group.
  const shared = [...before].filter((api) => others.some((other) => other.startsWith(`${api}/`)));
  return { ...capabilities, apiVersions: [...new Set([...others, ...shared, ...after])].sort() };
}
