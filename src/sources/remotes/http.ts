// The one HTTP client for Helm repositories, registries and files. It takes routes, so it dials only what the gate allowed.
import { STATUS_CODES } from 'node:http';
import type { LookupFunction } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import pLimit from 'p-limit';
import { addressName } from '../../config/address.js';
import { remember } from '../../model/memo.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { httpFetch } from '../../net/http.js';
import { systemAuthorities } from '../../net/trust.js';
import { type Credentials, FetchError } from '../fetcher.js';
import { addressOf, checkPublic, type Route } from './gate.js';
import { readText } from './logins.js';
import { publicAddressesOf } from './public-address.js';

const SILENCE_MS = 60_000;
const DEADLINE_MS = 900_000;
const MAX_REDIRECTS = 10;
const MAX_TRIES = 3;
const MAX_RETRY_AFTER_MS = 5000;
const MAX_REQUESTS = 16;
const MAX_ERROR_BYTES = 64 * 1024;
/** After this long the system's authorities are read again. */
const TRUST_KEPT_MS = 60_000;
const PROGRESS_MS = 1000;

/** One request to one address. */
export interface Hop {
  route: Route;
  authorization?: string;
  tls?: Pick<Credentials, 'ca' | 'cert' | 'key'>;
}

export interface HttpRequest {
  method?: 'GET' | 'HEAD';
  /** Makes it a POST. */
  form?: URLSearchParams;
  headers?: Record<string, string>;
  maxBytes: number;
  /** Takes a redirect's address through the gate. Without it, the redirect is the reply. */
  redirect?(to: Route['address'], from: Route): Promise<Hop>;
  signal?: AbortSignal;
  onProgress?(detail: string): void;
}

export interface Reply {
  status: number;
  header(name: string): string | undefined;
  body: Buffer;
  /** The route that answered. */
  route: Route;
}

export function urlOf({ address: { scheme, host, path, query } }: Pick<Route, 'address'>): string {
  return `${scheme}://${host}${path}${query}`;
}

/** The error for a reply that is not the wanted one. `said` is the server's own explanation. */
export function statusError({ status, header }: Reply, what: string, said = ''): FetchError {
  const answer = `cannot fetch ${what}: the server answered ${status} ${STATUS_CODES[status] ?? ''}${said && ` (${said})`}`;
  if (status === 401 || status === 403) {
    return new FetchError(
      'remote-login',
      `${answer}; check its login, such as username and password_file in [[remotes]]`,
    );
  }
  if (status === 404) return new FetchError('remote-not-found', answer);
  const wait = /^\d{1,9}$/.exec(header('retry-after') ?? '');
  return new FetchError('remote-unavailable', wait ? `${answer}, and asks to wait ${wait[0]} s` : answer);
}

const lookupPublic: LookupFunction = (hostname, options, done) => {
  publicAddressesOf(hostname).then(
    (all) => (options.all ? done(null, all) : done(null, all[0]?.address ?? '', all[0]?.family)),
    (error) => done(error, []),
  );
};

function mebibytes(bytes: number): string {
  return (bytes / 2 ** 20).toFixed(1);
}

async function readBody(response: Response, name: string, request: HttpRequest, onData: () => void): Promise<Buffer> {
  const isWanted = response.status === 200;
  const total = request.method === 'HEAD' ? 0 : Number(response.headers.get('content-length'));
  const chunks: Uint8Array[] = [];
  let [size, shownAt] = [0, performance.now()];
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    onData();
    size += chunk.length;
    if (!isWanted && size > MAX_ERROR_BYTES) break;
    if (isWanted && Math.max(size, total) > request.maxBytes)
      throw new FetchError('limit-exceeded', `${name} is over ${request.maxBytes / 2 ** 20} MiB`);
    chunks.push(chunk);
    if (performance.now() - shownAt < PROGRESS_MS) continue;
    shownAt = performance.now();
    request.onProgress?.(`downloading ${name}: ${mebibytes(size)}${total ? ` of ${mebibytes(total)}` : ''} MiB`);
  }
  return Buffer.concat(chunks);
}

/** How long to wait before another try; undefined if there should be none. */
function retryDelay(result: Reply | Error, tries: number): number | undefined {
  if (tries >= MAX_TRIES) return undefined;
  const backoff = 200 * tries;
  if (result instanceof Error) {
    const wasCutOff = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET', 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH'];
    return wasCutOff.includes((result as NodeJS.ErrnoException).code ?? '') ? backoff : undefined;
  }
  if (![429, 500, 502, 503, 504].includes(result.status)) return undefined;
  const after = result.header('retry-after') ?? '0';
  const asked = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
  return asked <= MAX_RETRY_AFTER_MS ? Math.max(asked, backoff) : undefined;
}

async function sendOnce(
  { route, authorization }: Hop,
  request: HttpRequest,
  secureContext?: SecureContext,
): Promise<Reply> {
  const { form, signal } = request;
  signal?.throwIfAborted();
  const stop = new AbortController();
  const interrupt = (): void => stop.abort();
  const silence = setTimeout(() => stop.abort(new Error(`no answer for ${SILENCE_MS / 1000} s`)), SILENCE_MS);
  const deadline = setTimeout(() => stop.abort(new Error(`it took over ${DEADLINE_MS / 60_000} minutes`)), DEADLINE_MS);
  signal?.addEventListener('abort', interrupt);
  try {
    const response = await httpFetch(urlOf(route), {
      method: form ? 'POST' : request.method,
      body: form?.toString(),
      headers: {
        ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
        ...(authorization && { authorization }),
        ...request.headers,
      },
      secureContext,
      lookup: route.publicOnly ? lookupPublic : undefined,
      signal: stop.signal,
    });
    const body = await readBody(response, addressName(route.asked), request, () => silence.refresh());
    return { status: response.status, header: (name) => response.headers.get(name) ?? undefined, body, route };
  } catch (error) {
    throw stop.signal.reason ?? error;
  } finally {
    clearTimeout(silence);
    clearTimeout(deadline);
    signal?.removeEventListener('abort', interrupt);
  }
}

/** A session has one, which limits the requests in flight. */
export class HttpClient {
  private readonly limit = pLimit(MAX_REQUESTS);
  private readonly secureContexts = new Map<string, Promise<SecureContext>>();

  /** Follows redirects, and tries again after a brief fault. Any status is a reply. */
  async send(first: Hop, request: HttpRequest): Promise<Reply> {
    let hop = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const reply = await this.sendWithRetries(hop, request);
      const location = [301, 302, 303, 307, 308].includes(reply.status) && reply.header('location');
      if (!location || !request.redirect) return reply;
      const base = urlOf(hop.route);
      hop = await request.redirect(
        addressOf(URL.canParse(location, base) ? new URL(location, base).href : location),
        hop.route,
      );
    }
    throw new FetchError(
      'remote-unavailable',
      `${addressName(first.route.asked)} redirects over ${MAX_REDIRECTS} times`,
    );
  }

  private async secureContextFor({
    route: { address, remote },
    tls: { ca, cert, key } = {},
  }: Hop): Promise<SecureContext | undefined> {
    if (address.scheme !== 'https') return undefined;
    const extra = [remote.caFile && (await readText('ca_file', remote.caFile)), ca].flatMap((pem) => pem || []);
    const id = JSON.stringify([extra, cert, key]);
    return remember(this.secureContexts, id, async () => {
      setTimeout(() => this.secureContexts.delete(id), TRUST_KEPT_MS).unref();
      const authorities = [...(await systemAuthorities(process.env)), ...extra];
      return createSecureContext({ ca: authorities, cert, key, allowPartialTrustChain: true });
    });
  }

  private async sendWithRetries(hop: Hop, request: HttpRequest): Promise<Reply> {
    const { address, asked, folder } = hop.route;
    if (folder || !address.scheme.startsWith('http')) {
      const why = folder ? 'its mirror is a folder, which serves only git' : 'it is not an https or http address';
      throw new FetchError('bad-address', `cannot fetch ${addressName(asked)}: ${why}`);
    }
    await checkPublic(hop.route);
    for (let tries = 1; ; tries++) {
      const result = await this.limit(async () => sendOnce(hop, request, await this.secureContextFor(hop))).catch(
        (error: Error) => error,
      );
      if (request.signal?.aborted) throw new TrueupError('interrupted', 'interrupted');
      const delay = retryDelay(result, tries);
      if (delay !== undefined) await sleep(delay, undefined, { signal: request.signal }).catch(() => {});
      else if (!(result instanceof Error)) return result;
      else if (result instanceof TrueupError) throw result;
      else {
        const why = messageOf(result instanceof AggregateError ? result.errors[0] : result);
        const advice = /certificate/.test(why) ? ' (see ca_file in [[remotes]])' : '';
        throw new FetchError('remote-unavailable', `cannot fetch ${addressName(address)}: ${why.trim()}${advice}`);
      }
    }
  }
}
