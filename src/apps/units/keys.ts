import type { TreeSettings } from '../../config/tree.js';
import type { SopsKeys } from '../../secrets/sops/open.js';

/** The keys that config.toml gives a tree. Under a ceiling it gets none from trueup's environment. */
export function keysOf({ sopsKeyFile, serviceAccount, allowNamespaces }: TreeSettings, sealed?: boolean): SopsKeys {
  if (sealed) return { use: 'sealed' };
  if (sopsKeyFile) return { use: 'file', file: sopsKeyFile };
  return { use: serviceAccount || allowNamespaces ? 'none' : 'ambient' };
}
