import type { StoreEntry } from '../config/app-interface.js';
import type { Pin } from '../model/pin.js';
import { TrueupError } from '../model/problem.js';

export interface StoredSecret extends StoreEntry {
  /** The store's own name for this state of the secret. It is shown in reports, so it is never a hash of the values. */
  version: string;
}

/** A place that holds secrets by path. It checks no permission: its callers do. */
export interface SecretStore {
  /** Undefined when nothing is there. Rejects with a TrueupError when the path is bad or cannot be read. */
  read(path: string): Promise<StoredSecret | undefined>;
}

// `run` repeats its work for each new path, and a template can ask for thousands.
const RUN_LIMIT_MS = 20_000;

/** Reads each secret once, and hands it to code that cannot wait for a store, such as a template. */
export class SecretReader {
  private readonly loaded = new Map<string, StoredSecret | TrueupError | undefined>();
  private missing: string | undefined;

  constructor(private readonly store: SecretStore) {}

  async load(paths: string[]): Promise<void> {
    const keep = (error: unknown): TrueupError => {
      if (error instanceof TrueupError) return error;
      throw error;
    };
    const fresh = [...new Set(paths)].filter((path) => !this.loaded.has(path));
    await Promise.all(fresh.map(async (path) => this.loaded.set(path, await this.store.read(path).catch(keep))));
  }

  /** For a path that was loaded, or for any path inside `run`. It throws the error that reading the path gave. */
  get(path: string): StoredSecret | undefined {
    if (!this.loaded.has(path)) {
      this.missing = path;
      throw new Error('a secret was used before it was loaded');
    }
    const secret = this.loaded.get(path);
    if (secret instanceof TrueupError) throw secret;
    return secret;
  }

  /** Runs `work`, and starts it again each time it stops at a secret that had to be loaded. One call at a time. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + RUN_LIMIT_MS;
    while (performance.now() < deadline) {
      try {
        return await work();
      } catch (error) {
        // Not told by the error, since a template replaces any error that could quote a secret.
        if (this.missing === undefined) throw error;
        await this.load([this.missing]);
        this.missing = undefined;
      }
    }
    throw new TrueupError('secret-unreadable', `reading its secrets takes over ${RUN_LIMIT_MS / 1000} s`);
  }

  /** The secret's pin, if it was loaded and exists. */
  pinOf(path: string): Pin | undefined {
    const secret = this.loaded.get(path);
    return secret && !(secret instanceof TrueupError)
      ? { kind: 'secret', name: path, version: secret.version }
      : undefined;
  }
}

/** One value as text, without the line end that a file or an editor adds. */
export function textIn({ values }: StoreEntry, key: string): string | undefined {
  return values.get(key)?.toString().trim();
}
