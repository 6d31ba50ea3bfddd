import { BlockList, isIP } from 'node:net';
import { unescape as decode } from 'node:querystring';
import { registerSecret } from '../log/secrets.js';

export const PROXY_SCHEMES = ['http', 'https', 'socks5', 'socks5h'];

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** The host has no brackets. */
export function addressOf(url: URL): { host: string; port: number } {
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

/** The header's value for the user and password in an address. */
export function basicLogin({ username, password }: URL): string | undefined {
  return username ? `Basic ${Buffer.from(`${decode(username)}:${decode(password)}`).toString('base64')}` : undefined;
}

/** An address with no scheme gets the first of `schemes`. The error leaves out any password. */
export function parseAddress(text: string, what: string, schemes: string[]): URL {
  const whole = text.includes('://') ? text : `${schemes[0]}://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url || !schemes.includes(url.protocol.slice(0, -1))) {
    const shown = text.replace(/^(\w+:\/\/)?.*@/, '$1');
    throw new Error(`the ${what} "${shown}" is not a valid ${schemes.join(' or ')} address`);
  }
  registerSecret(url.password);
  return url;
}

/** Go's rules, which are kubectl's. Loopback is never proxied. */
export function environmentProxy(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const proxy = url.protocol === 'https:' ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy) return undefined;
  const { host, port } = addressOf(url);
  const exceptions = ['127.0.0.0/8', '::1', ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  return host === 'localhost' || exceptions.some((rule) => covers(rule.trim(), host, port)) ? undefined : proxy;
}

function covers(rule: string, host: string, port: number): boolean {
  if (rule === '*') return true;
  const [, name = rule, onlyPort] = /^\[(.+)\](?::(\d+))?$/.exec(rule) ?? /^([^:]+):(\d+)$/.exec(rule) ?? [];
  if (!name || (onlyPort && Number(onlyPort) !== port)) return false;

  const [network = '', bits] = name.split('/');
  const version = isIP(network);
  if (version) {
    const [family, most] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
    const prefix = Number(bits ?? most);
    if (isIP(host) !== version || !(prefix >= 0 && prefix <= most)) return false;
    const range = new BlockList();
    range.addSubnet(network, Math.floor(prefix), family);
    return range.check(host, family);
  }
  const domain = name.replace(/^\*/, '');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}
