import { gunzipSync, gzipSync } from 'node:zlib';
import { type Client, hasStatus, type Reader, type Target } from '../../cluster/types.js';
import { parseJson, serialize } from '../../manifest/json.js';
import type { Desired, HelmPolicy } from '../../model/app.js';
import { type Json, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { createState, type Send } from './create.js';
import { openStored, SECRETS, type StateLocation } from './location.js';

const VERSION = 1;
const DATA_KEY = 'hooks.json.gz';

/**
 * An app's delete hooks as they were last rendered. They run when the app has left the config and can no longer be
 * rendered, so the cluster keeps them, in a Secret because they may hold secrets.
 */
export interface DeleteHooks {
  /** Of the Secret. It ends in a digest of the rest, so a Secret is never rewritten. */
  name: string;
  resources: Desired[];
  timeoutMs: number;
  hookRules?: HelmPolicy['hookRules'];
}

function secretAt({ namespace }: StateLocation, name: string): Target {
  return { type: SECRETS, namespace, name };
}

export async function storeDeleteHooks(send: Send, location: StateLocation, hooks: DeleteHooks): Promise<void> {
  const text = serialize({ ...hooks, version: VERSION } as unknown as Json);
  await createState(send, {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: hooks.name, namespace: location.namespace },
    immutable: true,
    data: { [DATA_KEY]: gzipSync(text).toString('base64') },
  });
}

function unpacked(data: string | undefined): string {
  try {
    return gunzipSync(Buffer.from(data ?? '', 'base64')).toString();
  } catch {
    return '';
  }
}

export async function readDeleteHooks(reader: Reader, location: StateLocation, name: string): Promise<DeleteHooks> {
  const what = `Secret ${location.namespace}/${name}, which holds the app's delete hooks,`;
  const text = unpacked(stringAt(await reader.get(secretAt(location, name)), 'data', DATA_KEY));
  if (!text)
    throw new TrueupError(
      'state-damaged',
      `${what} is missing or damaged. Restore it, or uninstall with --skip-hooks.`,
    );
  openStored(text, what, VERSION);
  // Read again, since a manifest's integers must stay exact.
  return parseJson(text) as unknown as DeleteHooks;
}

export async function removeDeleteHooks(client: Client, location: StateLocation, name: string): Promise<void> {
  const target = secretAt(location, name);
  const uid = (await client.get(target))?.metadata.uid;
  try {
    if (uid) await client.send({ verb: 'delete', target, uid, propagation: 'Background' });
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
}
