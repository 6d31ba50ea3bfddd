import type { Reader, Target } from '../../cluster/types.js';
import type { HealthCheck } from '../../model/policy.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { hasHealth } from './assess.js';
import { liveAssessor } from './assess-live.js';
import type { HealthCache } from './cache.js';
import { diagnose, MAX_DIAGNOSES, needsDiagnosis, withDiagnosis } from './diagnose.js';
import { checkFor } from './expressions.js';
import { hasLostAllPods, outageVerdict } from './outage.js';
import { byKind, readEach, targetKey } from './read.js';
import { workloadOf } from './rules/argo.js';
import { summarize } from './summary.js';
import { HEALTHY, progressing, type Verdict } from './verdict.js';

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
  const checkOf = ({ type }: Target): string | undefined => JSON.stringify(checkFor(type, checks));
  for (const target of targets) {
    const key = targetKey(target);
    const seen = cache.verdicts.get(key);
    if (!hasHealth(target.type, checks)) objects.set(key, HEALTHY);
    else if (seen && seen.resourceVersion === target.resourceVersion && seen.check === checkOf(target))
      objects.set(key, seen.verdict);
  }
  // A Rollout's cached verdict is stale once its workload has changed.
  const changed = new Set(targets.map(targetKey).filter((key) => !objects.has(key)));
  if (changed.size > 0)
    for (const key of objects.keys()) if (changed.has(cache.verdicts.get(key)?.workload ?? '')) objects.delete(key);
  const unread = (some: Target[]): Target[] => some.filter((target) => !objects.has(targetKey(target)));
  const assessLive = liveAssessor(reader, cache, checks);
  const unhealthy = new Map<string, Resource>();

  await Promise.all(
    byKind(unread(targets)).map(async (group) => {
      try {
        await readEach(reader, group, async (target, resource) => {
          const key = targetKey(target);
          const verdict = resource
            ? await assessLive(target, resource)
            : (cache.jobResult(reader, target) ?? progressing('it does not exist'));
          objects.set(key, verdict);
          if (resource && needsDiagnosis(resource, verdict)) unhealthy.set(key, resource);
          // Pods change without their workload, so a verdict that they have a say in is not cached.
          const resourceVersion = unhealthy.has(key) ? undefined : resource?.metadata.resourceVersion;
          const workload = resource && workloadOf(resource);
          if (resourceVersion)
            cache.verdicts.set(key, {
              resourceVersion,
              verdict,
              check: checkOf(target),
              workload: workload && targetKey(workload),
            });
          else cache.verdicts.delete(key);
        });
      } catch (error) {
        if (!(error instanceof TrueupError)) throw error;
        for (const target of unread(group)) {
          objects.set(targetKey(target), { health: 'unknown', reason: messageOf(error) });
        }
      }
    }),
  );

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
