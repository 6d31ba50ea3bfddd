import * as z from 'zod/mini';
import { registerSecret } from '../log/secrets.js';
import { type JsonObject, objectAt } from '../model/json.js';
import { durationOf } from './duration.js';
import type { Fault } from './faults.js';
import { defaulted, duration, matching, onDisk, optional, required, table, text } from './fields.js';

/** Given in config.toml, or in a file that is read at each login. */
export type Credential = string | { file: string };

export interface VaultSettings {
  server: string;
  /** The auth method's mount, and the fields to send to its `login`. */
  login: { mount: string; fields: Record<string, Credential> };
  caFile?: string;
  timeoutMs: number;
}

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export const vaultSchema = table({
  server: required(
    matching(/^https?:\/\/[^\s@?#]+$/, 'an address such as https://vault.example.com:8200').check(
      z.refine((address) => !/^https?:/.test(address) || URL.canParse(address), 'is not a valid address'),
    ),
    "Vault's address.",
  ),
  role_id: optional(text, "The AppRole's role ID."),
  role_id_file: optional(text, 'A file that holds it.'),
  secret_id: optional(text, "The AppRole's secret ID."),
  secret_id_file: optional(text, 'A file that holds it. It is read at each login.'),
  kube_auth_role: optional(text, "The role for Kubernetes login, with the pod's service account."),
  kube_auth_mount: defaulted(text, 'kubernetes', 'Where Kubernetes login is mounted, after auth/.'),
  kube_token_file: optional(text, "The service account's token. Default: $KUBE_SA_TOKEN_PATH, else the pod's."),
  ca_file: optional(text, "The certificate authorities to trust, in place of the system's."),
  timeout: defaulted(duration, '10s', 'How long one request may take, with its retries.'),
});

export function* vaultFaults(raw: JsonObject): Generator<Fault> {
  const vault = objectAt(raw, 'vault');
  if (!vault) return;
  if (!raw.app_interface) yield { path: ['vault'], message: 'needs [app_interface], which alone reads it' };
  const given = (key: string): string[] => [key, `${key}_file`].filter((each) => vault[each] !== undefined);
  const [role, secret] = [given('role_id'), given('secret_id')];
  for (const [key, second] of [role, secret]) {
    if (second) yield { path: ['vault', second], message: `cannot be given with ${key}` };
  }
  if (role[0] && !secret[0]) yield { path: ['vault', role[0]], message: 'needs secret_id or secret_id_file' };
  if (secret[0] && !role[0]) yield { path: ['vault', secret[0]], message: 'needs role_id or role_id_file' };
  if (!role[0] && !secret[0] && !vault.kube_auth_role)
    yield { path: ['vault'], message: 'has no login: set role_id and secret_id, or kube_auth_role' };
}

export function resolveVault(section: z.output<typeof vaultSchema>, folder: string): VaultSettings {
  const file = (path = ''): Credential => ({ file: onDisk(folder, path) });
  if (section.secret_id) registerSecret(section.secret_id);
  const appRole = {
    role_id: section.role_id ?? file(section.role_id_file),
    secret_id: section.secret_id ?? file(section.secret_id_file),
  };
  const kubernetes = {
    role: section.kube_auth_role ?? '',
    jwt: file(section.kube_token_file ?? (process.env.KUBE_SA_TOKEN_PATH || POD_TOKEN)),
  };
  return {
    server: section.server.replace(/\/+$/, ''),
    // As in qontract-reconcile, AppRole wins when both are given.
    login:
      section.role_id || section.role_id_file
        ? { mount: 'approle', fields: appRole }
        : { mount: section.kube_auth_mount.replace(/^\/|\/$/g, ''), fields: kubernetes },
    caFile: onDisk(folder, section.ca_file),
    timeoutMs: durationOf(section.timeout) as number,
  };
}
