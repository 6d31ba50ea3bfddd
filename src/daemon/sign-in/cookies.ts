// The daemon stores no session. A cookie holds it, encrypted with a key that all replicas have.
import { hkdfSync } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { SignInSettings } from '../../config/daemon-sign-in.js';
import { TrueupError, UsageError } from '../../model/problem.js';
import { readSecret } from '../secret-file.js';

const SHORTEST_KEY = 32;
/** Browsers drop a longer one without a word. */
const LONGEST_COOKIE = 4096;
/** It goes into the key, so a cookie of another format does not open, and its owner signs in again. */
const FORMAT = 1;

export async function readSessionKey(file: string): Promise<string> {
  const secret = await readSecret(file);
  if (secret.length >= SHORTEST_KEY) return secret;
  const hint = 'make one with "openssl rand -base64 32"';
  throw new UsageError('secret-file', `${file} must hold at least ${SHORTEST_KEY} characters: ${hint}`);
}

export class SealedCookie<T extends object> {
  private readonly name: string;
  private readonly attributes: string;

  constructor(
    private readonly settings: SignInSettings,
    name: string,
  ) {
    const { protocol, pathname } = new URL(settings.url);
    const isSecure = protocol === 'https:';
    // With `__Host-`, a neighbouring subdomain cannot set the cookie.
    this.name = `${isSecure ? (pathname === '/' ? '__Host-' : '__Secure-') : ''}trueup-${name}`;
    this.attributes = `Path=${pathname}; HttpOnly; SameSite=Lax${isSecure ? '; Secure' : ''}`;
  }

  /** Undefined when it is missing, expired or not ours. */
  async read({ headers }: IncomingMessage): Promise<T | undefined> {
    const pair = headers.cookie?.split(/; */).find((each) => each.startsWith(`${this.name}=`));
    if (!pair) return undefined;
    const [{ jwtDecrypt }, key] = await Promise.all([import('jose'), this.key()]);
    const algorithms = { keyManagementAlgorithms: ['dir'], contentEncryptionAlgorithms: ['A256GCM'] };
    const opened = await jwtDecrypt<{ value: T }>(pair.slice(this.name.length + 1), key, algorithms).catch(() => {});
    return opened?.payload.value;
  }

  async write(response: ServerResponse, value: T, expiresAt: number): Promise<void> {
    const { EncryptJWT } = await import('jose');
    const sealed = await new EncryptJWT({ value })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setExpirationTime(Math.ceil(expiresAt / 1000))
      .encrypt(await this.key());
    if (this.name.length + sealed.length >= LONGEST_COOKIE)
      throw new TrueupError('sign-in', 'the session does not fit in a cookie: too many of your groups have rights');
    this.set(response, sealed, Math.ceil((expiresAt - Date.now()) / 1000));
  }

  clear(response: ServerResponse): void {
    this.set(response, '', 0);
  }

  private set(response: ServerResponse, value: string, seconds: number): void {
    response.appendHeader('set-cookie', `${this.name}=${value}; Max-Age=${seconds}; ${this.attributes}`);
  }

  /** One for each cookie and provider, so that neither can stand in for another. */
  private async key(): Promise<Uint8Array> {
    const { sessionKeyFile, issuer, clientId, url } = this.settings;
    const salt = JSON.stringify([FORMAT, issuer, clientId, url]);
    return new Uint8Array(hkdfSync('sha256', await readSessionKey(sessionKeyFile), salt, this.name, 32));
  }
}
