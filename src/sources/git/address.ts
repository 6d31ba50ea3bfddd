import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { registerSecret } from '../../log/secrets.js';
import { TrueupError } from '../../model/problem.js';

/** Where a repository is. */
export interface Address {
  /** Without credentials; an absolute path for a local one. */
  url: string;
  transport: 'file' | 'https' | 'http' | 'ssh' | 'git';
  /** With the port, when one is named. Empty for a local path. */
  host: string;
  username?: string;
  password?: string;
}

const SCHEME = /^([a-z][a-z0-9+.-]*):\/\//i;
const SCP = /^(?:([^@/]+)@)?(\[[^\]]+\]|[^/:]+):(.*)$/;
// A user name this long is probably a token, so it is redacted too.
const TOKEN_LENGTH = 20;

function refuse(url: string, why: string): never {
  throw new TrueupError('git-url', `${JSON.stringify(withoutCredentials(url))} is not a git address: ${why}`);
}

export function withoutCredentials(url: string): string {
  return url
    .replace(/^(https?:\/\/).*@/is, (all, scheme) => (hasPlainPathAt(url) ? all : scheme))
    .replace(/^([\w+]+:\/\/[^/:@]*):[^/]*@/, '$1@');
}

/** An `@` in the path of an otherwise sound URL is no sign of credentials. */
function hasPlainPathAt(url: string): boolean {
  return URL.canParse(url) && !/^\w+:\/\/[^/]*@/.test(url);
}

function decoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    return text;
  }
}

function webAddress(text: string, transport: 'http' | 'https'): Address {
  const url = new URL(text);
  const [username, password] = [decoded(url.username), decoded(url.password)];
  if (password) registerSecret(password);
  if (username && username.length >= TOKEN_LENGTH) registerSecret(username);
  if (/\p{Cc}/u.test(`${username}${password}`)) refuse(text, 'its credentials hold a control character');
  return { url: `${url.origin}${url.pathname}${url.search}`, transport, host: url.host, username, password };
}

export function parseAddress(text: string): Address {
  if (text === '' || /^-|\p{Cc}/u.test(text)) refuse(text, 'it is empty, starts with "-" or holds a control character');
  if (/^[\w+.-]*::/.test(text)) refuse(text, 'remote helpers are not allowed; use https, ssh or a local path');
  const scheme = SCHEME.exec(text)?.[1]?.toLowerCase();
  if (scheme === undefined) {
    const [, user = '', host, path = ''] = SCP.exec(text) ?? [];
    if (host === undefined) return { url: resolve(text), transport: 'file', host: '' };
    if ([user, host, path].some((part) => /^\[?-/.test(part))) refuse(text, 'a part of it starts with "-"');
    return { url: text, transport: 'ssh', host: host.toLowerCase() };
  }
  if (!URL.canParse(text)) refuse(text, 'it is not a valid URL');
  if (scheme === 'https' || scheme === 'http') return webAddress(text, scheme);
  const url = new URL(text);
  if (scheme === 'file') {
    if (url.host) refuse(text, 'a file URL has three slashes and no host');
    return { url: fileURLToPath(url), transport: 'file', host: '' };
  }
  if (!['ssh', 'git+ssh', 'ssh+git', 'git'].includes(scheme)) refuse(text, 'use https, ssh or a local path');
  if ([url.username, url.hostname].some((part) => decoded(part)?.startsWith('-'))) {
    refuse(text, 'a part of it starts with "-"');
  }
  const host = url.host.toLowerCase().replace(/:22$/, '');
  return { url: withoutCredentials(text), transport: scheme === 'git' ? 'git' : 'ssh', host };
}

/** The same for a repository's https and ssh addresses. */
export function hostAndPath(url: string): string {
  return url
    .toLowerCase()
    .replace(/^([a-z+]+:\/\/)?([^/@]*@)?([^/:]*)(:\d+\/|[:/])\/?/, '$3/')
    .replace(/(\.git)?\/?$/, '');
}
