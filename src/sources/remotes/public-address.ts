import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, isIP } from 'node:net';
import { FetchError } from '../fetcher.js';

/** IANA's special-purpose ranges: loopback, private, link-local, shared, multicast, reserved and for examples. */
const SPECIAL = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24'],
  ...['192.0.2.0/24', '192.168.0.0/16', '198.18.0.0/15', '198.51.100.0/24', '203.0.113.0/24', '224.0.0.0/3'],
  // Azure's host agent.
  '168.63.129.16/32',
  ...['2001::/23', '2001:db8::/32', '2002::/16'],
];

function isInAny(ranges: string[], address: string): boolean {
  const list = new BlockList();
  for (const [network = '', bits] of ranges.map((range) => range.split('/'))) {
    list.addSubnet(network, Number(bits), isIP(network) === 6 ? 'ipv6' : 'ipv4');
  }
  return list.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

export function isPublicAddress(address: string): boolean {
  if (isIP(address) !== 6) return isIP(address) === 4 && !isInAny(SPECIAL, address);
  // NAT64 reaches the IPv4 address in the last 32 bits.
  if (isInAny(['64:ff9b::/96'], address)) return isPublicAddress(lastFourBytes(address));
  return isInAny(['2000::/3'], address) && !isInAny(SPECIAL, address);
}

function lastFourBytes(ipv6: string): string {
  const groups = new URL(`http://[${ipv6}]`).hostname.slice(1, -1).split(':').slice(-2);
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex').join('.');
}

/** Without the port, and an IPv6 address without its brackets. */
export function hostnameOf(host: string): string {
  return host.replace(/:\d+$/, '').replace(/^\[|\]$/g, '');
}

/** The addresses of a host, if all are public. Dial these and no others: a second look-up could answer differently. */
export async function publicAddressesOf(
  hostname: string,
  resolve = (name: string): Promise<LookupAddress[]> => lookup(name, { all: true }),
): Promise<LookupAddress[]> {
  const addresses = await resolve(hostname);
  const inner = addresses.find(({ address }) => !isPublicAddress(address));
  if (inner)
    throw new FetchError('remote-not-allowed', `${hostname} is ${inner.address}, which is not a public address`);
  return addresses;
}
