import { hash } from 'node:crypto';
import type { ApiType, Query, Reader } from '../../cluster/types.js';
import { objectAt } from '../../model/json.js';
import { FIELD_MANAGER, MARK } from '../../model/marks.js';
import type { ManagedFields, Metadata, StringMap } from '../../model/resource.js';

/** What is kept of an object's metadata: small, since there is one for every managed object. */
export interface ObservedMetadata {
  uid: string;
  resourceVersion: string;
  /** Changes whenever a field changes that we would set or revert. */
  fingerprint: string;
  /** The same for the fields that another app supplies under a manager of its own. */
  sharedFingerprint?: string;
  /** The app that its marks name. */
  app?: string;
}

/** Metadata by `namespace/name`, from a list or a watch cache. Rejects as the list would, 403 and 404 included. */
export type MetadataLister = (type: ApiType, query: Query) => Promise<ReadonlyMap<string, ObservedMetadata>>;

export function namespacedName({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

/** The server gives this manager all the fields of an object that had no managedFields. */
export const UNRECORDED = 'before-first-apply';

/** Field managers that mean a person edited the object by hand. */
export function isHandEdit({ manager, subresource }: ManagedFields): boolean {
  return subresource !== 'status' && (manager.startsWith('kubectl') || manager === UNRECORDED);
}

// These keep whatever generation they were created with.
function countsGenerations({ group, kind }: ApiType): boolean {
  if (group === '') return kind === 'Pod' || kind === 'ReplicationController';
  return !/^(rbac\.authorization|scheduling|storage|node|coordination)\.k8s\.io$/.test(group);
}

function ownedValues(values: StringMap | undefined, field: string, entries: ManagedFields[]): string[][] {
  const owned = entries.map((entry) => objectAt(entry.fieldsV1, 'f:metadata', field) ?? {});
  return Object.entries(values ?? {})
    .filter(([key]) => key.startsWith('trueup.dev/') || owned.some((set) => `f:${key}` in set))
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

function fingerprintOf(type: ApiType, metadata: Metadata, ours: ManagedFields[]): string {
  const parts: unknown[] = [metadata.uid];
  // All that can be set on a Namespace is in its metadata.
  if ((metadata.generation && countsGenerations(type)) || (type.group === '' && type.kind === 'Namespace')) {
    const edits = metadata.managedFields?.filter(isHandEdit) ?? [];
    parts.push(
      metadata.generation,
      metadata.deletionTimestamp,
      ownedValues(metadata.labels, 'f:labels', ours),
      ownedValues(metadata.annotations, 'f:annotations', ours),
      [...ours, ...edits].map((entry) => [entry.manager, entry.time, entry.fieldsV1]),
    );
  } else parts.push(metadata.resourceVersion);
  return hash('sha256', JSON.stringify(parts), 'base64url').slice(0, 16);
}

export function observeMetadata(type: ApiType, metadata: Metadata): ObservedMetadata {
  const { uid = '', resourceVersion = '', managedFields = [] } = metadata;
  const ours = managedFields.filter(({ manager }) => manager === FIELD_MANAGER);
  const shared = managedFields.filter(({ manager }) => manager.startsWith(`${FIELD_MANAGER}-`));
  return {
    uid,
    resourceVersion,
    fingerprint: fingerprintOf(type, metadata, ours),
    sharedFingerprint: shared.length > 0 ? fingerprintOf(type, metadata, shared) : undefined,
    app: metadata.annotations?.[MARK.app],
  };
}

/** Lists from the server on every call, with no cache. */
export function metadataLister(reader: Reader): MetadataLister {
  return async (type, query) => {
    const observed = new Map<string, ObservedMetadata>();
    for await (const page of reader.listMetadata(type, query)) {
      for (const metadata of page.items) observed.set(namespacedName(metadata), observeMetadata(type, metadata));
    }
    return observed;
  };
}
