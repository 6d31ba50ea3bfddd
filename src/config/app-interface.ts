import { posix } from 'node:path';
import * as z from 'zod/mini';
import { registerSecret } from '../log/secrets.js';
import type { Policy } from '../model/policy.js';
import { DEFAULT_RETRIES } from '../model/policy.js';
import {
  type ConfigDefaults,
  cron,
  defaulted,
  matching,
  namespace,
  onDisk,
  optional,
  ref,
  table,
  text,
} from './fields.js';
import { policyShape, resolvePolicy } from './policy.js';
import type { VaultSettings } from './vault.js';

/** The key of a store entry that says who may use it. It is never one of the entry's values. */
export const ALLOW_NAMESPACES = 'allow_namespaces';

export interface StoreEntry {
  values: Map<string, Buffer>;
  /** `namespace` or `cluster/namespace`; `*` is a wildcard. Absent: every namespace. */
  allowNamespaces?: string[];
}

export interface AppInterfaceSettings {
  source: string;
  ref?: string;
  /** The folder that holds `data/` and `resources/`; `''` is the root. */
  path: string;
  /** Absent: all that are not `optIn`. */
  integrations?: string[];
  supportRoleRef: boolean;
  revokeLeftovers: boolean;
  /** Set by a bare `--take-over`: a namespace's LimitRanges that git does not hold are deleted. */
  exclusive?: boolean;
  stateNamespace: string;
  schedule?: string;
  policy: Policy;
  /** The secret store, by path. */
  secrets: Map<string, StoreEntry>;
  secretsDir?: string;
  vault?: VaultSettings;
}

export function hasSecretStore({ secrets, secretsDir, vault }: AppInterfaceSettings): boolean {
  return secrets.size > 0 || !!secretsDir || !!vault;
}

const folder = matching(/^(?!\/|(.*\/)?\.\.(\/|$))/, 'a folder inside the repository, with no leading "/"');

const { wait, timeout, on_error, refused_pods, max_deletes, take_over, ignore } = policyShape;

export const appInterfaceSchema = table({
  source: optional(text, 'A name under [sources]. Needed when there are several.'),
  ref: optional(ref, "A branch, tag or commit in place of the source's."),
  path: optional(folder, 'The folder that holds data/ and resources/. Default: the root.'),
  integrations: optional(
    z.array(text),
    'The integrations that may run. Without it, saas-deploy, groups and serviceaccount-tokens run only as subcommands.',
  ),
  support_role_ref: defaulted(z.boolean(), false, 'Let "role:" in an access entry mean a Role, not a ClusterRole.'),
  revoke_leftovers: defaulted(
    z.boolean(),
    false,
    'Delete the bindings that qontract-reconcile made and git does not hold.',
  ),
  state_namespace: defaulted(namespace, 'trueup', 'Where inventories are kept on clusters that only git describes.'),
  secrets_dir: optional(text, 'A secret store on disk: a folder for each path, and in it a file for each key.'),
  schedule: optional(cron, "A cron schedule in place of the daemon's."),
  ...{ wait, timeout, on_error, refused_pods, max_deletes, take_over, ignore },
});

export const secretsSchema = z.record(
  z.string(),
  z.catchall(
    z.object({
      [ALLOW_NAMESPACES]: optional(
        z.array(text),
        'Who may use it: "namespace" or "cluster/namespace"; * is a wildcard.',
      ),
    }),
    z.string(`must be a string: only ${ALLOW_NAMESPACES} is a list, and a path that holds "." needs quotes`),
  ),
);

/** Makes an entry, and has its values redacted from now on. A cluster's address is no secret. */
export function storeEntry(values: [string, Buffer][], allowNamespaces?: string[]): StoreEntry {
  for (const [key, value] of values) {
    const plain = value.toString().trim();
    if (key !== 'server' || !/^https?:\/\/[^@?]*$/.test(plain)) registerSecret(plain);
  }
  return { values: new Map(values), allowNamespaces };
}

export function resolveAppInterface(
  section: z.output<typeof appInterfaceSchema>,
  secrets: z.output<typeof secretsSchema>,
  vault: VaultSettings | undefined,
  defaults: ConfigDefaults,
): AppInterfaceSettings {
  const entries = Object.entries(secrets).map(([path, { [ALLOW_NAMESPACES]: allowed, ...values }]) => {
    const bytes = Object.entries(values).map(([key, value]): [string, Buffer] => [key, Buffer.from(value)]);
    return [path, storeEntry(bytes, allowed)] as const;
  });
  return {
    source: section.source ?? defaults.source,
    ref: section.ref,
    path: posix.join(section.path ?? '', '.').replace(/^\.?\/?$|\/$/, ''),
    integrations: section.integrations,
    supportRoleRef: section.support_role_ref,
    revokeLeftovers: section.revoke_leftovers,
    stateNamespace: section.state_namespace,
    schedule: section.schedule,
    policy: resolvePolicy({
      ...section,
      prune: true,
      allow_empty: true,
      retries: DEFAULT_RETRIES,
      on_failure: 'stop',
      approval: false,
    }),
    secrets: new Map(entries),
    secretsDir: onDisk(defaults.folder, section.secrets_dir),
    vault,
  };
}
