import { hash, timingSafeEqual } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { registerSecret } from '../log/secrets.js';
import { messageOf, UsageError } from '../model/problem.js';

/** Read at each use, so that a rotated secret needs no restart. */
export async function readSecret(file: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new UsageError('secret-file', `cannot read ${file}: ${messageOf(error)}`);
  });
  const secret = text.trim();
  if (!secret) throw new UsageError('secret-file', `${file} is empty`);
  registerSecret(secret);
  return secret;
}

/** In constant time. Hashing first hides the length too. */
export function sameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'));
}
