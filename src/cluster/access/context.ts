import { entriesOf, type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import { didYouMean } from '../../model/suggest.js';
import { credentialOf } from './credentials.js';
import { endpointOf } from './endpoint.js';
import { badKubeconfig, type Entry, inlineOrFile, type Kubeconfig, textAt } from './kubeconfig.js';
import type { Access } from './types.js';

export async function accessOfContext(config: Kubeconfig, name: string, env: NodeJS.ProcessEnv): Promise<Access> {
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
    endpoint: endpointOf({ server, ca, insecure, serverName, proxy: textAt(cluster.fields, 'proxy-url') }, env),
    credential: credentialOf(user, cluster, env),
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
