import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect } from 'vitest';
import { writes } from './audit.js';
import { type Cluster, clusterWithControllers, sharedCluster } from './cluster.js';
import { CLI, type RunOptions, start } from './process.js';
import { createRepo } from './repo.js';
import { tempDir, unique } from './scratch.js';
import { trueup } from './warm.js';

export interface SiteOptions {
  /** By their names in config.toml. Default: `lab`, the first shared server. */
  clusters?: Record<string, Cluster>;
  /** Makes `lab` the shared server that has controllers. */
  controllers?: boolean;
  /** Keys for `[apps.shop]`, or false for no such app. */
  app?: object | false;
  /** Merged into config.toml, table by table; undefined removes a key. */
  config?: object;
  /** A first commit. */
  files?: Record<string, unknown>;
}

function merge(base, extra) {
  const isTable = (value) => value?.constructor === Object;
  if (!isTable(base) || !isTable(extra)) return extra;
  const keys = new Set([...Object.keys(base), ...Object.keys(extra)]);
  return Object.fromEntries([...keys].map((key) => [key, key in extra ? merge(base[key], extra[key]) : base[key]]));
}

/**
 * One installation of trueup: a repository, and a config.toml in which the app `shop` syncs the folder `app/`.
 * Its instance, namespace, state namespace and user are its own, so sites can share a server.
 */
export async function createSite({
  controllers = false,
  clusters = { lab: controllers ? clusterWithControllers() : sharedCluster() },
  app = {},
  config = {},
  files,
}: SiteOptions = {}) {
  const dir = tempDir();
  const repo = createRepo(dir);
  const name = unique('site');
  const stateNamespace = `${name}-state`;
  const configFile = join(dir, 'config.toml');
  const each = (make) => Object.fromEntries(Object.entries(clusters).map(([key, value]) => [key, make(value, key)]));
  const logins = each((cluster) => cluster.superuser());
  const [first] = Object.keys(clusters);
  const shop = {
    path: 'app',
    namespace: name,
    ...(Object.keys(clusters).length > 1 && { clusters: Object.keys(clusters) }),
  };
  if (app && ('cluster' in app || 'stages' in app)) delete shop.clusters;
  let settings = {
    instance: name,
    cache_dir: 'cache',
    sources: { main: { url: repo.remote, ref: 'main' } },
    clusters: each((_, key) => ({ kubeconfig: logins[key].kubeconfig, state_namespace: stateNamespace })),
    ...(app && { apps: { shop: { ...shop, ...app } } }),
  };
  const seen = new Set();
  const earlierLogins = [];
  const here = ({ env, ...options }: RunOptions = {}) => ({
    cwd: dir,
    ...options,
    env: { KUBECONFIG: logins[first].kubeconfig, ...env },
  });

  const site = {
    ...repo,
    dir,
    /** The instance. */
    name,
    /** The app's namespace. It exists on every cluster. */
    namespace: name,
    stateNamespace,
    configFile,
    cluster: clusters[first],
    /** Who trueup is on each cluster. */
    logins,
    /** Everything that finished runs have printed. */
    said: '',

    configure(changes: object) {
      settings = merge(settings, changes);
      writeFileSync(configFile, stringify(settings));
    },

    /** From now on trueup logs in as this `cluster.user()` or `cluster.serviceAccount()`. */
    loginAs(login, cluster = first) {
      earlierLogins.push(logins[cluster]);
      logins[cluster] = login;
      site.configure({ clusters: { [cluster]: { kubeconfig: login.kubeconfig } } });
    },

    /** From now on trueup reaches the cluster through this `faultProxy()`. */
    routeThrough(proxy, cluster = first) {
      site.configure({ clusters: { [cluster]: { kubeconfig: proxy.kubeconfigFor(logins[cluster]) } } });
    },

    /** The audit events of all of this site's requests so far. */
    events() {
      for (const login of [...earlierLogins, ...Object.values(logins)]) {
        for (const event of login.events()) seen.add(event);
      }
      return [...seen];
    },

    /** Gives a function that lists the events since this call. */
    record() {
      const before = site.events().length;
      return () => site.events().slice(before);
    },

    /** A live object in the app's namespace on the first cluster, or undefined. */
    get: (kind: string, objectName: string) => site.cluster.get(kind, objectName, name),

    /** A long-running CLI: see `start`. */
    start: (args: string[], options?: RunOptions) =>
      start(process.execPath, [CLI, '--config', configFile, ...args], here(options)),

    /** Runs the CLI to its end: `status`, `stdout`, `stderr`, `said` (both) and `events`. */
    async run(args: string[], options?: RunOptions) {
      const events = site.record();
      const result = await trueup(['--config', configFile, ...args], here(options));
      site.said += result.said;
      return { ...result, events: events() };
    },

    /** The JSON report, with all `changes`, sorted `actions` such as `create ConfigMap web`, `said` and `events`. */
    async report(args = ['sync'], { status = 0, ...options }: RunOptions & { status?: number } = {}) {
      const { stdout, said, events, ...result } = await site.run(['--output', 'json', ...args], options);
      expect(result.status, `the exit status of ${args.join(' ')}, which said:\n${said}`).toBe(status);
      if (args.includes('--dry-run')) expect(writes(events), 'writes in a dry run').toEqual([]);
      const report = JSON.parse(stdout);
      const changes = (report.apps ?? []).flatMap((entry) => entry.changes);
      const place = ({ namespace }) => (namespace && namespace !== name ? `${namespace}/` : '');
      const actions = changes.map((change) => `${change.action} ${change.kind} ${place(change)}${change.name}`).sort();
      return { ...report, changes, actions, said, events };
    },

    /** A dry run and then a sync, which must make the previewed changes and leave the app in sync. */
    async converge(args = ['sync']) {
      const preview = await site.report(['--dry-run', ...args]);
      const real = await site.report(args);
      expect(real.actions, 'what was applied, against its preview').toEqual(preview.actions);
      expect((await site.report(['--dry-run', ...args])).actions, 'what is left after a sync').toEqual([]);
      return { preview, real };
    },
  };

  site.configure(config);
  await Promise.all(Object.values(clusters).map((cluster) => cluster.createNamespace(name)));
  if (files) site.commit(files);
  return site;
}
