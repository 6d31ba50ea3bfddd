import type { ClusterSettings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import { type AccessOptions, resolveAccess } from './access/index.js';
import { createClient } from './client.js';
import type { SharedDiscovery } from './discovery.js';
import { Traffic } from './traffic.js';
import { Requester } from './transport/requester.js';
import { TIMING, type Timing } from './transport/timing.js';
import type { Client } from './types.js';

export type { ParsedKubeconfigs } from './access/kubeconfig.js';
export type { OidcRenewals } from './access/oidc.js';

const DEFAULT_CONCURRENCY = 32;

interface ConnectOptions extends AccessOptions {
  /** The comment in the User-Agent. */
  agent: string;
  log: Logger;
  /** The most requests in flight. */
  concurrency?: number;
  /** Log in with the admin token, on a cluster that an app-interface tree describes. */
  admin?: boolean;
  timing?: Partial<Timing>;
  /** Give the same two to all connections of a session. Default: this one shares with no other. */
  traffic?: Traffic;
  discoveries?: SharedDiscovery;
}

/** Reads the kubeconfig. Nothing is sent, and no plugin is run, before the first request. */
export async function connect(cluster: ClusterSettings, options: ConnectOptions): Promise<Client> {
  const access = await resolveAccess(cluster, options.admin ?? false, options);
  const requester = new Requester(access, {
    name: cluster.name,
    log: options.log,
    concurrency: options.concurrency ?? DEFAULT_CONCURRENCY,
    timing: { ...TIMING, ...options.timing },
    traffic: options.traffic ?? new Traffic(),
  });
  return createClient(requester, access, options.agent, options.discoveries ?? new Map());
}

/** The cluster's address. It reads the kubeconfig, and sends nothing. */
export async function serverOf(cluster: ClusterSettings, options: AccessOptions = {}): Promise<string> {
  return (await resolveAccess(cluster, false, options)).endpoint.url.href;
}
