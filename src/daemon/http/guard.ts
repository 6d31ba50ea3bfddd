import type { IncomingHttpHeaders } from 'node:http';
import { isIPv4 } from 'node:net';
import { readSecret, sameSecret } from '../secret-file.js';

interface Refusal {
  status: 401 | 403;
  message: string;
}

function isLoopback(host: string): boolean {
  return /^(localhost|::1|\[::1\])$/i.test(host) || (isIPv4(host) && host.startsWith('127.'));
}

/** Browsers send the token as the password of Basic authentication, under any user name. */
function tokenOf(authorization = ''): string {
  const [, scheme = '', value = ''] = /^(\w+) +(.+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  if (scheme.toLowerCase() !== 'basic') return '';
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

/** Why a request may not see the API or the page, if it may not. */
export async function refusalOf(
  headers: IncomingHttpHeaders,
  { host, tokenFile }: { host: string; tokenFile?: string },
): Promise<Refusal | undefined> {
  if (tokenFile) {
    if (sameSecret(tokenOf(headers.authorization), await readSecret(tokenFile))) return undefined;
    return { status: 401, message: 'send the API token as a bearer token, or as the password' };
  }
  if (!isLoopback(host)) return { status: 403, message: 'off loopback this is served only with daemon.api_token_file' };
  // A web page can point its own name at 127.0.0.1, but cannot choose the Host header.
  if (isLoopback((headers.host ?? '').replace(/:\d+$/, ''))) return undefined;
  return { status: 403, message: 'without daemon.api_token_file this is served only to a loopback Host' };
}
