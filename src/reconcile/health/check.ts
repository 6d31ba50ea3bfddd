import type { Reader, Target } from '../../cluster/types.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { hasHealth } from './assess.js';
import { liveAssessor } from './assess-live.js';
import type { HealthCache } from './cache.js';
import { byKind, readEach, targetKey } from './read.js';
import { workloadOf } from './rules/argo.js';
import { summarize } from './summary.js';
import { HEALTHY, progressing, type Verdict } from './verdict.js';

/** Reads the targets' health once, without waiting. What cannot be read is `unknown`. */
export async function checkHealth(
  reader: Reader,
  targets: (Target & { resourceVersion?: string; uid?: string })[],
  cache: HealthCache,
): Promise<Verdict & { objects: Map<string, Verdict> }> {
  const objects = new Map<string, Verdict>();
  for (const target of targets) {
    const key = targetKey(target);
    const seen = cache.verdicts.get(key);
    if (!hasHealth(target.type)) objects.set(key, HEALTHY);
    else if (seen && seen.resourceVersion === target.resourceVersion) objects.set(key, seen.verdict);
  }
  // A Rollout's cached verdict is stale once its workload has changed.
  const changed = new Set(targets.map(targetKey).filter((key) => !objects.has(key)));
  if (changed.size > 0)
    for (const key of objects.keys()) if (changed.has(cache.verdicts.get(key)?.workload ?? '')) objects.delete(key);
  const unread = (some: Target[]): Target[] => some.filter((target) => !objects.has(targetKey(target)));
  const assessLive = liveAssessor(reader, cache);

  await Promise.all(
    byKind(unread(targets)).map(async (group) => {
      try {
        await readEach(reader, group, async (target, resource) => {
          const key = targetKey(target);
          const verdict = resource
            ? await assessLive(target, resource)
            : (cache.jobResult(reader, target) ?? progressing('it does not exist'));
          objects.set(key, verdict);
          const resourceVersion = resource?.metadata.resourceVersion;
          const workload = resource && workloadOf(resource);
          if (resourceVersion)
            cache.verdicts.set(key, { resourceVersion, verdict, workload: workload && targetKey(workload) });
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
  const { pending: _, ...verdict } = summarize(targets, objects);
  return { ...verdict, objects };
}
