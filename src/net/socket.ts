import { once } from 'node:events';
import { isIP, type LookupFunction, type Socket, connect as tcp } from 'node:net';
import { type ConnectionOptions, type SecureContext, connect as tls } from 'node:tls';
import { addressOf } from './proxy.js';
import { systemAuthorities } from './trust.js';

export interface Destination {
  url: URL;
  proxy?: URL;
  /** The only authorities to trust, as PEM. Default: the system's. */
  ca?: string | string[];
  insecure?: boolean;
  /** The name to expect in the server's certificate, when it is not the address. */
  serverName?: string;
  /** Resolves the host's name. Behind a proxy, the proxy does. */
  lookup?: LookupFunction;
  /** In place of `ca` and the client certificate, for a caller that makes many connections: building one is slow. */
  secureContext?: SecureContext;
}

interface SocketOptions {
  certificate?: { cert: string; key: string };
  /** For ALPN. */
  protocols: string[];
  signal: AbortSignal;
  timeoutMs: number;
  env: NodeJS.ProcessEnv;
}

function verifying(host: string, ca: Destination['ca']): ConnectionOptions {
  // TLS forbids an address as `servername`. OpenSSL wants a chain to end at a root, while Go and curl stop at any
  // certificate that they were told to trust.
  return { host, servername: isIP(host) ? undefined : host, ca, allowPartialTrustChain: true };
}

/** A connection that is ready for HTTP: through the proxy, if any, and past the TLS handshake. */
export async function openSocket(
  { url, proxy, ca, insecure, serverName, lookup, secureContext }: Destination,
  { certificate, protocols, signal, timeoutMs, env }: SocketOptions,
): Promise<Socket> {
  const isSecure = url.protocol === 'https:';
  const needsSystem = proxy?.protocol === 'https:' || (isSecure && !ca && !secureContext && !insecure);
  const system = needsSystem ? await systemAuthorities(env) : undefined;
  const opened: Socket[] = [];
  async function ready<T extends Socket>(socket: T, event: string): Promise<T> {
    // Whoever uses the connection learns of later errors through its end.
    opened.push(socket.on('error', () => {}));
    await once(socket, event, { signal });
    return socket;
  }

  try {
    let socket = await ready(
      tcp({ ...addressOf(proxy ?? url), noDelay: true, lookup: proxy ? undefined : lookup }),
      'connect',
    );
    socket.setKeepAlive(true, 15_000);
    if (proxy?.protocol === 'https:') {
      socket = await ready(tls({ socket, ...verifying(addressOf(proxy).host, system) }), 'secureConnect');
    }
    if (proxy) {
      const { tunnel } = await import('./tunnel.js');
      await tunnel(socket, proxy, addressOf(url), signal, timeoutMs);
    }
    if (!isSecure) return socket;
    const secure = tls({
      socket,
      ...verifying(serverName ?? addressOf(url).host, ca || system),
      ...certificate,
      secureContext,
      rejectUnauthorized: !insecure,
      ALPNProtocols: protocols,
    });
    return await ready(secure, 'secureConnect');
  } catch (error) {
    for (const socket of opened) socket.destroy();
    throw error;
  }
}
