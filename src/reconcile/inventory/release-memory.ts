import { hasStatus, type Reader } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import type { ReleaseMemory } from '../../model/release.js';
import { createState, type Send } from './create.js';
import type { StateLocation } from './location.js';
import { packSecret, type SecretFormat, secretAt, unpackSecret } from './state-secret.js';

const FORMAT: SecretFormat = { key: 'release.json.gz', version: 1 };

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
  const secret = await reader.get(secretAt(location, name)).catch(refused('read'));
  return secret && unpackSecret<ReleaseMemory>(secret, FORMAT);
}

/** Only the holder of the app's lock may send this for real. */
export async function storeMemory(
  send: Send,
  location: StateLocation,
  name: string,
  memory: ReleaseMemory,
): Promise<void> {
  const body = packSecret(secretAt(location, name), FORMAT, memory);
  await send({ verb: 'update', target: secretAt(location, name), body })
    .catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      return createState(send, body);
    })
    .catch(refused('store'));
}
