import * as z from 'zod/mini';
import { type JsonObject, listAt, stringAt } from '../model/json.js';
import { addressName, parsePrefix, parseRemoteAddress, type RemoteAddress } from './address.js';
import type { Fault } from './faults.js';
import { defaulted, onDisk, optional, required, table, text } from './fields.js';

export interface RemoteSettings {
  prefix: RemoteAddress;
  /** An address, or a folder of git repositories. */
  mirror?: RemoteAddress | string;
  username?: string;
  passwordFile?: string;
  caFile?: string;
  sshKeyFile?: string;
  knownHostsFile?: string;
  plainHttp?: boolean;
}

/** As for git, a colon before the first slash makes an address. */
const IS_ADDRESS = /^[^/]+:/;

function isBare(address: RemoteAddress | undefined): boolean {
  return !!address && !address.query && !address.password && (address.scheme === 'ssh' || !address.username);
}

export const remoteSchema = table({
  url: required(
    text.check(
      z.refine(
        (url) => isBare(parsePrefix(url)) && !url.includes('*'),
        'must be the start of an https, http, oci or ssh address, with no login, query or wildcard',
      ),
    ),
    'The start of the addresses that are allowed. A scheme alone, such as "https://", allows any public host.',
  ),
  mirror: optional(
    text.check(
      z.refine(
        (mirror) => !IS_ADDRESS.test(mirror) || isBare(parseRemoteAddress(mirror)),
        'must be an https, http, oci or ssh address with no login or query, or a folder',
      ),
    ),
    'Replaces url at the start of each address. For git it may be a local folder.',
  ),
  username: optional(text, 'The user to log in as.'),
  password_file: optional(text, 'A file that holds the password or token. It is read at each use.'),
  ca_file: optional(text, 'More certificate authorities to trust.'),
  ssh_key_file: optional(text, 'The private key for an ssh address.'),
  known_hosts_file: optional(text, 'The host keys to trust for an ssh address.'),
  plain_http: defaulted(z.boolean(), false, 'Talk to a registry without TLS.'),
});

export function* remoteFaults(raw: JsonObject): Generator<Fault> {
  const seen = new Set<string>();
  for (const [index, entry] of listAt(raw, 'remotes').entries()) {
    const fault = (key: string, message: string): Fault => ({ path: ['remotes', index, key], message });
    const has = (key: string): boolean => stringAt(entry, key) !== undefined;
    const prefix = parsePrefix(stringAt(entry, 'url') ?? '');
    if (!prefix) continue;
    if (seen.has(addressName(prefix))) yield fault('url', 'is listed twice');
    seen.add(addressName(prefix));
    const mirror = stringAt(entry, 'mirror');
    const dialled = mirror === undefined ? prefix.scheme : parseRemoteAddress(mirror)?.scheme;
    if ((prefix.scheme === 'oci') !== (dialled === 'oci'))
      yield fault('mirror', 'must be an oci address if url is one, and only then');
    if (!prefix.host && !mirror && has('password_file'))
      yield fault('password_file', 'would be sent to any host: name the host in url');
    if (has('username') && !has('password_file') && dialled !== 'ssh') yield fault('username', 'needs password_file');
    for (const key of dialled === 'ssh' ? ['password_file', 'ca_file'] : ['ssh_key_file', 'known_hosts_file']) {
      if (has(key)) yield fault(key, `is ${dialled === 'ssh' ? 'not' : 'only'} for an ssh address`);
    }
    if ((entry as JsonObject).plain_http === true && dialled !== 'oci')
      yield fault('plain_http', 'is only for an oci address: write http:// instead');
  }
}

export function resolveRemote(remote: z.output<typeof remoteSchema>, folder: string): RemoteSettings {
  const { mirror } = remote;
  return {
    prefix: parsePrefix(remote.url) as RemoteAddress,
    mirror: mirror && IS_ADDRESS.test(mirror) ? parseRemoteAddress(mirror) : onDisk(folder, mirror),
    username: remote.username,
    passwordFile: onDisk(folder, remote.password_file),
    caFile: onDisk(folder, remote.ca_file),
    sshKeyFile: onDisk(folder, remote.ssh_key_file),
    knownHostsFile: onDisk(folder, remote.known_hosts_file),
    plainHttp: remote.plain_http,
  };
}
