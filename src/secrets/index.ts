import type { AppInterfaceSettings } from '../config/app-interface.js';
import { openFolderStore } from './folder/index.js';
import type { SecretStore } from './store.js';
import { VaultStore } from './vault/index.js';

/** The first of these that has a path answers for it: the tables of config.toml, the folder, Vault. */
export function openSecretStore(settings: Pick<AppInterfaceSettings, 'secrets' | 'secretsDir' | 'vault'>): SecretStore {
  const local = openFolderStore(settings);
  const vault = settings.vault && new VaultStore(settings.vault);
  return { read: async (path, version) => (await local.read(path)) ?? vault?.read(path, version) };
}
