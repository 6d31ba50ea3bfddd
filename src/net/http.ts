import type { Readable } from 'node:stream';
import { VERSION } from '../model/version.js';
import { basicLogin, environmentProxy, PROXY_SCHEMES, parseAddress } from './proxy.js';
import { type Destination, openSocket } from './socket.js';

export interface HttpOptions extends Pick<Destination, 'ca' | 'insecure' | 'lookup' | 'secureContext'> {
  method?: string;
  /** With names in lower case. */
  headers?: Record<string, string>;
  body?: string | Buffer;
  /** The only limit on the whole exchange. It also ends the reading of the body. */
  signal?: AbortSignal;
  /** Default: `manual`. Only a GET or a HEAD is followed, and another origin gets no header but `accept`. */
  redirect?: 'follow' | 'manual';
  certificate?: { cert: string; key: string };
  env?: NodeJS.ProcessEnv;
}

const CONNECT_TIMEOUT_MS = 30_000;
const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];

/** On Node 20 `Readable.toWeb` throws an uncaught error when it is cancelled with data on the way. */
function webStream(body: Readable): ReadableStream<Uint8Array> {
  const chunks = body.on('error', () => {})[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void body.destroy(),
  });
}

async function send(url: URL, options: HttpOptions): Promise<Response> {
  const { method = 'GET', body, signal, ca, insecure, lookup, secureContext, certificate, env = process.env } = options;
  const through = environmentProxy(url, env);
  const proxy = through ? parseAddress(through, 'proxy', PROXY_SCHEMES) : undefined;
  // Plain HTTP is handed to the proxy as it is, since most proxies allow a tunnel to port 443 only.
  const forwarder = url.protocol === 'http:' && proxy?.protocol.startsWith('http') ? proxy : undefined;
  const destination = forwarder ? { url: forwarder } : { url, proxy, ca, insecure, lookup, secureContext };

  const { Client } = await import('undici');
  const client = new Client(url.origin, {
    connect(_target, done) {
      const timeout = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
      openSocket(destination, {
        certificate: forwarder ? undefined : certificate,
        protocols: ['http/1.1'],
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
        timeoutMs: CONNECT_TIMEOUT_MS,
        env,
      }).then(
        (socket) => done(null, socket),
        (error) =>
          done(timeout.aborted ? new Error(`no connection within ${CONNECT_TIMEOUT_MS / 1000} s`) : error, null),
      );
    },
  });
  const replied = client.request({
    method,
    path: `${forwarder ? url.origin : ''}${url.pathname}${url.search}`,
    headers: {
      'user-agent': `trueup/${VERSION}`,
      authorization: basicLogin(url),
      'proxy-authorization': forwarder && basicLogin(forwarder),
      ...options.headers,
    },
    body,
    signal,
  });
  // This waits for the body to be read or cancelled.
  client.close().catch(() => {});
  const reply = await replied;
  const headers = Object.entries(reply.headers).flatMap(([name, values = []]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
  const isEmpty = WITHOUT_BODY.includes(reply.statusCode);
  if (isEmpty) await reply.body.dump();
  return new Response(isEmpty ? null : webStream(reply.body), { status: reply.statusCode, headers });
}

/**
 * The one way to make an HTTP request, other than to a cluster. Unlike Node's `fetch` it obeys the proxy settings and the
 * system's authorities, reaches any port, and leaves the body's encoding alone. Read or cancel the body: that closes the connection.
 */
export async function httpFetch(address: string | URL, options: HttpOptions = {}): Promise<Response> {
  const follows = options.redirect === 'follow' && ['GET', 'HEAD'].includes(options.method ?? 'GET');
  let url = parseAddress(String(address), 'address', ['https', 'http']);
  let current = options;
  for (let redirects = 0; ; redirects++) {
    const response = await send(url, current);
    const location = response.headers.get('location');
    if (!follows || !location || !REDIRECTS.includes(response.status)) return response;
    await response.body?.cancel();
    if (redirects === MOST_REDIRECTS) throw new Error(`it redirects more than ${MOST_REDIRECTS} times`);
    const next = parseAddress(new URL(location, url).href, 'redirect', ['https', 'http']);
    if (url.protocol === 'https:' && next.protocol === 'http:')
      throw new Error('it redirects from https to plain http');
    if (next.origin !== url.origin) {
      const accept = options.headers?.accept;
      current = { ...options, certificate: undefined, headers: accept ? { accept } : {} };
    }
    url = next;
  }
}
