// What a chart may learn from its cluster. Objects are read with the app's identity and limits, and only trueup's own state with trueup's.
import { gunzipSync } from 'node:zlib';
import { listAll } from '../cluster/list.js';
import { hasStatus, type Reader } from '../cluster/types.js';
import type { AppDefinition, ReleaseHost, Rendering } from '../model/app.js';
import { numberAt, stringAt } from '../model/json.js';
import { TrueupError } from '../model/problem.js';
import type { HelmRelease, LookupAnswer, LookupQuery } from '../model/release.js';
import { type Identity, identityOf, keyOf, type Resource, splitApiVersion } from '../model/resource.js';
import {
  createLocator,
  type Inventory,
  isAllowed,
  isStateObject,
  isWanted,
  itemsOf,
  matchesFingerprint,
  memoryName,
  observeMetadata,
  type PlannedChange,
  readKey,
  readMemory,
} from '../reconcile/index.js';
import type { ClusterConnection } from './connection.js';

/** What a lookup will find once the changes of the apps that go first have been made. */
function withPending(found: LookupAnswer['found'], asked: Identity, pending: PlannedChange[]): LookupAnswer['found'] {
  const changes = pending.filter(
    ({ entry }) =>
      keyOf(entry) ===
      keyOf({ ...asked, namespace: asked.namespace || entry.namespace, name: asked.name || entry.name }),
  );
  const planned = changes.flatMap(({ change, entry, after, item }) => {
    const object = change.action === 'delete' ? undefined : (after ?? item?.resource);
    if (!object) return [];
    // The dry run may have used a stand-in for a namespace that is yet to be made.
    const metadata = { ...object.metadata, name: entry.name, namespace: entry.namespace || undefined };
    return { object: { ...object, metadata }, own: false, edited: false, pending: true };
  });
  const changed = new Set(changes.map(({ entry }) => keyOf(entry)));
  return [...found.filter(({ object }) => !changed.has(keyOf(identityOf(object)))), ...planned];
}

/** Helm keeps each revision in a Secret, as gzipped JSON in base64. */
async function lastHelmRelease(reader: Reader, name: string, namespace: string): Promise<HelmRelease | undefined> {
  const type = (await reader.discover()).lookup('secrets');
  const labelSelector = `owner=helm,name=${name},status!=superseded,status!=uninstalled`;
  const versionOf = ({ metadata }: Resource): number => Number(metadata.labels?.version);
  const [secret] = (await listAll(reader, type, { namespace, labelSelector })).sort(
    (a, b) => versionOf(b) - versionOf(a),
  );
  if (!secret) return undefined;
  try {
    const encoded = Buffer.from(stringAt(secret, 'data', 'release') ?? '', 'base64').toString();
    const release = JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString());
    return { revision: numberAt(release, 'version') ?? 1, manifest: stringAt(release, 'manifest') ?? '' };
  } catch {
    throw new TrueupError(
      'helm-release',
      `Secret ${namespace}/${secret.metadata.name} holds no Helm release that can be read`,
    );
  }
}

export async function openReleaseHost(
  app: AppDefinition,
  connection: ClusterConnection,
  { record, entries }: Inventory,
  { frozen, pending = [] }: { frozen: boolean; pending?: PlannedChange[] },
): Promise<ReleaseHost> {
  const { location } = connection;
  const { client } = await connection.scopedClient(app.policy);
  // Under an earlier name of the app, until the next sync moves it.
  const stored = record?.release?.secret;

  async function lookup({ apiVersion, kind, namespace, name }: LookupQuery): Promise<LookupAnswer> {
    let discovery = await connection.client.discover();
    // A CRD may have come since the last discovery.
    if (!discovery.find(apiVersion, kind)) discovery = await connection.client.discover({ fresh: true });
    const type = discovery.find(apiVersion, kind);
    const { group } = splitApiVersion(apiVersion);
    if (!type && discovery.unavailable(group))
      throw new TrueupError('api-unavailable', `the API ${apiVersion} is not answering`);
    const id: Identity = { group, kind, namespace: type?.namespaced === false ? '' : namespace, name };
    if (!isAllowed(app.policy, id))
      throw new TrueupError(
        'not-allowed',
        `that is outside allow_namespaces (${app.policy.allowNamespaces?.join(', ')})`,
      );
    const namesOwnObject = entries.has(keyOf(id));
    if (!type || (name && type.namespaced && !namespace)) return { namesOwnObject, found: [] };
    if (/^\.\.?$|[/%]/.test(name) || /^\.\.?$|[/%]/.test(namespace))
      throw new TrueupError('helm-failed', 'that is no valid name');

    const objects = name
      ? [await client.get({ type, namespace, name })]
      : await listAll(client, type, { namespace: id.namespace });
    const found = objects.flatMap((object) => {
      if (!object || isStateObject(location, identityOf(object))) return [];
      const entry = entries.get(keyOf(identityOf(object)));
      const edited =
        !!entry?.fingerprint && !entry.hook && !matchesFingerprint(entry, observeMetadata(type, object.metadata));
      return { object, own: !!entry, edited };
    });
    return { namesOwnObject, found: withPending(found, id, pending) };
  }

  async function isDelivered(rendering: Rendering): Promise<boolean> {
    const [discovery, key] = await Promise.all([
      connection.client.discover(),
      readKey(connection.client, location, connection.provisionalKey),
    ]);
    const resources = rendering.resources.map(({ resource }) => resource);
    const locator = createLocator(discovery, resources, connection.namespaceOf(app));
    const { items, errors } = itemsOf({ ...app, ...rendering, revision: '' }, location, locator, key.bytes);
    const keys = new Set(items.map((item) => item.key));
    return (
      errors.length === 0 &&
      items.every((item) => (entries.get(item.key)?.digest ?? (item.options.hook && item.digest)) === item.digest) &&
      [...entries].every(([entryKey, entry]) => !isWanted(entry) || keys.has(entryKey))
    );
  }

  return {
    record: record?.release,
    secret: memoryName(location, app.name),
    frozen,
    hasObjects: entries.size > 0,
    installed: !!record?.installed,
    lookup,
    isDelivered,
    memory: async () => (stored ? readMemory(connection.client, location, stored) : undefined),
    async live({ apiVersion, kind, metadata: { name, namespace } }) {
      const query = { apiVersion, kind, name, namespace: namespace || connection.namespaceOf(app) };
      if (!name || !(await connection.client.discover()).find(apiVersion, kind)) return undefined;
      // The plan refuses such an object too, and says why.
      const answer = await lookup(query).catch((error: unknown) => {
        if (!(error instanceof TrueupError && ['not-allowed', 'helm-failed'].includes(error.code))) throw error;
      });
      return answer?.found[0]?.object;
    },
    async helmRelease(name, namespace) {
      const takesOver = app.policy.takeOver.some((owner) => owner === 'helm' || owner === 'flux');
      if (!takesOver || !isAllowed(app.policy, { group: '', kind: 'Secret', namespace, name })) return undefined;
      // An app that may not read Secrets starts at revision 1.
      return lastHelmRelease(client, name, namespace).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        return undefined;
      });
    },
  };
}
