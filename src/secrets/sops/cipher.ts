import { createDecipheriv, createHash } from 'node:crypto';
import { at, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import type { Comment, Layout, Leaf } from './format.js';

const ENCRYPTED = /^ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]$/;

/** `str`, `int`, `float`, `bool`, `bytes` or `time`; undefined for a value that is not encrypted. */
export function encryptedType(value: unknown): string | undefined {
  return typeof value === 'string' ? ENCRYPTED.exec(value)?.[4] : undefined;
}

function decrypt(value: string, key: Uint8Array, boundTo: string): Buffer {
  const [data, iv, tag] = [1, 2, 3].map((part) => Buffer.from(ENCRYPTED.exec(value)?.[part] ?? '', 'base64')) as [
    Buffer,
    Buffer,
    Buffer,
  ];
  const decipher = createDecipheriv('aes-256-gcm', key, iv, { authTagLength: 16 });
  decipher.setAAD(Buffer.from(boundTo)).setAuthTag(tag);
  return Buffer.concat([decipher.update(data), decipher.final()]);
}

function macSpelling(value: Leaf['value']): string | Buffer {
  if (Buffer.isBuffer(value)) return value;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value !== 'number') return String(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : `${value > 0 ? '+' : '-'}Inf`;
  return value.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 21 });
}

/** Undefined for one that was moved or altered, which SOPS does not refuse either. */
export function decryptComment({ ciphertext, paths }: Comment, key: Uint8Array): string | undefined {
  for (const path of paths) {
    try {
      return decrypt(ciphertext, key, `${path.join(':')}:`).toString();
    } catch {
      // It belongs to another of the paths.
    }
  }
  return undefined;
}

/** The plain bytes of each encrypted leaf. Nothing comes back unless the whole file is as SOPS wrote it. */
export function decryptLeaves({ leaves, metadata }: Layout, key: Uint8Array, file: string): Map<Leaf, Buffer> {
  const onlyEncrypted = String(at(metadata, 'mac_only_encrypted')) === 'true';
  const mac = createHash('sha512');
  // SOPS starts this kind of MAC differently, so that one kind cannot pass for the other.
  if (onlyEncrypted) mac.update(createHash('sha256').update('sops').digest());
  const plain = new Map<Leaf, Buffer>();
  try {
    for (const leaf of leaves) {
      const bytes = encryptedType(leaf.value) && decrypt(String(leaf.value), key, `${leaf.path.join(':')}:`);
      if (bytes) plain.set(leaf, bytes);
      if (bytes || !onlyEncrypted) mac.update(bytes || macSpelling(leaf.value));
    }
    const stored = decrypt(stringAt(metadata, 'mac') ?? '', key, stringAt(metadata, 'lastmodified') ?? '');
    if (stored.toString() === mac.digest('hex').toUpperCase()) return plain;
  } catch {
    // A moved or altered value fails to decrypt before the MAC is compared. Both mean that the file was changed.
  }
  const message = 'its MAC does not match: the file was changed after SOPS encrypted it. Make changes with `sops edit`';
  throw new TrueupError('sops-tampered', message, file);
}
