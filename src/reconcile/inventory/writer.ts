import { type Client, hasStatus, type Previewer } from '../../cluster/types.js';
import { MARK } from '../../model/marks.js';
import { applyMergePatch } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { createState } from './create.js';
import { encodeHead, type Head, LOCK } from './head.js';
import type { Member } from './member.js';
import { CONFIG_MAPS, configMapAt, headName, type Place, SHARD_LABEL, stateMetadata } from './place.js';
import type { AppRecord } from './record.js';
import type { StateStore } from './state.js';

export interface HeadChange {
  record: AppRecord;
  members?: Member[];
  /** Null releases it; undefined leaves it. */
  lock?: string | null;
}

function emptyHead(place: Place, app: string): Resource {
  const metadata = { ...stateMetadata(place, headName(place, app)), annotations: { [MARK.app]: app } };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata };
}

/** One conditional write of a head. Undefined when it is no longer the `base` that the caller saw. */
export async function writeHead(
  client: Client,
  store: StateStore,
  base: Head | undefined,
  change: HeadChange,
): Promise<Head | undefined> {
  const { place } = store;
  const name = headName(place, change.record.app);
  const send = client.send.bind(client);
  const { fields, shards } = encodeHead(place, name, change.record, change.members ?? (base ? undefined : []));
  for (const shard of shards) await createState(send, shard);
  const body = {
    metadata: { resourceVersion: base?.resourceVersion, annotations: { [LOCK]: change.lock } },
    ...fields,
  };
  let written: Resource | undefined;
  try {
    written = base
      ? (await send({ verb: 'merge-patch', target: configMapAt(place, name), body })).object
      : await createState(send, applyMergePatch(emptyHead(place, change.record.app), body));
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
  }
  return written && (store.learn(written).content as Head);
}

/** Deletes the shards of a head that `keep` does not name. Only the holder of its lock may. */
export async function sweepShards(client: Client, place: Place, head: string, keep: string[]): Promise<void> {
  const query = { namespace: place.namespace, labelSelector: `${SHARD_LABEL}=${head}` };
  for await (const page of client.listMetadata(CONFIG_MAPS, query)) {
    for (const { name, uid = '' } of page.items) if (!keep.includes(name)) await remove(client, place, { name, uid });
  }
}

/** False when the head has changed since it was read. */
export async function deleteHead(client: Client, place: Place, head: Head): Promise<boolean> {
  if (!(await remove(client, place, head))) return false;
  if (head.shards.length > 0) await sweepShards(client, place, head.name, []);
  return true;
}

async function remove(
  client: Client,
  place: Place,
  object: { name: string; uid: string; resourceVersion?: string },
): Promise<boolean> {
  const { name, uid, resourceVersion } = object;
  try {
    await client.send({
      verb: 'delete',
      target: configMapAt(place, name),
      uid,
      resourceVersion,
      propagation: 'Background',
    });
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    if (!hasStatus(error, 404)) throw error;
  }
  return true;
}

/** Fails as the real run would where the head cannot be written. */
export async function previewHead(previewer: Previewer, place: Place, app: string, exists: boolean): Promise<void> {
  const target = configMapAt(place, headName(place, app));
  if (!exists) await createState(previewer.dryRun.bind(previewer), emptyHead(place, app));
  if (await previewer.can('patch', target)) return;
  throw new TrueupError(
    'forbidden',
    `Cannot keep state in namespace "${place.namespace}": patching its ConfigMaps is forbidden. Grant that, or choose another state_namespace.`,
  );
}
