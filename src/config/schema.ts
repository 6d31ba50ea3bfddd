import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import * as z from 'zod/mini';
import { appSchema, appSetSchema, resolveApp, resolveAppSet } from './app.js';
import { appInterfaceSchema, resolveAppInterface, secretsSchema } from './app-interface.js';
import { clusterSchema, resolveCluster } from './cluster.js';
import { daemonSchema, resolveDaemon } from './daemon.js';
import {
  type ConfigDefaults,
  defaulted,
  integer,
  matching,
  NAME,
  NAME_HINT,
  onDisk,
  optional,
  required,
  table,
  text,
} from './fields.js';
import { remoteSchema, resolveRemote } from './remote.js';
import type { Settings } from './settings.js';
import { resolveSource, sourceSchema } from './source.js';
import { argoTreesSchema, fluxTreesSchema, resolveTrees, TREE_TOOLS } from './tree.js';
import { resolveVault, vaultSchema } from './vault.js';

/** The cluster that exists when the file lists none. */
export const DEFAULT_CLUSTER = 'default';

export const configSchema = table({
  instance: defaulted(matching(NAME, NAME_HINT), 'default', "Two instances never touch each other's objects."),
  cache_dir: optional(text, 'Git mirrors and other caches. Default: trueup in the XDG cache.'),
  cache_limit_mib: defaulted(
    integer(1, 1_000_000),
    1024,
    'How much of downloaded charts, artifacts and files is kept.',
  ),
  sources: optional(z.record(z.string(), sourceSchema), 'Git repositories and OCI artifacts, by name.'),
  remotes: optional(z.array(remoteSchema), 'What may be fetched beside the sources.'),
  clusters: optional(
    z.record(z.string(), clusterSchema),
    'Clusters, by name. With none, there is one named "default".',
  ),
  apps: optional(z.record(z.string(), appSchema), 'Apps, by name.'),
  app_sets: optional(z.record(z.string(), appSetSchema), 'Rules that make one app for each matching folder.'),
  flux: optional(fluxTreesSchema, 'Trees of Flux Kustomizations and HelmReleases, by name.'),
  argocd: optional(argoTreesSchema, 'Trees of Argo CD Applications, by name.'),
  app_interface: optional(appInterfaceSchema, 'Reconcile a tree in the app-interface layout.'),
  secrets: optional(secretsSchema, 'The secret store of app-interface, by path.'),
  vault: optional(vaultSchema, 'A Vault server, as the secret store of app-interface.'),
  daemon: required(z.prefault(daemonSchema, {}), 'How `trueup daemon` runs.'),
});

export type Config = z.output<typeof configSchema>;

function defaultCacheDir(): string {
  const home = process.env.XDG_CACHE_HOME;
  return join(home && isAbsolute(home) ? home : join(homedir(), '.cache'), 'trueup');
}

function each<T, In, Out>(
  named: Record<string, T> | undefined,
  resolve: (name: string, entry: T, context: In) => Out,
  context: In,
): Map<string, Out> {
  return new Map(Object.entries(named ?? {}).map(([name, entry]) => [name, resolve(name, entry, context)]));
}

function clustersOf(config: Config): Config['clusters'] {
  if (Object.keys(config.clusters ?? {}).length > 0) return config.clusters;
  // An app-interface tree names its own clusters, and the user's current context is not one of them.
  const hasApps =
    Object.keys({ ...config.apps, ...config.app_sets }).length > 0 || TREE_TOOLS.some((tool) => tool in config);
  return config.app_interface && !hasApps ? {} : { [DEFAULT_CLUSTER]: clusterSchema.parse({}) };
}

/** For a config that passed the schema and the cross-checks. Paths on disk are relative to `folder`. */
export function resolveSettings(config: Config, folder: string): Settings {
  const sources = each(config.sources, resolveSource, folder);
  const clusters = each(clustersOf(config), resolveCluster, folder);
  const [source = ''] = sources.size === 1 ? sources.keys() : [];
  const [cluster = ''] = clusters.keys();
  const defaults: ConfigDefaults = { folder, source, cluster };
  return {
    instance: config.instance,
    cacheDir: onDisk(folder, config.cache_dir) ?? defaultCacheDir(),
    cacheLimitBytes: config.cache_limit_mib * 2 ** 20,
    remotes: (config.remotes ?? []).map((remote) => resolveRemote(remote, folder)),
    sources,
    clusters,
    apps: [...each(config.apps, resolveApp, defaults).values()],
    appSets: [...each(config.app_sets, resolveAppSet, defaults).values()],
    trees: resolveTrees(config, defaults),
    appInterface:
      config.app_interface &&
      resolveAppInterface(
        config.app_interface,
        config.secrets ?? {},
        config.vault && resolveVault(config.vault, folder),
        defaults,
      ),
    daemon: resolveDaemon(config.daemon, folder),
  };
}
