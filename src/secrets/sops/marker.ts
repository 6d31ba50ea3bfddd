export const CIPHERTEXT = 'ENC[AES256_GCM,';

/** A quick look that spares ordinary files the rest of SOPS. */
export function mayBeEncrypted(bytes: Buffer): boolean {
  // The second spelling also matches inside big-endian UTF-16.
  return bytes.includes(CIPHERTEXT) || bytes.includes(Buffer.from(CIPHERTEXT, 'utf16le'));
}
