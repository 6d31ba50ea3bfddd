import type { Reader, Target } from '../../cluster/types.js';
import type { HealthCheck } from '../../model/policy.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { hasHealth } from './assess.js';
import { liveAssessor } from './assess-live.js';
import type { HealthCache, SeenHealth } from './cache.js';
import { diagnose, MAX_DIAGNOSES, needsDiagnosis, outlineOf, withDiagnosis } from './diagnose.js';
import { checkFor } from './expressions.js';
import { hasLostAllPods, outageVerdict } from './outage.js';
import { byKind, readEach, targetKey } from './read.js';
import { workloadOf } from './rules/argo.js';
import { summarize } from './summary.js';
import { HEALTHY, progressing, type Verdict } from './verdict.js';

/** The verdict on a workload that is not healthy may also depend on the time. */
const UNHEALTHY_CACHED_MS = 10_000;

interface CheckOptions {
  checks?: HealthCheck[];
  /** The objects, as they are now, were once seen healthy. */
  wasHealthy?: boolean;
}

/** Reads the targets' health once, without waiting. What cannot be read is `unknown`. */
export async function checkHealth(
  reader: Reader,
  targets: (Target & { resourceVersion?: string; uid?: string })[],
  cache: HealthCache,
  { checks, wasHealthy = false }: CheckOptions = {},
): Promise<Verdict & { objects: Map<string, Verdict> }> {
  const objects = new Map<string, Verdict>();
  const unhealthy = new Map<string, Resource>();
  const checkOf = ({ type }: Target): string | undefined => JSON.stringify(checkFor(type, checks));
  function take(key: string, seen: Pick<SeenHealth, 'verdict' | 'outline'>): void {
    objects.set(key, seen.verdict);
    if (seen.outline) unhealthy.set(key, seen.outline);
  }

  const isCached = (target: (typeof targets)[number]): boolean => {
    const seen = cache.verdicts.get(targetKey(target));
    if (!seen || (seen.outline && performance.now() - seen.at > UNHEALTHY_CACHED_MS)) return false;
    return seen.resourceVersion === target.resourceVersion && seen.check === checkOf(target);
  };
  const changed = new Set(targets.filter((each) => hasHealth(each.type, checks) && !isCached(each)).map(targetKey));
  for (const target of targets) {
    const key = targetKey(target);
    const seen = cache.verdicts.get(key);
    if (!hasHealth(target.type, checks)) objects.set(key, HEALTHY);
    // A Rollout's cached verdict is stale once its workload has changed.
    else if (seen && !changed.has(key) && !changed.has(seen.workload ?? '')) take(key, seen);
  }

  const assessLive = liveAssessor(reader, cache, checks);
  async function assessAndCache(target: Target, resource: Resource | undefined): Promise<void> {
    const key = targetKey(target);
    if (!resource) {
      cache.verdicts.delete(key);
      return take(key, { verdict: cache.jobResult(reader, target) ?? progressing('it does not exist') });
    }
    const verdict = await assessLive(target, resource);
    const workload = workloadOf(resource);
    const seen = {
      resourceVersion: resource.metadata.resourceVersion ?? '',
      at: performance.now(),
      verdict,
      check: checkOf(target),
      workload: workload && targetKey(workload),
      outline: needsDiagnosis(resource, verdict) ? outlineOf(resource) : undefined,
    };
    if (seen.resourceVersion) cache.verdicts.set(key, seen);
    take(key, seen);
  }

  const unread = (some: Target[]): Target[] => some.filter((target) => !objects.has(targetKey(target)));
  await Promise.all(
    byKind(targets).map(async (group) => {
      try {
        await readEach(reader, unread(group), assessAndCache, group.length);
      } catch (error) {
        if (!(error instanceof TrueupError)) throw error;
        for (const target of unread(group)) {
          objects.set(targetKey(target), { health: 'unknown', reason: messageOf(error) });
        }
      }
    }),
  );

  // Pods change without their workload, so what they say is never cached.
  const workloads = targets.flatMap((target) => {
    const key = targetKey(target);
    const [resource, verdict] = [unhealthy.get(key), objects.get(key)];
    if (!resource || !verdict) return [];
    return { key, resource, verdict, isDown: !checkOf(target) && hasLostAllPods(resource, wasHealthy) };
  });
  await Promise.all(
    workloads.map(async ({ key, resource, verdict, isDown }, index) => {
      if (isDown) objects.set(key, outageVerdict(verdict, await diagnose(reader, resource)));
      else if (index < MAX_DIAGNOSES) objects.set(key, withDiagnosis(verdict, await diagnose(reader, resource)));
    }),
  );
  const { pending: _, ...verdict } = summarize(targets, objects);
  return { ...verdict, objects };
}
