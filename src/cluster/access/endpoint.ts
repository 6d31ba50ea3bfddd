import { BlockList, isIP } from 'node:net';
import { registerSecret } from '../../log/secrets.js';
import { badKubeconfig } from './kubeconfig.js';
import type { Endpoint } from './types.js';

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** The host has no brackets. */
export function addressOf(url: URL): { host: string; port: number } {
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

function parseUrl(text: string, what: string, schemes: string[]): URL {
  const whole = text.includes('://') ? text : `${schemes[0]}://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url || !schemes.includes(url.protocol.slice(0, -1))) {
    const shown = text.replace(/^(\w+:\/\/)?.*@/, '$1');
    throw badKubeconfig(`the ${what} "${shown}" is not a valid ${schemes.join(' or ')} address`);
  }
  registerSecret(url.password);
  return url;
}

/** Without a proxy of its own it takes the environment's. */
export function endpointOf(
  { server, proxy, ...rest }: Omit<Endpoint, 'url' | 'proxy'> & { server: string; proxy?: string },
  env: NodeJS.ProcessEnv,
): Endpoint {
  const url = parseUrl(server, 'server', ['https', 'http']);
  const through = proxy ?? environmentProxy(url, env);
  return {
    ...rest,
    url,
    proxy: through ? parseUrl(through, 'proxy', ['http', 'https', 'socks5', 'socks5h']) : undefined,
  };
}

/** Go's rules, which are kubectl's. Loopback is never proxied. */
function environmentProxy(url: URL, env: NodeJS.ProcessEnv): string | undefined {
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
