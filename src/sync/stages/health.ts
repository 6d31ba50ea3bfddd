import { setTimeout as sleep } from 'node:timers/promises';
import type { AppDefinition } from '../../model/app.js';
import type { PinnedRevision } from '../../model/outcome.js';
import { type AwaitedObject, countsForHealth, type HealthCheck } from '../../model/policy.js';
import { messageOf, type Problem } from '../../model/problem.js';
import { describe, keyOf } from '../../model/resource.js';
import {
  awaitHealthy,
  checkHealth,
  type HealthVerdict,
  hasHealth,
  healthProblem,
  INTERRUPTED,
  isWanted,
  type Plan,
  sameInput,
  targetOf,
} from '../../reconcile/index.js';
import type { ScopedClient } from '../connection.js';
import { awaitsHealth, isDeliveredHealthy } from '../record.js';
import { type AppResult, withFailure } from '../result.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions, Monitor } from '../types.js';
import { isUntouched, runsDeliveredRevision } from './record.js';

const POLL_MS = 2000;

interface WaitOptions {
  timeoutMs: number;
  checks?: HealthCheck[];
  signal?: AbortSignal;
  onProgress(progress: { done?: number; total?: number; detail?: string }): void;
}

export type AwaitedHealth = HealthVerdict & { waited?: boolean };

export function waitOptions(
  { policy }: AppDefinition,
  { signal, onProgress }: Monitor,
  wanted?: PinnedRevision,
): WaitOptions {
  return {
    timeoutMs: policy.timeoutMs,
    checks: policy.healthChecks,
    signal,
    onProgress: (state) => onProgress({ phase: 'waiting', health: 'progressing', wanted, ...state }),
  };
}

/** The health of an app's objects now or, with `wait`, once they are healthy, have failed or the time is up. */
export async function healthOf(
  scoped: ScopedClient,
  { app, entries, live, record }: Pick<AppResult, 'app' | 'entries' | 'live' | 'record'>,
  wait?: WaitOptions,
): Promise<AwaitedHealth> {
  const checks = app.policy.healthChecks;
  const counted = entries.filter(
    (entry) => isWanted(entry) && hasHealth(entry, checks) && countsForHealth(app.policy, entry),
  );
  const targets = counted.flatMap((entry) => {
    const target = { uid: entry.uid, resourceVersion: live.get(keyOf(entry))?.resourceVersion, ...targetOf(entry) };
    // A Job that was seen to fail stays failed after its TTL has removed it.
    return entry.expired && scoped.health.jobResult(scoped.client, target)?.health !== 'failed' ? [] : target;
  });
  const wasHealthy = isDeliveredHealthy(record);
  const { health, reason } = await checkHealth(scoped.client, targets, scoped.health, { checks, wasHealthy });
  if (health === 'healthy' || health === 'failed' || !wait) return { health, reason };
  return { ...(await awaitHealthy(scoped.client, targets, { ...wait, checks, cache: scoped.health })), waited: true };
}

/** The same for objects that may be anyone's. Neither they nor their kinds need exist yet, so it polls. */
export async function healthOfObjects(
  { client, health: cache }: ScopedClient,
  objects: AwaitedObject[],
  checks: HealthCheck[] | undefined,
  wait?: Pick<WaitOptions, 'timeoutMs' | 'signal'>,
): Promise<AwaitedHealth> {
  const look = async (fresh: boolean): Promise<HealthVerdict> => {
    const known = await client.discover();
    const lacksKind = objects.some(({ apiVersion, kind }) => !known.find(apiVersion, kind));
    const discovery = lacksKind && fresh ? await client.discover({ fresh }) : known;
    const targets = [];
    for (const object of objects) {
      const type = discovery.find(object.apiVersion, object.kind);
      const target = type && { type, namespace: type.namespaced ? object.namespace : '', name: object.name };
      if (!target || (target.type.namespaced && !target.namespace) || !(await client.get(target)))
        return { health: 'progressing', reason: `${describe(object)} does not exist` };
      targets.push(target);
    }
    return checkHealth(client, targets, cache, { checks });
  };
  const end = performance.now() + (wait?.timeoutMs ?? 0);
  for (let waited = false; ; waited = true) {
    const { health, reason } = await look(!!wait);
    const isOver = performance.now() >= end || wait?.signal?.aborted;
    if (health === 'healthy' || health === 'failed' || isOver) return { health, reason, waited };
    await sleep(POLL_MS, undefined, { signal: wait?.signal }).catch(() => {});
  }
}

/**
 * Whether the revision that a plan is about to replace is healthy, and has yet to be recorded so. Where nothing waits
 * and no daemon runs, this is the last chance to see that, and it costs no write of its own.
 */
export async function replacesHealthyRevision(plan: Plan, cluster: ClusterSnapshot): Promise<boolean> {
  const { app, holds, inventory } = plan;
  const { record } = inventory;
  if (!record || !awaitsHealth(record) || app.ending || sameInput(plan)) return false;
  const entries = [...inventory.entries.values()];
  if (!runsDeliveredRevision({ outcome: { state: 'synced', holds }, record, entries })) return false;
  const scoped = await cluster.clientFor(app);
  const live = await scoped.observe(entries);
  return isUntouched(entries, live) && (await healthOf(scoped, { app, entries, live })).health === 'healthy';
}

/** The errors of a wait that ended with this verdict. */
export function waitErrors(verdict: HealthVerdict, signal: AbortSignal | undefined): Problem[] {
  const problem = healthProblem(verdict);
  if (!problem) return [];
  return signal?.aborted ? [INTERRUPTED, problem] : [problem];
}

function withHealth(result: AppResult, { health, reason }: HealthVerdict): AppResult {
  return {
    ...result,
    outcome: { ...result.outcome, health, healthReason: reason, reason: result.outcome.reason ?? reason },
  };
}

/** A publisher's health is always looked at, since its subscribers' soak starts when it is first seen healthy. */
function looksAtHealth(app: AppDefinition, options: Pick<AppOptions, 'health'>): boolean {
  return !!(options.health || app.policy.wait || app.publishes);
}

/** For an app to which nothing was applied. With `wait`, it is still no success until it is healthy. */
export async function awaitHealth(
  result: AppResult,
  cluster: ClusterSnapshot,
  options: Pick<AppOptions, 'dryRun' | 'health'> & Monitor,
): Promise<AppResult> {
  const { app, outcome } = result;
  if (!looksAtHealth(app, options)) return result;
  const waits = app.policy.wait && !options.dryRun && outcome.state !== 'suspended';
  const wait = waits ? waitOptions(app, options, { revision: outcome.revision, pins: outcome.pins ?? [] }) : undefined;
  const verdict = await healthOf(await cluster.clientFor(app), result, wait);
  return withFailure(
    { ...withHealth(result, verdict), waited: verdict.waited },
    waits ? waitErrors(verdict, options.signal) : [],
  );
}

/** After an apply: the verdict of its own wait, if it had one. It never throws, since the apply has yet to be recorded. */
export async function checkHealthNow(
  result: AppResult,
  awaited: HealthVerdict | undefined,
  cluster: ClusterSnapshot,
  options: Pick<AppOptions, 'health'>,
): Promise<AppResult> {
  const { app, outcome } = result;
  if (awaited) return { ...result, outcome: { ...outcome, ...awaited, healthReason: awaited.reason } };
  if (!looksAtHealth(app, options)) return result;
  try {
    // The record still describes the revision that this apply has replaced.
    return withHealth(result, await healthOf(await cluster.clientFor(app), { ...result, record: undefined }));
  } catch (error) {
    return withHealth(result, { health: 'unknown', reason: messageOf(error) });
  }
}
