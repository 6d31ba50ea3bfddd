import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { providerUse } from '../apps/index.js';
import type { Address } from '../config/daemon.js';
import type { Settings } from '../config/settings.js';
import type { Logger } from '../log/logger.js';
import { problemOf, UsageError } from '../model/problem.js';
import { didYouMean } from '../model/suggest.js';
import { newSessionMemory } from '../sync/session.js';
import { createActions } from './actions/index.js';
import { dashboardRoutes } from './dashboard/index.js';
import { Engine } from './engine/engine.js';
import { InFlightWrites } from './engine/in-flight-writes.js';
import { apiRoutes } from './http/api.js';
import { type HttpServer, startServer } from './http/server.js';
import { webhookRoute } from './http/webhook.js';
import { createInspector } from './inspect/index.js';
import { Leadership } from './leader-election/leadership.js';
import { eventPlaceOf } from './live-objects.js';
import { createStore } from './memory-store.js';
import { createMetrics } from './metrics.js';
import { WorkQueue } from './queue/work-queue.js';
import { startReports } from './reports/index.js';
import { readSecret } from './secret-file.js';
import type { Shard } from './shard.js';
import { readSessionKey } from './sign-in/cookies.js';
import { createSignIn } from './sign-in/index.js';
import type { DaemonProblem } from './store.js';

interface DaemonOptions {
  settings: Settings;
  log: Logger;
  dryRun: boolean;
  /** In place of the config's. */
  listen?: Address;
  shard?: Shard;
  /** Empty or absent: all. */
  clusters?: string[];
}

interface Daemon {
  /** The address that it listened on at its start. */
  url: string;
  /** Never rejects: when the new settings cannot be loaded or used, the last good ones stay. */
  reload(load: () => Promise<Settings>): Promise<void>;
  /** Finishes what is in flight, then gives up its Leases. */
  stop(): Promise<void>;
}

const LAST_REPORTS_MS = 5000;

/** Fails early for an unknown cluster, or for a secret file that cannot be read. */
async function checkSettings(settings: Settings, only: string[]): Promise<void> {
  const { daemon, clusters } = settings;
  const named = [...only, daemon.signIn?.cluster ?? []].flat();
  const unknown = providerUse(settings).discoversClusters ? undefined : named.find((name) => !clusters.has(name));
  if (unknown) throw new UsageError('usage', `there is no cluster "${unknown}"${didYouMean(unknown, clusters.keys())}`);
  const files = [
    daemon.apiTokenFile,
    daemon.webhookSecretFile,
    daemon.signIn?.clientSecretFile,
    ...daemon.notifications.map(({ urlFile }) => urlFile),
    ...daemon.commitStatuses.map(({ tokenFile }) => tokenFile),
  ];
  for (const file of files) if (file) await readSecret(file);
  if (daemon.signIn) await readSessionKey(daemon.signIn.sessionKeyFile);
}

export async function startDaemon(options: DaemonOptions): Promise<Daemon> {
  const { log, dryRun, shard = { id: 0, count: 1 }, clusters = [] } = options;
  let { settings } = options;
  let configProblem: DaemonProblem | undefined;
  let [ready, stopping] = [false, false];
  let reloading = Promise.resolve();
  let closed: Promise<unknown> = Promise.resolve();
  await checkSettings(settings, clusters);

  const store = createStore(
    {
      instance: settings.instance,
      dryRun,
      shard,
      clusters: [],
      only: clusters,
      teams: settings.daemon.teams,
      errors: [],
    },
    {
      definitions: () => engine.catalog?.apps ?? [],
      definition: (app) => engine.catalog?.find(app),
      awaitingFirstSync: () => engine.awaitingFirstSync(),
    },
    log,
  );
  const metrics = createMetrics(store, () => engine.watches.count());
  const reports = startReports(store, {
    metrics,
    log,
    placeOf: (app) => eventPlaceOf(engine.session, app, leadership.termOn(app.cluster)),
  });
  const fetchNow = (sources: string[]): void => engine.onPush(sources);
  const onChange = (cluster: string): void => engine.onLeadership([cluster]);
  const queue = new WorkQueue((cluster) => engine.onReady(cluster));
  const writes = new InFlightWrites();
  const writing = writes.on.bind(writes);
  const memory = newSessionMemory();
  const { oidcRenewals } = memory;
  const leadership = new Leadership({ oidcRenewals, dryRun, shard, log, writing, onChange, onPush: fetchNow });
  const onProblems = (): void => store.setInfo({ errors: [configProblem ?? [], engine.problems()].flat() });
  const newEngine = (): Engine =>
    new Engine({
      settings,
      memory,
      clusters,
      leadership,
      queue,
      store,
      metrics,
      writes,
      shard,
      dryRun,
      log,
      onProblems,
    });
  let engine = newEngine();

  function notReady(): string | undefined {
    ready ||= leadership.reached();
    if (stopping) return 'stopping';
    return ready ? undefined : 'no Lease has been reached yet';
  }

  const signIn = createSignIn({ session: () => engine.session, dryRun, log });
  const actions = createActions({ settings: () => settings, store, clusters, oidcRenewals, dryRun, log });
  const routes = [
    ...signIn.routes,
    ...actions.routes,
    ...apiRoutes(store, notReady),
    metrics.route,
    webhookRoute({
      secretFile: () => settings.daemon.webhookSecretFile,
      sources: () => [...settings.sources.values()],
      onPush(sources) {
        fetchNow(sources);
        for (const source of sources) leadership.forwardPush(source);
      },
      onAnswer: metrics.webhook,
    }),
    ...dashboardRoutes(
      store,
      createInspector(() => engine),
    ),
  ];

  async function listen(address: Address): Promise<HttpServer> {
    const started = await startServer({ ...address, routes, gate: signIn.gate, log });
    log.info({ url: started.url, shard: shard.id, shards: shard.count, dryRun }, 'listening');
    return started;
  }

  async function replace(next: Settings): Promise<void> {
    await checkSettings(next, clusters);
    if (!options.listen && !isDeepStrictEqual(next.daemon.listen, settings.daemon.listen)) {
      const old = server;
      server = await listen(next.daemon.listen);
      await old.close();
    }
    const old = engine;
    await old.stop();
    closed = Promise.all([closed, old.close()]);
    await leadership.withdrawOutdated();
    settings = next;
    engine = newEngine();
    store.setInfo({ instance: settings.instance, teams: settings.daemon.teams });
    reports.configure(settings);
    if (!stopping) engine.start();
  }

  async function reload(load: () => Promise<Settings>): Promise<void> {
    if (stopping) return;
    try {
      await replace(await load());
      configProblem = undefined;
      log.info({}, 'config reloaded');
    } catch (error) {
      const { code, message, source } = problemOf(error);
      const explained = `the config did not reload, and the last good one stays: ${message}`;
      configProblem = { code, source, message: explained, subject: 'config' };
      log.error({ code, source, error: message }, 'config not reloaded');
    }
    metrics.reloaded(!configProblem);
    onProblems();
  }

  let server = await listen(options.listen ?? settings.daemon.listen);
  reports.configure(settings);
  engine.start();
  return {
    url: server.url,
    reload(load) {
      reloading = reloading.then(() => reload(load));
      return reloading;
    },
    async stop() {
      stopping = true;
      await reloading;
      const acted = actions.stop();
      await engine.stop();
      // A write that is stalled on one cluster must not keep a standby from the others.
      if (writing().length > 0) leadership.keepOnly((cluster) => writing(cluster).length > 0);
      await Promise.all([...writing(), acted]);
      await Promise.race([reports.stop(), sleep(LAST_REPORTS_MS, undefined, { ref: false })]);
      await Promise.all([leadership.stop(), server.close(), engine.close(), closed]);
      log.info({}, 'stopped');
    },
  };
}
