import { hash } from 'node:crypto';
import { type AppInterfaceSettings, hasSecretStore } from '../../../config/app-interface.js';
import type { ResolveRequest } from '../../../model/app.js';
import type { Pin } from '../../../model/pin.js';
import { type Problem, TrueupError } from '../../../model/problem.js';
import { fits } from '../../../model/wildcard.js';
import { type SecretAddress, SecretReader, type SecretStore, secretLabel, textIn } from '../../../secrets/store.js';
import { tokenPaths } from '../credentials.js';
import type { Data } from '../data/load.js';
import type { Namespace } from '../data/schemas.js';

/** The store as one namespace may see it. It throws a TrueupError to refuse. */
export interface Secrets {
  sealed: boolean;
  /** `all` and `one` work only inside this. */
  run<T>(work: () => Promise<T>): Promise<T>;
  all(path: string, version?: number): Map<string, Buffer>;
  one(path: string, key: string, version?: number): string | undefined;
  /** Tells that stand-ins were used for want of a store, if they were. */
  warnings(source: string): Problem[];
  pins(): Pin[];
}

function refused(message: string): TrueupError {
  return new TrueupError('secret-refused', message);
}

/** It changes with the version, so that a diff of two commits shows a new one. */
function standIn(path: string, version: number | undefined, key?: string): string {
  const parts = [path, key, version].filter((part) => part !== undefined);
  return `standin0${hash('sha256', parts.join('\n')).slice(0, 16)}`;
}

/** With `sealed`, values are made up and the store is never read. */
export function secretsFor(
  namespace: Namespace,
  { data, store, settings }: { data: Data; store: SecretStore; settings: AppInterfaceSettings },
  request: Pick<ResolveRequest, 'sealed' | 'capabilities'>,
): Secrets {
  // A pull request's job has neither cluster nor store, and can still check all the rest.
  const storeless = !request.sealed && !request.capabilities && !hasSecretStore(settings);
  const sealed = request.sealed || storeless;
  const reader = new SecretReader(store);
  const asked = new Map<string, SecretAddress>();

  function read(path: string, version?: number): Map<string, Buffer> | undefined {
    asked.set(secretLabel(path, version), { path, version });
    if (data.clusters.some((cluster) => tokenPaths(cluster).includes(path)))
      throw refused(`"${path}" holds a cluster's token, which git may not read`);
    const entry = sealed ? undefined : reader.get(path, version);
    if (!entry) return undefined;
    // A commit can drop the cluster's file, so a token must also be recognised by the entry itself.
    if (!entry.allowNamespaces && /^https?:/i.test(textIn(entry, 'server') ?? '')) {
      throw refused(`"${path}" has a "server" address, so it counts as a cluster's token, which git may not read`);
    }
    const here = `${namespace.cluster.name}/${namespace.name}`;
    if (entry.allowNamespaces?.every((pattern) => !fits(pattern, pattern.includes('/') ? here : namespace.name))) {
      throw refused(`the allow_namespaces of "${path}" in the secret store leave out ${here}`);
    }
    return entry.values;
  }

  return {
    sealed,
    run: (work) => reader.run(work),
    warnings(source) {
      const message = 'there is no secret store, so stand-ins took the place of its values';
      return storeless && asked.size > 0 ? [{ code: 'no-secret-store', message, source }] : [];
    },
    pins: () => [...asked.values()].flatMap(({ path, version }) => reader.pinOf(path, version) ?? []),
    all(path, version) {
      const values =
        read(path, version) ?? (sealed ? new Map([['stand-in', Buffer.from(standIn(path, version))]]) : undefined);
      if (!values) throw new TrueupError('secret-missing', `the secret store has nothing at "${path}"`);
      return values;
    },
    one: (path, key, version) =>
      read(path, version)?.get(key)?.toString() ?? (sealed ? standIn(path, version, key) : undefined),
  };
}
