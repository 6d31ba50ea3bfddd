import type { Socket } from 'node:net';
import { TrueupError } from '../../model/problem.js';
import { openSocket } from '../../net/socket.js';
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
  const signal = AbortSignal.timeout(options.timeoutMs);
  try {
    return await openSocket({ ...endpoint, ca }, { ...options, signal, env: process.env });
  } catch (error) {
    if (error instanceof TrueupError) throw error;
    if (signal.aborted) throw new NetworkError('timeout', `no connection within ${options.timeoutMs / 1000} s`);
    throw networkErrorOf(error as NodeJS.ErrnoException);
  }
}

function networkErrorOf({ code = '', message }: NodeJS.ErrnoException): NetworkError {
  if (code.startsWith('ERR_OSSL'))
    return new NetworkError('trust', `the client certificate or key is unusable (${code})`);
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return new NetworkError('trust', `its certificate is not trusted: ${message}`);
  return new NetworkError('connect', ERRNO_TEXT[code] ?? (message || code));
}
