import { hash } from 'node:crypto';
import type { Client } from '../../cluster/types.js';
import { remember } from '../../model/memo.js';
import type { Change } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import {
  type AppRecord,
  awaitHealthy,
  problemWith,
  type Restart,
  restartWrite,
  targetOf,
} from '../../reconcile/index.js';
import { withHealthy, withSync } from '../record.js';
import { type AppResult, withFailure } from '../result.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions, Monitor } from '../types.js';
import { updateRecord } from '../update-record.js';
import { waitErrors, waitOptions } from './health.js';
import { runsDeliveredRevision } from './record.js';

/** Restarts the workloads whose ConfigMaps or Secrets changed: each once in a pass, however many apps ask for it. */
export class Restarts {
  private readonly sent = new Map<string, Promise<Problem | undefined>>();

  /** `neighbours` are the results of the apps that share the namespace, this one among them, in a fixed order. */
  async run(
    result: AppResult,
    neighbours: AppResult[],
    cluster: ClusterSnapshot,
    options: Pick<AppOptions, 'dryRun' | 'fence' | 'command'> & Monitor,
  ): Promise<AppResult> {
    const { app, outcome } = result;
    const sends = outcome.ok && !options.dryRun;
    const scoped = await cluster.clientFor(app);
    const client = scoped.client.view({ fence: options.fence });
    const requests = neighbours.flatMap((other) => (other.outcome.ok || other === result ? other.restarts : []));
    const changes: Change[] = [];
    const errors: Problem[] = [];
    for (const { restart, change } of result.restarts) {
      const alike = requests.filter((other) => keyOf(other.restart) === keyOf(restart));
      const tokens = alike.map((other) => other.restart.token);
      const error = sends ? await this.send(client, app.cluster, restart, tokens) : undefined;
      if (error) errors.push(error);
      // The first app that asks for a restart reports it.
      if (alike[0]?.change !== change) continue;
      changes.push(options.dryRun ? change : { ...change, applied: sends && !error, error: error ?? change.error });
    }
    let restarted = { ...result, outcome: { ...outcome, changes: [...outcome.changes, ...changes] } };
    if (!sends) return restarted;

    // The app's own wait for health came before the restarts, and has not seen their rollout.
    const waits = app.policy.wait && errors.length === 0;
    if (waits) {
      const targets = result.restarts.map(({ restart }) => targetOf(restart));
      const { health, reason } = await awaitHealthy(scoped.client, targets, {
        ...waitOptions(app, options),
        cache: scoped.health,
      });
      errors.push(...waitErrors({ health, reason }, options.signal));
      restarted.outcome = { ...restarted.outcome, health, healthReason: reason, reason };
    }
    restarted = withFailure(restarted, errors);

    const afterRestarts = (current: AppRecord): AppRecord => {
      const record = withSync(current, { ...restarted.outcome, changes }, options.command);
      if (errors.length > 0) return record;
      const done = { ...record, restartsOwed: undefined };
      const healthy = waits && current.serial === result.record?.serial;
      return healthy && runsDeliveredRevision({ ...result, record: done }) ? withHealthy(done) : done;
    };
    // If this write is lost the next sync sends the restart again, and the same token changes nothing.
    const written = await updateRecord(cluster, app.name, (current) => current && afterRestarts(current)).catch(
      () => {},
    );
    return { ...restarted, record: written ?? result.record };
  }

  private send(client: Client, cluster: string, restart: Restart, tokens: string[]): Promise<Problem | undefined> {
    return remember(this.sent, `${cluster} ${keyOf(restart)} ${tokens}`, async () => {
      const token = tokens.length > 1 ? hash('sha256', tokens.join()).slice(0, 16) : restart.token;
      try {
        await client.send(restartWrite({ ...restart, token }));
        return undefined;
      } catch (error) {
        return problemWith({ entry: { ...restart, source: '' } }, error);
      }
    });
  }
}
