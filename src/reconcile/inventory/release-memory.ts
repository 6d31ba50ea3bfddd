import { gunzipSync, gzipSync } from 'node:zlib';
import { hasStatus, type Reader, type Target } from '../../cluster/types.js';
import { parseJson, serialize } from '../../manifest/json.js';
import { type Json, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import type { ReleaseMemory } from '../../model/release.js';
import { createState, type Send } from './create.js';
import { openStored, SECRETS, type StateLocation } from './location.js';

const MEMORY_VERSION = 1;
const KEY = 'release.json.gz';

function targetFor({ namespace }: StateLocation, name: string): Target {
  return { type: SECRETS, namespace, name };
}

function unzipped(encoded: string | undefined): string | undefined {
  try {
    return gunzipSync(Buffer.from(encoded ?? '', 'base64')).toString();
  } catch {
    return undefined;
  }
}

function refused(what: string): (error: unknown) => never {
  return (error) => {
    if (!hasStatus(error, 403, 413, 422)) throw error;
    throw new TrueupError(error.code, `Cannot ${what} the chart's generated values: ${error.message}`);
  };
}

export async function readMemory(
  reader: Reader,
  location: StateLocation,
  name: string,
): Promise<ReleaseMemory | undefined> {
  const secret = await reader.get(targetFor(location, name)).catch(refused('read'));
  if (!secret) return undefined;
  const text = unzipped(stringAt(secret, 'data', KEY));
  openStored(text, `Secret ${location.namespace}/${name}`, MEMORY_VERSION);
  // Parsed again, since looked-up objects may hold integers that JSON.parse rounds.
  return parseJson(text ?? '') as unknown as ReleaseMemory;
}

/** Only the holder of the app's lock may send this for real. */
export async function storeMemory(
  send: Send,
  location: StateLocation,
  name: string,
  memory: ReleaseMemory,
): Promise<void> {
  const text = serialize({ ...memory, version: MEMORY_VERSION } as unknown as Json);
  const metadata = { name, namespace: location.namespace };
  const body = { apiVersion: 'v1', kind: 'Secret', metadata, data: { [KEY]: gzipSync(text).toString('base64') } };
  await send({ verb: 'update', target: targetFor(location, name), body })
    .catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      return createState(send, body);
    })
    .catch(refused('store'));
}

export async function deleteMemory(reader: Reader, send: Send, location: StateLocation, name: string): Promise<void> {
  const target = targetFor(location, name);
  const uid = (await reader.get(target))?.metadata.uid;
  if (uid) await send({ verb: 'delete', target, uid, propagation: 'Background' });
}
