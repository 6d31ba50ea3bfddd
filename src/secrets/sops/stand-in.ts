import { digest, serialize } from '../../manifest/json.js';
import { encryptedType } from './cipher.js';
import type { Leaf } from './format.js';

const IDENTITY = ['apiVersion', 'kind', 'metadata.name', 'metadata.namespace'];

export function isIdentity(path: readonly (string | number)[]): boolean {
  return path.length <= 2 && IDENTITY.includes(path.join('.'));
}

/** Valid base64, or a number where the value is one. SOPS keeps the ciphertext of values that an edit leaves alone. */
export function standInFor({ value }: Leaf): { text: string; type: string } {
  const hash = digest(String(value));
  if (encryptedType(value) === 'int') return { text: String(1e8 + Number.parseInt(hash.slice(0, 7), 16)), type: 'int' };
  return { text: `sealed${hash.slice(0, 26)}`, type: 'str' };
}

export function isStandIn(text: string): boolean {
  return /^sealed[\da-f]{26}$/.test(text);
}

/** One object for a whole file, when it is a manifest that does not show even what kind of object it holds. */
export function standInForFile(leaves: Leaf[], file: string): string | undefined {
  const isManifest = ['apiVersion', 'kind'].every((key) => leaves.some(({ path }) => path.join() === key));
  if (!isManifest || !leaves.some(({ path, value }) => isIdentity(path) && encryptedType(value))) return undefined;
  return serialize({
    apiVersion: 'trueup.dev/v1',
    kind: 'EncryptedFile',
    metadata: { name: file.replaceAll('/', '.') },
    ciphertext: digest(
      leaves.map(({ path, value }) => [path, Buffer.isBuffer(value) ? value.toString('base64') : value]),
    ).slice(0, 12),
  });
}
