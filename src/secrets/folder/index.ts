import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  ALLOW_NAMESPACES,
  type AppInterfaceSettings,
  type StoreEntry,
  storeEntry,
} from '../../config/app-interface.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import type { SecretStore } from '../store.js';

// Git chooses the path, so it must have one spelling and stay in the folder. A mounted Secret keeps a copy in `..data`.
function isPlain(path: string): boolean {
  return path.split('/').every((step) => step !== '.' && /^(?!\.\.)[^\\\0]+$/.test(step));
}

function readFolder(folder: string): StoreEntry | undefined {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const keys = readdirSync(folder).filter((key) => isPlain(key) && statSync(join(folder, key)).isFile());
  if (keys.length === 0) return undefined;
  const values = new Map(keys.sort().map((key) => [key, readFileSync(join(folder, key))]));
  const allowed = values
    .get(ALLOW_NAMESPACES)
    ?.toString()
    .split(/[\s,]+/);
  values.delete(ALLOW_NAMESPACES);
  return storeEntry([...values], allowed?.filter(Boolean));
}

/** The `[secrets]` tables of config.toml, and behind them `secrets_dir`, which is read again each time. */
export function openFolderStore({
  secrets,
  secretsDir,
}: Pick<AppInterfaceSettings, 'secrets' | 'secretsDir'>): SecretStore {
  function entryAt(path: string): StoreEntry | undefined {
    if (!isPlain(path)) throw new TrueupError('secret-refused', `"${path}" is not a path in the secret store`);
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
      return entry && { ...entry, version: 'unversioned' };
    },
  };
}
