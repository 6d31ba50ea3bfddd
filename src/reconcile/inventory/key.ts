import { SECRETS } from '../../cluster/built-in.js';
import { hasStatus, type Reader } from '../../cluster/types.js';
import { stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { createState, type Send } from './create.js';
import { keyName, type StateLocation } from './location.js';

/** Keys the digests of secret objects, so that a digest is no way to test a guess. */
export interface DigestKey {
  bytes: Buffer;
  /** False until the first real sync that needs it. */
  stored: boolean;
}

/** The cluster's key, or `spare` where it has none yet. */
export async function readKey(reader: Reader, location: StateLocation, spare: Buffer): Promise<DigestKey> {
  const secret = await reader
    .get({ type: SECRETS, namespace: location.namespace, name: keyName(location) })
    .catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      throw new TrueupError(error.code, `Cannot read the key for the digests of Secrets: ${error.message}`);
    });
  if (!secret) return { bytes: spare, stored: false };
  const bytes = Buffer.from(stringAt(secret, 'data', 'key') ?? '', 'base64');
  if (bytes.length >= 16) return { bytes, stored: true };
  throw new TrueupError(
    'state-damaged',
    `Secret ${location.namespace}/${keyName(location)} holds no key. Delete it to get a new one.`,
  );
}

/** Does nothing when someone else stored a key first: read it again to know. */
export async function storeKey(send: Send, location: StateLocation, { bytes }: DigestKey): Promise<void> {
  const metadata = { name: keyName(location), namespace: location.namespace };
  await createState(send, {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata,
    immutable: true,
    data: { key: bytes.toString('base64') },
  });
}
