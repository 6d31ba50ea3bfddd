import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isLoopback } from '../../net/loopback.js';
import { readSecret, sameSecret } from '../secret-file.js';
import type { Route } from './route.js';
import { type Caller, NOBODY, READER } from './viewer.js';

export interface Refusal {
  status: 302 | 401 | 403 | 415;
  message: string;
  headers?: Record<string, string>;
}

export interface Visit {
  request: IncomingMessage;
  url: URL;
  access: Route['access'];
  /** The address that the server listens on. */
  host: string;
}

/** Asked before every route. */
export type Gate = (visit: Visit) => Promise<Caller | Refusal>;

/** Browsers send the token as the password of Basic authentication, under any user name. */
function tokenOf(authorization = ''): string {
  const [, scheme = '', value = ''] = /^(\w+) +(.+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  if (scheme.toLowerCase() !== 'basic') return '';
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

export async function hasToken({ authorization }: IncomingHttpHeaders, tokenFile: string): Promise<boolean> {
  return sameSecret(tokenOf(authorization), await readSecret(tokenFile));
}

export function isForwarded(headers: IncomingHttpHeaders): boolean {
  return Object.keys(headers).some((name) => /^(forwarded|via|x-real-ip|x-forwarded-.*)$/.test(name));
}

/** Why a request may not see the API or the page where there is no sign-in, if it may not. */
export async function refusalOf(
  headers: IncomingHttpHeaders,
  { host, tokenFile }: { host: string; tokenFile?: string },
): Promise<Refusal | undefined> {
  if (tokenFile) {
    if (await hasToken(headers, tokenFile)) return undefined;
    const challenge = { 'www-authenticate': 'Basic realm="trueup", charset="UTF-8"' };
    return { status: 401, message: 'send the API token as a bearer token, or as the password', headers: challenge };
  }
  if (!isLoopback(host))
    return { status: 403, message: 'off loopback this is served only with daemon.api_token_file or daemon.sign_in' };
  // A web page can point its own name at 127.0.0.1, but cannot choose the Host header.
  if (isLoopback((headers.host ?? '').replace(/:\d+$/, ''))) return undefined;
  return { status: 403, message: 'without daemon.api_token_file this is served only to a loopback Host' };
}

export async function admitByToken({ request, access, host }: Visit, tokenFile?: string): Promise<Caller | Refusal> {
  if (access === 'open') return { viewer: NOBODY };
  const refusal = access === 'guarded' ? await refusalOf(request.headers, { host, tokenFile }) : undefined;
  return refusal ?? { viewer: READER };
}

/** Another site can make a browser post a form, cookie and all. It cannot send JSON without asking, or hide its origin. */
export function crossSiteRefusal({ method, headers }: IncomingMessage, home?: string): Refusal | undefined {
  if (method !== 'POST') return undefined;
  const own = home ? new URL(home).origin : `http://${headers.host}`;
  if ((headers.origin ?? own) !== own || (headers['sec-fetch-site'] ?? 'same-origin') !== 'same-origin')
    return { status: 403, message: `a browser may send this only from ${own}` };
  if (/^application\/json *(;|$)/i.test(headers['content-type'] ?? '')) return undefined;
  return { status: 415, message: 'send this with Content-Type: application/json' };
}
