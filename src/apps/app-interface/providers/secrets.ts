import { hash } from 'node:crypto';
import type { AppInterfaceSettings } from '../../../config/app-interface.js';
import { fits } from '../../../model/app.js';
import { TrueupError } from '../../../model/problem.js';
import { lookUp, wordIn } from '../../../secrets/folder/index.js';
import { tokenPaths } from '../credentials.js';
import type { Data } from '../data/load.js';
import type { Namespace } from '../data/schemas.js';

/** The store as one namespace may see it. It throws a TrueupError to refuse. */
export interface Secrets {
  sealed: boolean;
  all(path: string): Map<string, Buffer>;
  one(path: string, key: string): string | undefined;
  used(): boolean;
}

function refused(message: string): TrueupError {
  return new TrueupError('secret-refused', message);
}

function standIn(...parts: string[]): string {
  return `standin0${hash('sha256', parts.join('\n')).slice(0, 16)}`;
}

/** When `sealed`, values are made up and the store is never read. */
export function secretsFor(namespace: Namespace, data: Data, settings: AppInterfaceSettings, sealed: boolean): Secrets {
  let used = false;

  function read(path: string): Map<string, Buffer> | undefined {
    used = true;
    const entry = sealed ? undefined : lookUp(settings, path);
    if (data.clusters.some((cluster) => tokenPaths(cluster).includes(path)))
      throw refused(`"${path}" holds a cluster's token, which git may not read`);
    if (!entry) return undefined;
    // A commit can drop the cluster's file, so the entry itself must give a token away.
    if (!entry.allowNamespaces && /^https?:/i.test(wordIn(entry, 'server') ?? '')) {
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
    used: () => used,
    all(path) {
      const values = read(path) ?? (sealed ? new Map([['stand-in', Buffer.from(standIn(path))]]) : undefined);
      if (!values) throw new TrueupError('secret-missing', `the secret store has nothing at "${path}"`);
      return values;
    },
    one: (path, key) => read(path)?.get(key)?.toString() ?? (sealed ? standIn(path, key) : undefined),
  };
}
