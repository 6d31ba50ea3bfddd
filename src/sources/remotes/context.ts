import type { Pin } from '../../model/pin.js';
import type { Credentials } from '../fetcher.js';
import { FetchError } from '../fetcher.js';
import { type Files, sha256 } from '../mount.js';
import type { Store } from '../store.js';
import type { Tree } from '../tree.js';
import type { Gate, Route } from './gate.js';
import type { HttpClient } from './http.js';
import { ANONYMOUS, entryLogin, type Login, type StoredLogins, suppliedLogin } from './logins.js';

/** What each kind of source is given to fetch with, for one asker in one pass. */
export interface FetchContext {
  gate: Gate;
  http: HttpClient;
  /** Downloads, on disk. */
  store: Store;
  /** The Authorization header that each registry last took, for as long as the session lasts. */
  tokens: Map<string, string>;
  /** Absent for a tenant. */
  stored?: StoredLogins;
  signal?: AbortSignal;
  onProgress(detail: string): void;
  /** Runs `make` once a pass for each key. */
  once<T>(key: unknown[], make: () => Promise<T>): Promise<T>;
  /** The tree of an archive, kept unpacked while it is in use. */
  unpacked(key: unknown[], commit: string, unpack: () => Promise<Files>): Promise<Tree>;
  /** The pin that the asker wants in place of what this name points to now. */
  earlier(pin: Pick<Pin, 'kind' | 'name' | 'ref'>): Pin | undefined;
}

export function keyOf(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts));
}

export function digestOf(bytes: Buffer): string {
  return `sha256:${sha256(bytes)}`;
}

export function isDigest(text: string): boolean {
  return /^sha256:[0-9a-f]{64}$/.test(text);
}

export function checkDigest(bytes: Buffer, digest: string, what: string): Buffer {
  const actual = digestOf(bytes);
  if (actual === digest) return bytes;
  throw new FetchError('digest-mismatch', `${what} should have the digest ${digest}, but what was sent has ${actual}`);
}

/** Bytes that a digest names: from the cache with no request, or else downloaded, checked and cached. */
export async function byDigest(
  context: FetchContext,
  place: unknown[],
  digest: string,
  what: string,
  download: () => Promise<Buffer>,
): Promise<Buffer> {
  const key = keyOf(...place, digest);
  const cached = await context.store.get(key);
  if (cached) return cached;
  const bytes = checkDigest(await download(), digest, what);
  await context.store.put(key, bytes);
  return bytes;
}

export async function loginFor(
  route: Route,
  credentials: Credentials | undefined,
  stored?: () => Promise<Login | undefined> | undefined,
): Promise<Login> {
  return suppliedLogin(route, credentials) ?? entryLogin(route) ?? (await stored?.()) ?? ANONYMOUS;
}
