import { ALLOW_NAMESPACES, storeEntry } from '../../config/app-interface.js';
import type { VaultSettings } from '../../config/vault.js';
import { at, entriesOf, equal, type Json, type JsonObject, numberAt, objectAt, stringAt } from '../../model/json.js';
import { remember } from '../../model/memo.js';
import { TrueupError } from '../../model/problem.js';
import { checkPath, namesIn, type SecretStore, type StoredSecret, secretLabel, UNVERSIONED } from '../store.js';
import { VaultClient } from './client.js';
import { type Reply, reasonIn, urlPath } from './http.js';

interface Mount {
  /** With a slash at its end. */
  path: string;
  versioned: boolean;
}

/** A version never changes, but it can be deleted, and the right to read it can be taken away. */
const VERSION_KEPT_MS = 3_600_000;

function unreadable(label: string, why: string): TrueupError {
  return new TrueupError('secret-unreadable', `cannot read ${label} in Vault: ${why}`);
}

/** As Python prints it, since that is what qontract-reconcile has put on the clusters. */
function textOf(value: Json, key: string, label: string): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (value === null || typeof value !== 'object') return String(value ?? '');
  throw unreadable(label, `its key "${key}" holds a list or a mapping. Store it as text`);
}

function secretOf(data: JsonObject, metadata: JsonObject | undefined, label: string): StoredSecret {
  const { [ALLOW_NAMESPACES]: ownRule, ...values } = data;
  const rule = at(metadata, 'custom_metadata', ALLOW_NAMESPACES) ?? ownRule;
  const bytes = entriesOf(values).map(([key, value]): [string, Buffer] => [
    key,
    Buffer.from(textOf(value, key, label)),
  ]);
  if (bytes.length === 0) throw unreadable(label, 'it holds no value');
  return {
    ...storeEntry(bytes, rule === undefined ? undefined : namesIn([rule].flat().join(' '))),
    version: String(numberAt(metadata, 'version') ?? UNVERSIONED),
  };
}

/** Vault's own way to say that a path holds nothing. A gateway's 404, or a missing mount's, says something else. */
function isAbsent({ status, body }: Reply): boolean {
  return status === 404 && equal(body.errors, []);
}

/** Vault's KV engines, versions 1 and 2. A path starts with its mount, as for `vault kv get`. */
export class VaultStore implements SecretStore {
  private readonly client: VaultClient;
  private readonly mounts = new Map<string, Mount>();
  /** Reads in flight, and those of pinned versions. In memory only. */
  private readonly reads = new Map<string, Promise<StoredSecret | undefined>>();

  constructor(settings: VaultSettings) {
    this.client = new VaultClient(settings);
  }

  async read(path: string, version?: number): Promise<StoredSecret | undefined> {
    checkPath(path);
    const label = secretLabel(path, version);
    return remember(this.reads, label, () => {
      const forget = (): void => void this.reads.delete(label);
      const reading = this.fetch(path, version);
      reading.then((secret) => {
        if (version && secret?.version === String(version)) setTimeout(forget, VERSION_KEPT_MS).unref();
        else forget();
      }, forget);
      return reading;
    });
  }

  private async fetch(path: string, version: number | undefined): Promise<StoredSecret | undefined> {
    const label = secretLabel(path, version);
    const known = [...this.mounts.values()].find((mount) => path.startsWith(mount.path));
    const mount = known ?? (await this.findMount(path));
    const inside = urlPath(path.slice(mount.path.length));
    const reply = await this.client.get(
      `${urlPath(mount.path)}${mount.versioned ? `data/${inside}?version=${version ?? 0}` : inside}`,
    );
    const data = mount.versioned ? objectAt(reply.body, 'data', 'data') : objectAt(reply.body, 'data');
    const metadata = mount.versioned ? objectAt(reply.body, 'data', 'metadata') : undefined;
    if (reply.status === 200 && data) return secretOf(data, metadata, label);
    if (metadata) {
      const fate = metadata.destroyed ? 'destroyed' : 'deleted';
      throw new TrueupError('secret-missing', `version ${metadata.version} of "${path}" in Vault has been ${fate}`);
    }
    // The mount may have been upgraded or moved since it was looked up.
    if (known && !equal({ ...known }, { ...(await this.findMount(path)) })) return this.fetch(path, version);
    if (!isAbsent(reply)) throw unreadable(label, reasonIn(reply));
    if (version && mount.versioned) throw new TrueupError('secret-missing', `Vault has no ${label}`);
    return undefined;
  }

  /** Any token that may read under a mount may ask this, as Vault's own CLI does. */
  private async findMount(path: string): Promise<Mount> {
    const reply = await this.client.get(`sys/internal/ui/mounts/${urlPath(path)}`);
    for (const stale of this.mounts.keys()) if (path.startsWith(stale)) this.mounts.delete(stale);
    const [type, where] = [stringAt(reply.body, 'data', 'type'), stringAt(reply.body, 'data', 'path')];
    if (!type || !where) {
      const why = reply.status === 403 ? 'there is no such mount, or the policy leaves it out' : reasonIn(reply);
      throw unreadable(`"${path}"`, why);
    }
    // Git chooses the path. Other engines make credentials when they are read, or tell trueup's own token.
    if (!['kv', 'generic'].includes(type) || !path.startsWith(where))
      throw new TrueupError('secret-refused', `"${path}" is not a secret in one of Vault's KV engines`);
    const mount = { path: where, versioned: stringAt(reply.body, 'data', 'options', 'version') === '2' };
    this.mounts.set(where, mount);
    return mount;
  }
}
