import { hash } from 'node:crypto';
import type { ApiType, Query } from '../../cluster/types.js';
import { objectAt } from '../../model/json.js';
import { FIELD_MANAGER, MARK } from '../../model/marks.js';
import type { ManagedFields, Metadata, StringMap } from '../../model/resource.js';

/** What is kept of an object's metadata: small, since there is one for every managed object. */
export interface Sighting {
  uid: string;
  resourceVersion: string;
  /** While it stands still, so does everything that we would set or revert. */
  fingerprint: string;
  /** The app that its marks name. */
  app?: string;
}

/** Sightings by `namespace/name`, from a list or a watch cache. Rejects as the list would, 403 and 404 included. */
export type Spotter = (type: ApiType, query: Query) => Promise<ReadonlyMap<string, Sighting>>;

export function spotKey({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

/** Managers that stand for a person at a keyboard. */
export function isHandEdit({ manager, subresource }: ManagedFields): boolean {
  return subresource !== 'status' && (manager.startsWith('kubectl') || manager === 'before-first-apply');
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

export function sight(type: ApiType, metadata: Metadata): Sighting {
  const { uid = '', resourceVersion = '', generation, managedFields = [] } = metadata;
  const parts: unknown[] = [uid];
  if (generation && countsGenerations(type)) {
    const ours = managedFields.filter((entry) => entry.manager.startsWith(FIELD_MANAGER));
    parts.push(
      generation,
      metadata.deletionTimestamp,
      ownedValues(metadata.labels, 'f:labels', ours),
      ownedValues(metadata.annotations, 'f:annotations', ours),
      [...ours, ...managedFields.filter(isHandEdit)].map((entry) => [entry.manager, entry.time, entry.fieldsV1]),
    );
  } else parts.push(resourceVersion);
  const fingerprint = hash('sha256', JSON.stringify(parts), 'base64url').slice(0, 16);
  return { uid, resourceVersion, fingerprint, app: metadata.annotations?.[MARK.app] };
}
