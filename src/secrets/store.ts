import type { StoreEntry } from '../config/app-interface.js';
import type { Pin } from '../model/pin.js';
import { TrueupError } from '../model/problem.js';

export interface StoredSecret extends StoreEntry {
  /** The store's own name for this state of the secret. It is shown in reports, so it is never a hash of the values. */
  version: string;
}

export const UNVERSIONED = 'unversioned';

/** A path, and the version that git asks for. Without one, the newest. */
export interface SecretAddress {
  path: string;
  version?: number;
}

export function secretLabel(path: string, version?: number): string {
  return version ? `version ${version} of "${path}"` : `"${path}"`;
}

// Git chooses the path, so it must have one spelling and stay in the store. A mounted Secret keeps a copy in `..data`.
export function isPlain(path: string): boolean {
  return path.split('/').every((step) => step !== '.' && /^(?!\.\.)[^\\\0\p{Cs}]+$/u.test(step));
}

export function checkPath(path: string): void {
  if (!isPlain(path)) throw new TrueupError('secret-refused', `"${path}" is not a path in the secret store`);
}

/** `allow_namespaces`, where it is stored as text. */
export function namesIn(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** A place that holds secrets by path. It checks no permission: its callers do. */
export interface SecretStore {
  /** Undefined when nothing is there. Rejects with a TrueupError when the path is bad or cannot be read. */
  read(path: string, version?: number): Promise<StoredSecret | undefined>;
}

// `run` repeats its work for each new path, and a template can ask for thousands.
const RUN_LIMIT_MS = 20_000;

/** Reads each secret once, and hands it to code that cannot wait for a store, such as a template. */
export class SecretReader {
  private readonly loaded = new Map<string, StoredSecret | TrueupError | undefined>();
  private missing: SecretAddress | undefined;

  constructor(private readonly store: SecretStore) {}

  async load(addresses: SecretAddress[]): Promise<void> {
    const keep = (error: unknown): TrueupError => {
      if (error instanceof TrueupError) return error;
      throw error;
    };
    const byLabel = new Map(addresses.map((address) => [secretLabel(address.path, address.version), address]));
    const fresh = [...byLabel].filter(([label]) => !this.loaded.has(label));
    await Promise.all(
      fresh.map(async ([label, { path, version }]) =>
        this.loaded.set(label, await this.store.read(path, version).catch(keep)),
      ),
    );
  }

  /** For a path that was loaded, or for any path inside `run`. It throws the error that reading the path gave. */
  get(path: string, version?: number): StoredSecret | undefined {
    const label = secretLabel(path, version);
    if (!this.loaded.has(label)) {
      this.missing = { path, version };
      throw new Error('a secret was used before it was loaded');
    }
    const secret = this.loaded.get(label);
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
  pinOf(path: string, version?: number): Pin | undefined {
    const secret = this.loaded.get(secretLabel(path, version));
    if (!secret || secret instanceof TrueupError) return undefined;
    // The ref keeps two versions of one path apart.
    const ref = secret.version === String(version) && { ref: secret.version };
    return { kind: 'secret', name: path, ...ref, version: secret.version };
  }
}

/** One value as text, without the line end that a file or an editor adds. */
export function textIn({ values }: StoreEntry, key: string): string | undefined {
  return values.get(key)?.toString().trim();
}
