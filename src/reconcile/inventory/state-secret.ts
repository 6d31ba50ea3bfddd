// State that may hold secrets lies in Secrets of the state namespace, as gzipped JSON with a format version.
import { gunzipSync, gzipSync } from 'node:zlib';
import { SECRETS } from '../../cluster/built-in.js';
import type { Reader, Target } from '../../cluster/types.js';
import { parseJson, serialize } from '../../manifest/json.js';
import { type Json, stringAt } from '../../model/json.js';
import { describe, identityOf, type Resource } from '../../model/resource.js';
import type { Send } from './create.js';
import { openStored, type StateLocation } from './location.js';

export interface SecretFormat {
  /** In the Secret's data. */
  key: string;
  version: number;
}

export function secretAt({ namespace }: StateLocation, name: string): Target {
  return { type: SECRETS, namespace, name };
}

export function packSecret({ namespace, name }: Target, { key, version }: SecretFormat, content: object): Resource {
  const packed = gzipSync(serialize({ ...content, version } as Json)).toString('base64');
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data: { [key]: packed } };
}

function unzipped(encoded: string | undefined): string | undefined {
  try {
    return gunzipSync(Buffer.from(encoded ?? '', 'base64')).toString();
  } catch {
    return undefined;
  }
}

/** Throws when it is damaged or too new. */
export function unpackSecret<T>(secret: Resource, { key, version }: SecretFormat): T {
  const text = unzipped(stringAt(secret, 'data', key));
  openStored(text, describe(identityOf(secret)), version);
  // Parsed again, since objects may hold integers that JSON.parse rounds.
  return parseJson(text ?? '') as T;
}

export async function deleteStateSecret(
  reader: Reader,
  send: Send,
  location: StateLocation,
  name: string,
): Promise<void> {
  const target = secretAt(location, name);
  const uid = (await reader.get(target))?.metadata.uid;
  if (uid) await send({ verb: 'delete', target, uid, propagation: 'Background' });
}
