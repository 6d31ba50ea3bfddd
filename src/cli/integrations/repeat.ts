import { setTimeout as sleep } from 'node:timers/promises';
import { apiRoutes } from '../../daemon/http/api.js';
import { admitByToken } from '../../daemon/http/guard.js';
import { startServer } from '../../daemon/http/server.js';
import { createStore, type WritableStore } from '../../daemon/memory-store.js';
import { createMetrics } from '../../daemon/metrics.js';
import type { Shard } from '../../daemon/shard.js';
import type { Logger } from '../../log/logger.js';
import { appKey } from '../../model/app.js';
import type { Outcome } from '../../model/outcome.js';
import { problemOf, UsageError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { outcomeOf } from '../../sync/outcome.js';
import type { Cli } from '../command.js';
import type { Loop } from './environment.js';
import type { Runner } from './runner.js';

function logOutcome(log: Logger, { dryRun, apps, errors }: Outcome): void {
  for (const { message, ...problem } of errors) log.error(problem, message);
  for (const { name: app, cluster, revision, changes, ...problems } of apps) {
    for (const change of changes.filter(({ applied }) => applied || dryRun)) {
      log.info(
        { app, cluster, revision, action: change.action, object: describe(change) },
        dryRun ? 'would change' : 'changed',
      );
    }
    for (const { message, ...problem } of problems.warnings) log.warn({ app, cluster, ...problem }, message);
    for (const { message, ...problem } of problems.errors) log.error({ app, cluster, ...problem }, message);
  }
}

function recordOutcome(store: WritableStore, { apps, errors }: Outcome): void {
  const seen = new Set(apps.map(appKey));
  // With errors, an app that is missing may still be in git.
  const gone = errors.length > 0 ? [] : store.list().filter(({ outcome }) => !seen.has(appKey(outcome)));
  for (const { outcome } of gone) store.remove(outcome);
  for (const app of apps) store.record(app, { led: true });
  store.setInfo({ errors });
}

/** Runs pass after pass until it is stopped, and serves the daemon's probes and metrics. */
export async function repeat(cli: Cli, { session, pass }: Runner, loop: Loop, shard: Shard): Promise<void> {
  const { log, dryRun, signal } = cli;
  const { instance, daemon } = session.settings;
  const store = createStore({ instance, dryRun, shard, clusters: [], errors: [] }, {}, log);
  const metrics = createMetrics(store);
  let passes = 0;
  const server = await startServer({
    host: daemon.listen.host,
    port: loop.port ?? daemon.listen.port,
    routes: [metrics.route, ...apiRoutes(store, () => (passes ? undefined : 'the first pass has not ended'))],
    gate: (visit) => admitByToken(visit, daemon.apiTokenFile),
    log,
  });
  log.info({ url: server.url, integration: loop.integration.name, dryRun }, 'listening');
  try {
    while (!signal.aborted) {
      const start = performance.now();
      const outcome = await pass().catch((error: unknown) => {
        // Wrong flags stop it at once. Later, the same error comes from a commit, which the next one may mend.
        if (error instanceof UsageError && passes === 0) throw error;
        return outcomeOf(dryRun, [], [problemOf(error)]);
      });
      const seconds = (performance.now() - start) / 1000;
      passes++;
      recordOutcome(store, outcome);
      metrics.passEnded('schedule', seconds);
      logOutcome(log, outcome);
      log.info({ ok: outcome.ok, apps: outcome.apps.length, seconds }, 'pass ended');
      const nothingRan = !outcome.ok && outcome.apps.length === 0;
      await sleep(nothingRan ? Math.min(loop.retryMs, loop.sleepMs) : loop.sleepMs, undefined, { signal }).catch(
        () => {},
      );
    }
  } finally {
    await server.close();
  }
}
