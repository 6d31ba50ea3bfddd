import type { Policy } from '../model/policy.js';
import type { SopsKeys } from '../secrets/sops/open.js';

type Limits = Pick<Policy, 'serviceAccount' | 'allowNamespaces'>;

export function isTenant({ serviceAccount, allowNamespaces }: Limits): boolean {
  return !!(serviceAccount || allowNamespaces);
}

/** The keys that config.toml gives an app or a tree. A tenant gets none from trueup's environment. */
export function keysOf({ sopsKeyFile, ...limits }: Limits & { sopsKeyFile?: string }, sealed?: boolean): SopsKeys {
  if (sealed) return { use: 'sealed' };
  if (sopsKeyFile) return { use: 'file', file: sopsKeyFile };
  return { use: isTenant(limits) ? 'none' : 'ambient' };
}
