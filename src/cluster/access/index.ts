import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { ClusterSettings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import { rotatingAccess } from './context.js';
import { endpointOf } from './endpoint.js';
import { badKubeconfig, loadKubeconfigs, mergeKubeconfigs, type ParsedKubeconfigs, readNamed } from './kubeconfig.js';
import type { OidcRenewals } from './oidc.js';
import { bearer, tokenFile } from './token.js';
import type { Access } from './types.js';

export interface AccessOptions {
  env?: NodeJS.ProcessEnv;
  /** Where a pod finds its ServiceAccount. */
  serviceAccountDir?: string;
  /** Give the same map to all connections of a process. Default: this connection shares with no other. */
  oidcRenewals?: OidcRenewals;
  kubeconfigs?: ParsedKubeconfigs;
  /** For what an exec plugin says when there is no terminal. */
  log?: Logger;
}

function defaultFiles(env: NodeJS.ProcessEnv): string[] {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  return listed.length > 0 ? listed : [join(env.HOME ?? homedir(), '.kube', 'config')];
}

/** What `kubectl config current-context` prints. */
export async function currentContext(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  return (await mergeKubeconfigs(defaultFiles(env).filter((file) => existsSync(file)))).currentContext;
}

/** Finds the cluster as kubectl would: the named file, else KUBECONFIG, else ~/.kube/config, else the pod's own. */
export async function resolveAccess(
  cluster: ClusterSettings,
  admin: boolean,
  {
    env = process.env,
    serviceAccountDir = '/var/run/secrets/kubernetes.io/serviceaccount',
    oidcRenewals = new Map(),
    kubeconfigs = new Map(),
    log,
  }: AccessOptions,
): Promise<Access> {
  if (cluster.direct) return direct(cluster.name, cluster.direct, admin, env);

  const defaults = defaultFiles(env);
  const files = cluster.kubeconfig ? [cluster.kubeconfig] : defaults.filter((file) => existsSync(file));
  const config = await loadKubeconfigs(files, kubeconfigs);
  const context = cluster.context ?? config.currentContext;
  if (context) return rotatingAccess(config, context, { env, oidcRenewals, log });

  const contexts = [...config.contexts.keys()];
  if (contexts.length > 0) {
    throw badKubeconfig(`${files.join(', ')} has no current-context; name one of these: ${contexts.join(', ')}`);
  }
  if (!cluster.kubeconfig && env.KUBERNETES_SERVICE_HOST && existsSync(join(serviceAccountDir, 'token'))) {
    return inCluster(serviceAccountDir, env);
  }
  const looked = cluster.kubeconfig ?? defaults.join(', ');
  const cause = files.length > 0 ? `found no context in ${looked}` : `there is no file ${looked}`;
  throw badKubeconfig(
    `no kubeconfig for the cluster "${cluster.name}": ${cause}. Set KUBECONFIG, or \`kubeconfig\` in config.toml`,
  );
}

function direct(
  name: string,
  { server, token, adminToken, ca, insecureSkipTlsVerify }: NonNullable<ClusterSettings['direct']>,
  admin: boolean,
  env: NodeJS.ProcessEnv,
): Access {
  const chosen = admin ? adminToken : token;
  if (chosen === undefined) throw badKubeconfig(`the cluster "${name}" has no admin token`);
  const credential = bearer(chosen, `the cluster "${name}"`);
  const endpoint = endpointOf({ server, ca: async () => ca, insecure: insecureSkipTlsVerify }, env);
  return { endpoint, credential: async () => credential, namespace: 'default', compress: true };
}

async function inCluster(dir: string, env: NodeJS.ProcessEnv): Promise<Access> {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '443' } = env;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const namespace = env.POD_NAMESPACE ?? (await readNamed(join(dir, 'namespace'), 'namespace').catch(() => ''));
  return {
    endpoint: endpointOf({ server, ca: () => readNamed(join(dir, 'ca.crt'), 'certificate authority') }, env),
    credential: tokenFile(join(dir, 'token')),
    namespace: namespace.trim() || 'default',
    compress: true,
  };
}
