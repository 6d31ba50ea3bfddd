import { registerSecret } from '../../log/secrets.js';
import { badKubeconfig, readNamed } from './kubeconfig.js';
import type { Credential, CredentialSource } from './types.js';

/** How soon a rotated file is noticed. After a 401 it is read at once. */
export const REREAD_MS = 60_000;

export function bearer(text: string, origin: string, staleAt?: number): Credential {
  const token = text.trim();
  registerSecret(token, staleAt);
  if (!/^[ -~]+$/.test(token)) throw badKubeconfig(`the token of ${origin} is empty, or is not one line of ASCII`);
  return { authorization: `Bearer ${token}`, ...(staleAt !== undefined && { staleAt }) };
}

export function tokenFile(file: string): CredentialSource {
  return async () => bearer(await readNamed(file, 'token file'), file, Date.now() + REREAD_MS);
}
