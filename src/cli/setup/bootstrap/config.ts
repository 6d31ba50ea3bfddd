import { posix } from 'node:path';
import { stringify } from 'smol-toml';
import { faultsOf, keyName, wording } from '../../../config/faults.js';
import { configSchema } from '../../../config/schema.js';
import type { JsonObject } from '../../../model/json.js';
import { messageOf, UsageError } from '../../../model/problem.js';
import { type Address, parseAddress } from '../../../sources/git/address.js';
import { appNameOf } from '../app-name.js';

/** The name of the objects, and of the namespace unless another is asked for. */
export const SELF = 'trueup';
const SECRETS = '/etc/trueup/secrets';

export interface Flags {
  repo: string;
  ref?: string;
  path: string;
  selfPath?: string;
  namespace: string;
  image: string;
  private?: boolean;
  singleNamespace?: boolean;
  cronjob?: boolean;
  shards?: number;
  shardBy?: 'app' | 'cluster';
}

/** The source's keys that name files in the Secret. */
export function credentialFiles({ repo, private: isPrivate }: Flags): Record<string, string> {
  let address: Address;
  try {
    address = parseAddress(repo);
  } catch (error) {
    throw new UsageError('usage', `--repo: ${messageOf(error)}`);
  }
  if (address.password || (address.username?.length ?? 0) >= 20) {
    throw new UsageError('usage', '--repo holds credentials, which would end up in a ConfigMap: use --private');
  }
  if (address.transport === 'ssh') return { ssh_key_file: 'ssh-key', known_hosts_file: 'known-hosts' };
  return isPrivate ? { token_file: 'git-token' } : {};
}

function appsOf({ repo, path, selfPath, namespace, singleNamespace }: Flags): JsonObject {
  // In a pod, objects that name no namespace would otherwise land in trueup's own.
  const place = singleNamespace ? { namespace, allow_namespaces: [namespace] } : { namespace: 'default' };
  const name = appNameOf(repo, path);
  if (selfPath === undefined) return { [name]: { path, ...place } };

  const inside = posix.relative(posix.join('/', path), posix.join('/', selfPath));
  if (/^(\.\.(\/|$))*$/.test(inside))
    throw new UsageError('usage', '--self-path may not be, or hold, the folder of --path');
  const exclude = inside.startsWith('../') ? undefined : [`/${inside}`];
  return { [name === SELF ? 'apps' : name]: { path, ...place, exclude }, [SELF]: { path: selfPath, namespace } };
}

/** The pod's config.toml, checked as the pod will check it. */
export async function configText(flags: Flags): Promise<string> {
  const { repo, ref, namespace } = flags;
  const files = Object.entries(credentialFiles(flags)).map(([key, file]) => [key, `${SECRETS}/${file}`]);
  const config = {
    // Installations in different namespaces of one cluster must not take each other's objects for their own.
    instance: namespace === SELF ? undefined : namespace,
    sources: { main: { url: repo, ref, ...Object.fromEntries(files) } },
    clusters: { default: { state_namespace: namespace } },
    apps: appsOf(flags),
  };
  const result = await configSchema.safeParseAsync(config, { error: wording });
  const [fault] = faultsOf(result.error?.issues ?? [], config).reverse();
  if (fault) throw new UsageError('usage', `the config would not load: ${keyName(fault.path)} ${fault.message}`);
  return stringify(config);
}
