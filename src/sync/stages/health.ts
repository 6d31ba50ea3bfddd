import type { AppDefinition } from '../../model/app.js';
import { messageOf, type Problem } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import {
  awaitHealthy,
  checkHealth,
  type HealthVerdict,
  healthProblem,
  INTERRUPTED,
  type InventoryEntry,
  isWanted,
  type Observation,
  targetOf,
} from '../../reconcile/index.js';
import type { ScopedClient } from '../connection.js';
import { type AppResult, withFailure } from '../result.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions, Monitor } from '../types.js';

interface WaitOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  onProgress(progress: { done?: number; total?: number; detail?: string }): void;
}

export type AwaitedHealth = HealthVerdict & { waited?: boolean };

export function waitOptions({ policy }: AppDefinition, { signal, onProgress }: Monitor): WaitOptions {
  return { timeoutMs: policy.timeoutMs, signal, onProgress: (state) => onProgress({ phase: 'waiting', ...state }) };
}

/** The health of an app's objects now or, with `wait`, once they are healthy, have failed or the time is up. */
export async function healthOf(
  scoped: ScopedClient,
  entries: InventoryEntry[],
  live: Observation,
  wait?: WaitOptions,
): Promise<AwaitedHealth> {
  const targets = entries.filter(isWanted).flatMap((entry) => {
    const target = { ...targetOf(entry), uid: entry.uid, resourceVersion: live.get(keyOf(entry))?.resourceVersion };
    // A Job that was seen to fail stays failed after its TTL has removed it.
    return entry.expired && scoped.health.jobResult(scoped.client, target)?.health !== 'failed' ? [] : target;
  });
  const { health, reason } = await checkHealth(scoped.client, targets, scoped.health);
  if (health === 'healthy' || !wait) return { health, reason };
  return { ...(await awaitHealthy(scoped.client, targets, { ...wait, cache: scoped.health })), waited: true };
}

/** The errors of a wait that ended with this verdict. */
export function waitErrors(verdict: HealthVerdict, signal: AbortSignal | undefined): Problem[] {
  const problem = healthProblem(verdict);
  if (!problem) return [];
  return signal?.aborted ? [INTERRUPTED, problem] : [problem];
}

function withHealth(result: AppResult, { health, reason }: HealthVerdict): AppResult {
  return { ...result, outcome: { ...result.outcome, health, reason: result.outcome.reason ?? reason } };
}

/** For an app to which nothing was applied. With `wait`, it is still no success until it is healthy. */
export async function awaitHealth(
  result: AppResult,
  cluster: ClusterSnapshot,
  options: Pick<AppOptions, 'dryRun' | 'health'> & Monitor,
): Promise<AppResult> {
  const { app, entries, live, outcome } = result;
  if (!options.health && !app.policy.wait) return result;
  const waits = app.policy.wait && !options.dryRun && outcome.state !== 'suspended';
  const wait = waits ? waitOptions(app, options) : undefined;
  const verdict = await healthOf(await cluster.clientFor(app), entries, live, wait);
  return withFailure(withHealth(result, verdict), waits ? waitErrors(verdict, options.signal) : []);
}

/** After an apply: the verdict of its own wait, if it had one. It never throws, since the apply has yet to be recorded. */
export async function checkHealthNow(
  result: AppResult,
  awaited: HealthVerdict | undefined,
  cluster: ClusterSnapshot,
  options: Pick<AppOptions, 'health'>,
): Promise<AppResult> {
  const { app, entries, live, outcome } = result;
  if (awaited) return { ...result, outcome: { ...outcome, ...awaited } };
  if (!options.health && !app.policy.wait) return result;
  try {
    return withHealth(result, await healthOf(await cluster.clientFor(app), entries, live));
  } catch (error) {
    return withHealth(result, { health: 'unknown', reason: messageOf(error) });
  }
}
