import { hash } from 'node:crypto';
import { remember } from '../model/memo.js';
import type { AppOutcome, Change } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { keyOf } from '../model/resource.js';
import {
  awaitHealthy,
  type HealthVerdict,
  healthProblem,
  INTERRUPTED,
  problemWith,
  type Restart,
  restartWrite,
  targetOf,
} from '../reconcile/index.js';
import { amend, concluded } from './bookkeeping.js';
import type { Result, Turn } from './turn.js';

/** The restarts come after the app's own wait for health, which has therefore not seen them. */
async function rolledOut(turn: Turn, restarts: Result['restarts']): Promise<HealthVerdict | undefined> {
  const { scene, source, signal, progress } = turn;
  if (!source.policy.wait) return undefined;
  const targets = restarts.map(({ restart }) => targetOf(restart));
  const { client, health: cache } = await scene.vantage(source);
  const { health, reason } = await awaitHealthy(client, targets, {
    cache,
    timeoutMs: source.policy.timeoutMs,
    signal,
    onProgress: (state) => progress({ phase: 'waiting', ...state }),
  });
  return { health, reason };
}

/** Restarts each workload once in a pass, after every app of its namespace has brought its data. */
export class Restarts {
  private readonly sent = new Map<string, Promise<Problem | undefined>>();

  /** `peers` are the results of the apps that share the namespace, this one among them, in a fixed order. */
  async settle(result: Result, peers: Result[]): Promise<AppOutcome> {
    const { outcome, turn } = result;
    const runs = turn && outcome.ok && !turn.options.dryRun;
    const changes: Change[] = [];
    const errors: Problem[] = [];
    for (const { restart, change } of result.restarts) {
      const askers = peers.flatMap((peer) =>
        (peer.outcome.ok || peer === result ? peer.restarts : []).filter(
          (other) => keyOf(other.restart) === keyOf(restart),
        ),
      );
      const error = runs
        ? await this.send(
            turn,
            restart,
            askers.map((asker) => asker.restart.token),
          )
        : undefined;
      if (error) errors.push(error);
      if (askers[0]?.change === change)
        changes.push(
          turn?.options.dryRun ? change : { ...change, applied: !!runs && !error, error: error ?? change.error },
        );
    }
    const health = runs && errors.length === 0 ? await rolledOut(turn, result.restarts) : undefined;
    const unwell = health && healthProblem(health);
    if (unwell) errors.push(...(turn?.signal?.aborted ? [INTERRUPTED] : []), unwell);
    const state = errors.length > 0 ? 'failed' : outcome.state;
    if (runs) {
      const ending = { revision: outcome.revision, state, errors, changes, command: turn.session.command };
      // If this is lost the restart is sent again, and the same token changes nothing.
      await amend(
        turn.scene,
        outcome.name,
        (record) =>
          record && { ...concluded(record, ending), restartsOwed: errors.length > 0 ? record.restartsOwed : undefined },
      ).catch(() => {});
    }
    return {
      ...outcome,
      ...health,
      ok: outcome.ok && errors.length === 0,
      state,
      errors: [...outcome.errors, ...errors],
      changes: [...outcome.changes, ...changes],
    };
  }

  private send({ scene, source, options }: Turn, restart: Restart, tokens: string[]): Promise<Problem | undefined> {
    return remember(this.sent, `${source.cluster} ${keyOf(restart)} ${tokens}`, async () => {
      try {
        const { client } = await scene.vantage(source);
        const token = tokens.length > 1 ? hash('sha256', tokens.join()).slice(0, 16) : restart.token;
        await client.view({ fence: options.fence }).send(restartWrite({ ...restart, token }));
        return undefined;
      } catch (error) {
        return problemWith({ member: { ...restart, source: '' } }, error);
      }
    });
  }
}
