import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  ALLOW_NAMESPACES,
  type AppInterfaceSettings,
  type StoreEntry,
  storeEntry,
} from '../../config/app-interface.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { checkPath, isPlain, namesIn, type SecretStore, UNVERSIONED } from '../store.js';

function readFolder(folder: string): StoreEntry | undefined {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const keys = readdirSync(folder).filter((key) => isPlain(key) && statSync(join(folder, key)).isFile());
  if (keys.length === 0) return undefined;
  const values = new Map(keys.sort().map((key) => [key, readFileSync(join(folder, key))]));
  const allowed = values.get(ALLOW_NAMESPACES);
  values.delete(ALLOW_NAMESPACES);
  return storeEntry([...values], allowed && namesIn(allowed.toString()));
}

/** The `[secrets]` tables of config.toml, and behind them `secrets_dir`, which is read again each time. */
export function openFolderStore({
  secrets,
  secretsDir,
}: Pick<AppInterfaceSettings, 'secrets' | 'secretsDir'>): SecretStore {
  function entryAt(path: string): StoreEntry | undefined {
    checkPath(path);
    if (secrets.has(path) || !secretsDir) return secrets.get(path);
    try {
      return readFolder(join(secretsDir, path));
    } catch (error) {
      throw new TrueupError('secret-unreadable', `cannot read "${path}" in the secret store: ${messageOf(error)}`);
    }
  }
  return {
    async read(path) {
      const entry = entryAt(path);
      // A file's time differs from pod to pod, and a hash would let a reader of the report test guesses.
      return entry && { ...entry, version: UNVERSIONED };
    },
  };
}
