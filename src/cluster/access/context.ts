import { entriesOf, type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import { didYouMean } from '../../model/suggest.js';
import { credentialOf, type LoginOptions } from './credentials.js';
import { endpointOf } from './endpoint.js';
import {
  badKubeconfig,
  type Entry,
  hasChanged,
  inlineOrFile,
  type Kubeconfig,
  mergeKubeconfigs,
  textAt,
} from './kubeconfig.js';
import type { Access } from './types.js';

async function accessOfContext(config: Kubeconfig, name: string, login: LoginOptions): Promise<Access> {
  function find(section: 'cluster' | 'user' | 'context', wanted: string): Entry {
    const entries = config[`${section}s`];
    const entry = entries.get(wanted);
    if (entry) return entry;
    const place = config.files.join(', ') || 'any kubeconfig';
    throw badKubeconfig(`no ${section} "${wanted}" in ${place}${didYouMean(wanted, entries.keys())}`);
  }

  const context = find('context', name).fields;
  const cluster = find('cluster', textAt(context, 'cluster') ?? '');
  const userName = textAt(context, 'user');
  const user = userName ? find('user', userName) : { name: '', file: cluster.file, fields: {} };

  const server = stringAt(cluster.fields, 'server');
  if (!server) throw badKubeconfig(`the cluster "${cluster.name}" has no server`, cluster.file);
  const ca = (): Promise<string | undefined> => inlineOrFile(cluster, 'certificate-authority');
  const insecure = cluster.fields['insecure-skip-tls-verify'] === true;
  if ((await ca()) && insecure) {
    const both = 'both a certificate authority and insecure-skip-tls-verify';
    throw badKubeconfig(`the cluster "${cluster.name}" has ${both}`, cluster.file);
  }
  const serverName = textAt(cluster.fields, 'tls-server-name');
  return {
    endpoint: endpointOf({ server, ca, insecure, serverName, proxy: textAt(cluster.fields, 'proxy-url') }, login.env),
    credential: credentialOf(user, cluster, login),
    namespace: textAt(context, 'namespace') ?? 'default',
    impersonate: impersonation(user.fields),
    compress: cluster.fields['disable-compression'] !== true,
  };
}

function impersonation(user: JsonObject): Access['impersonate'] {
  const extras = entriesOf(objectAt(user, 'as-user-extra')).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key)}`,
    listAt(values).map(String),
  ]);
  const headers: [string, string | string[]][] = [
    ['impersonate-user', textAt(user, 'as') ?? ''],
    ['impersonate-uid', textAt(user, 'as-uid') ?? ''],
    ['impersonate-group', listAt(user, 'as-groups').map(String)],
    ...extras,
  ];
  return Object.fromEntries(headers.filter(([, value]) => value.length > 0));
}

function destinationOf({ endpoint: { url, proxy, insecure, serverName }, impersonate }: Access): string {
  return JSON.stringify([url, proxy, insecure, serverName, impersonate]);
}

/**
 * Reads the context's credentials and CA again whenever the kubeconfig changes, since a daemon outlives them.
 * If the context now names another server, the old ones are kept: that server's credentials must not reach this one.
 */
export async function rotatingAccess(config: Kubeconfig, context: string, login: LoginOptions): Promise<Access> {
  const first = await accessOfContext(config, context, login);
  let known = { config, access: first };

  async function latest(): Promise<Access> {
    try {
      if (!(await hasChanged(known.config))) return known.access;
      const next = await mergeKubeconfigs(config.files);
      const access = await accessOfContext(next, context, login);
      if (destinationOf(access) === destinationOf(first)) known = { config: next, access };
    } catch {
      // The file is missing or half written: keep the credentials that we have.
    }
    return known.access;
  }

  return {
    ...first,
    endpoint: { ...first.endpoint, ca: async () => (await latest()).endpoint.ca() },
    credential: async () => (await latest()).credential(),
  };
}
