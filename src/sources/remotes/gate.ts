// [[remotes]]: which addresses a file may make trueup dial, and how.
import { join } from 'node:path';
import { addressName, covers, parseRemoteAddress, type RemoteAddress } from '../../config/address.js';
import type { RemoteSettings } from '../../config/remote.js';
import { registerSecret } from '../../log/secrets.js';
import { FetchError } from '../fetcher.js';
import { hostnameOf, publicAddressesOf } from './public-address.js';

/** An address that the gate has allowed. */
export interface Route {
  /** As it was asked for. */
  asked: RemoteAddress;
  /** What is dialled: the same, or its place in a mirror. */
  address: RemoteAddress;
  /** In place of `address`, for a mirror on disk. */
  folder?: string;
  remote: RemoteSettings;
  /** No entry names its host, so the host must be a public one. */
  publicOnly: boolean;
  /** config.toml names this very address, so its server may send trueup on to any public host. */
  trusted?: boolean;
}

export function addressOf(text: string): RemoteAddress {
  const address = parseRemoteAddress(text);
  if (address?.password) registerSecret(address.password);
  if (address) return address;
  const shown = JSON.stringify(
    text
      .replace(/\/\/.*@/s, '//')
      .replace(/\?.*/s, '')
      .slice(0, 200),
  );
  throw new FetchError('bad-address', `${shown} is not an https, http, oci or ssh address that can be fetched`);
}

/** The refusal, with the entry that would allow the address. */
function notAllowed(address: RemoteAddress, why: string, prefix = addressName(address)): FetchError {
  const entry = `[[remotes]]\nurl = ${JSON.stringify(prefix)}`;
  return new FetchError('remote-not-allowed', `${why}. To allow it, add to config.toml:\n${entry}`);
}

/** Refuses a route for any public host whose host is not one. Gives no addresses for a name that only a proxy can resolve. */
export async function checkPublic({ address, publicOnly }: Route): Promise<string[]> {
  if (!publicOnly) return [];
  try {
    return (await publicAddressesOf(hostnameOf(address.host))).map((each) => each.address);
  } catch (error) {
    if (error instanceof FetchError) throw notAllowed(address, error.message, `${address.scheme}://${address.host}/`);
    return [];
  }
}

function specificity({ prefix }: RemoteSettings): number {
  return prefix.host ? prefix.steps.length + 1 : 0;
}

function routeVia(remote: RemoteSettings, asked: RemoteAddress): Route {
  const { prefix, mirror } = remote;
  if (!mirror) return { asked, address: asked, remote, publicOnly: !prefix.host };
  const rest = prefix.host ? asked.steps.slice(prefix.steps.length) : [asked.host, ...asked.steps];
  if (typeof mirror === 'string')
    return { asked, address: asked, folder: join(mirror, ...rest), remote, publicOnly: false };
  const steps = [...mirror.steps, ...rest];
  const address = { ...mirror, steps, path: `/${steps.join('/')}`, query: asked.query };
  return { asked, address, remote, publicOnly: false };
}

export class Gate {
  private readonly allowed: RemoteAddress[];

  /** `allow` holds addresses that config.toml names elsewhere: an app's `helm.repositories`, or a source's `url`. */
  constructor(
    private readonly remotes: readonly RemoteSettings[],
    allow: readonly string[] = [],
  ) {
    this.allowed = allow.flatMap((text) => parseRemoteAddress(text) ?? []);
  }

  /** The longest prefix wins. */
  find(asked: RemoteAddress): Route | undefined {
    const [remote] = this.remotes
      .filter(({ prefix }) => covers(prefix, asked))
      .sort((a, b) => specificity(b) - specificity(a));
    const route = remote && routeVia(remote, asked);
    const prefix = this.allowed.find((each) => covers(each, asked));
    if (!prefix) return route;
    return { ...(route && !route.publicOnly ? route : routeVia({ ...remote, prefix }, asked)), trusted: true };
  }

  /** `prefix` is what the refusal offers to allow. */
  route(asked: RemoteAddress, prefix?: string): Route {
    const route = this.find(asked);
    if (!route) throw notAllowed(asked, `no [[remotes]] entry covers ${addressName(asked)}`, prefix);
    return route;
  }

  /** For an address that a server gave: a redirect, a token realm, or a chart's in an index. */
  findOnward(next: RemoteAddress, from: Route): Route | undefined {
    const { remote, trusted } = from;
    if (typeof remote.mirror === 'object' && covers(remote.mirror, next)) return { ...from, address: next };
    const route = this.find(next);
    if (!trusted || (route && !route.publicOnly)) return route && { ...route, trusted };
    const publicOnly = hostnameOf(next.host) !== hostnameOf(from.address.host) || from.publicOnly;
    return { asked: next, address: next, remote: { prefix: next, caFile: remote.caFile }, publicOnly, trusted };
  }

  onward(next: RemoteAddress, from: Route): Route {
    const route = this.findOnward(next, from);
    if (route) return route;
    const why = `${addressName(from.asked)} leads on to ${addressName(next)}, which no [[remotes]] entry covers`;
    throw notAllowed(next, why, `${next.scheme}://${next.host}/`);
  }
}
