import { once } from 'node:events';
import { isIP, type Socket, connect as tcp } from 'node:net';
import { connect as tls } from 'node:tls';
import { TrueupError } from '../../model/problem.js';
import { addressOf } from '../access/endpoint.js';
import type { ClientCertificate, Endpoint } from '../access/types.js';
import { NetworkError } from './exchange.js';

const ERRNO_TEXT: Record<string, string> = {
  ECONNREFUSED: 'connection refused',
  ENOTFOUND: 'no such host',
  EAI_AGAIN: 'its name could not be looked up',
  EHOSTUNREACH: 'no route to the host',
  ENETUNREACH: 'no route to the network',
  ETIMEDOUT: 'the connection timed out',
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS',
};

/** A connection that is ready for HTTP: through the proxy, if any, and past the TLS handshake. */
export async function dial(
  endpoint: Endpoint,
  options: { certificate?: ClientCertificate; protocols: string[]; timeoutMs: number },
): Promise<Socket> {
  const ca = await endpoint.ca();
  const { host, port } = addressOf(endpoint.url);
  const signal = AbortSignal.timeout(options.timeoutMs);
  const opened: Socket[] = [];
  async function ready<T extends Socket>(socket: T, event: string): Promise<T> {
    // Whoever uses the connection learns of later errors through its end.
    opened.push(socket.on('error', () => {}));
    await once(socket, event, { signal });
    return socket;
  }

  try {
    let socket = await ready(tcp({ ...addressOf(endpoint.proxy ?? endpoint.url), noDelay: true }), 'connect');
    socket.setKeepAlive(true, 15_000);
    if (endpoint.proxy?.protocol === 'https:') {
      socket = await ready(tls({ socket, ...names(addressOf(endpoint.proxy).host) }), 'secureConnect');
    }
    if (endpoint.proxy) {
      const { tunnel } = await import('./tunnel.js');
      await tunnel(socket, endpoint.proxy, { host, port }, signal, options.timeoutMs);
    }
    if (endpoint.url.protocol === 'http:') return socket;
    const secure = tls({
      socket,
      ca,
      ...names(endpoint.serverName ?? host),
      ...options.certificate,
      rejectUnauthorized: !endpoint.insecure,
      ALPNProtocols: options.protocols,
    });
    return await ready(secure, 'secureConnect');
  } catch (error) {
    for (const socket of opened) socket.destroy();
    if (error instanceof TrueupError) throw error;
    if (signal.aborted) throw new NetworkError('timeout', `no connection within ${options.timeoutMs / 1000} s`);
    throw networkErrorOf(error as NodeJS.ErrnoException);
  }
}

/** `host` is checked against the certificate. TLS forbids an address as `servername`. */
function names(host: string): { host: string; servername?: string } {
  return { host, servername: isIP(host) ? undefined : host };
}

function networkErrorOf({ code = '', message }: NodeJS.ErrnoException): NetworkError {
  if (code.startsWith('ERR_OSSL'))
    return new NetworkError('trust', `the client certificate or key is unusable (${code})`);
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return new NetworkError('trust', `its certificate is not trusted: ${message}`);
  return new NetworkError('connect', ERRNO_TEXT[code] ?? (message || code));
}
