import * as z from 'zod/mini';
import { at, entriesOf, type JsonObject, objectAt, stringAt } from '../model/json.js';
import { parseRemoteAddress } from './address.js';
import type { Fault } from './faults.js';
import { matching, onDisk, optional, required, table, text } from './fields.js';
import type { SourceSettings } from './settings.js';

export const sourceSchema = table({
  url: required(text, 'An https or ssh address, a local path, or oci://HOST/NAME.'),
  ref: optional(
    matching(/^[^\s-]/, 'a branch, tag or commit'),
    "A branch, tag or commit. Default: the remote's HEAD. For an artifact a tag, range or digest. Default: latest.",
  ),
  aliases: optional(
    z.array(text.check(z.refine((url) => !!parseRemoteAddress(url), 'must be an https, http or ssh address'))),
    'Other addresses by which files name this repository.',
  ),
  token_file: optional(text, 'A file that holds the https token. It is read at each use.'),
  ssh_key_file: optional(text, 'The private key for an ssh address.'),
  known_hosts_file: optional(text, 'The host keys to trust for an ssh address.'),
  allowed_signers_file: optional(text, 'Accept only commits signed by these ssh keys.'),
  cosign_key_file: optional(text, 'Accept only artifacts that cosign signed with one of these public keys.'),
});

const ONLY_FOR_GIT = ['aliases', 'token_file', 'ssh_key_file', 'known_hosts_file', 'allowed_signers_file'];

/** A key for the other kind of source would be passed over, and with it perhaps a demand for signatures. */
export function* sourceKindFaults(raw: JsonObject): Generator<Fault> {
  for (const [name, source] of entriesOf(objectAt(raw, 'sources'))) {
    const isArtifact = stringAt(source, 'url')?.startsWith('oci://');
    const message = isArtifact
      ? "is only for git: an artifact's login goes in [[remotes]], and its keys in cosign_key_file"
      : 'is only for an oci address';
    for (const key of isArtifact ? ONLY_FOR_GIT : ['cosign_key_file']) {
      if (at(source, key) !== undefined) yield { path: ['sources', name, key], message };
    }
    if (!isArtifact && /^[^\s-].*\s/s.test(stringAt(source, 'ref') ?? ''))
      yield { path: ['sources', name, 'ref'], message: 'must be a branch, tag or commit' };
  }
}

export function resolveSource(name: string, source: z.output<typeof sourceSchema>, folder: string): SourceSettings {
  return {
    name,
    // As for git, a colon before the first slash makes an address.
    url: /^[^/]+:/.test(source.url) ? source.url : onDisk(folder, source.url),
    ref: source.ref,
    tokenFile: onDisk(folder, source.token_file),
    sshKeyFile: onDisk(folder, source.ssh_key_file),
    knownHostsFile: onDisk(folder, source.known_hosts_file),
    allowedSignersFile: onDisk(folder, source.allowed_signers_file),
    cosignKeyFile: onDisk(folder, source.cosign_key_file),
    aliases: source.aliases,
  };
}
