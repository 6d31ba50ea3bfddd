import type * as z from 'zod/mini';
import { onDisk, optional, ref, required, table, text } from './fields.js';
import type { SourceSettings } from './settings.js';

export const sourceSchema = table({
  url: required(text, 'An https or ssh address, or a local path.'),
  ref: optional(ref, "A branch, tag or commit. Default: the remote's HEAD."),
  token_file: optional(text, 'A file that holds the https token. It is read at each use.'),
  ssh_key_file: optional(text, 'The private key for an ssh address.'),
  known_hosts_file: optional(text, 'The host keys to trust for an ssh address.'),
  allowed_signers_file: optional(text, 'Accept only commits signed by these ssh keys.'),
});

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
  };
}
