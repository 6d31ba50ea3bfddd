import type { IncomingMessage } from 'node:http';
import { BlockList, isIPv4 } from 'node:net';
import type { SignInSettings } from '../../config/daemon-sign-in.js';
import { isForwarded } from '../http/guard.js';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv4(address) ? 'ipv4' : 'ipv6');

/** The proxy in front of the page is often in the scrapers' network too, so a request that came through it never counts. */
export function isScraper({ headers, socket }: IncomingMessage, { scrapers, url }: SignInSettings): boolean {
  const { protocol, host } = new URL(url);
  if (isForwarded(headers) || (protocol === 'https:' && headers.host?.toLowerCase() === host)) return false;
  const networks = new BlockList();
  for (const [address = '', bits] of scrapers.map((network) => network.split('/'))) {
    if (bits === undefined) networks.addAddress(address, familyOf(address));
    else networks.addSubnet(address, Number(bits), familyOf(address));
  }
  const from = socket.remoteAddress ?? '';
  return networks.check(from, familyOf(from));
}
