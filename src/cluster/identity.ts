import { CONFIG_MAPS, NAMESPACES } from './built-in.js';
import { hasStatus, type Reader } from './types.js';

/** Which cluster answered, whatever its address, and how far its storage had come. */
export interface ClusterIdentity {
  /** Of the namespace kube-system. Absent where RBAC hides that. A restore keeps it. */
  uid?: string;
  /** etcd's revision. It falls only with a restore, or with another cluster. */
  revision: bigint;
}

/** `namespace` is one whose ConfigMaps may be listed. It need not exist. */
export async function readIdentity(reader: Reader, namespace: string): Promise<ClusterIdentity> {
  const [system, revision] = await Promise.all([
    reader.get({ type: NAMESPACES, namespace: '', name: 'kube-system' }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    }),
    readRevision(reader, namespace),
  ]);
  return { uid: system?.metadata.uid, revision };
}

async function readRevision(reader: Reader, namespace: string): Promise<bigint> {
  for await (const page of reader.listMetadata(CONFIG_MAPS, { namespace, pageSize: 1 }))
    return revisionOf(page.resourceVersion);
  return 0n;
}

/** kube-apiserver's resourceVersions are numbers. An aggregated API's may be anything, and then count as 0. */
export function revisionOf(resourceVersion: string): bigint {
  return /^\d+$/.test(resourceVersion) ? BigInt(resourceVersion) : 0n;
}

/** What has happened between two readings, where the second began after the first had ended. */
export function breakBetween(before: ClusterIdentity, after: ClusterIdentity): 'replaced' | 'rewound' | undefined {
  if (before.uid && after.uid && before.uid !== after.uid) return 'replaced';
  return after.revision < before.revision ? 'rewound' : undefined;
}

/** A clone that was restored from a backup has the same uid, but its revisions do not fall in line with the original's. */
export async function isSameCluster(a: Reader, b: Reader, namespace: string): Promise<boolean> {
  const first = await readIdentity(a, namespace);
  const other = await readIdentity(b, namespace);
  return !breakBetween(first, other) && other.revision <= (await readRevision(a, namespace));
}
