import type { Reader, Target } from '../../cluster/types.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { hasHealth } from './assess.js';
import { endingOf } from './endings.js';
import { createJudge } from './judge.js';
import { byKind, readEach, targetKey } from './read.js';
import { workloadOf } from './rules/argo.js';
import { summarize } from './summary.js';
import { HEALTHY, progressing, type Verdict } from './verdict.js';

/** The last verdict on each object of one cluster, by `keyOf`. */
export type HealthMemo = Map<string, { resourceVersion: string; verdict: Verdict; leansOn?: string }>;

/** One look, with no waiting. What cannot be read is `unknown`. */
export async function checkHealth(
  reader: Reader,
  targets: (Target & { resourceVersion?: string; uid?: string })[],
  memo: HealthMemo,
): Promise<Verdict & { objects: Map<string, Verdict> }> {
  const objects = new Map<string, Verdict>();
  for (const target of targets) {
    const key = targetKey(target);
    const seen = memo.get(key);
    if (!hasHealth(target.type)) objects.set(key, HEALTHY);
    else if (seen && seen.resourceVersion === target.resourceVersion) objects.set(key, seen.verdict);
  }
  // A verdict that leans on another object is good only while that one stands still too.
  const moved = new Set(targets.map(targetKey).filter((key) => !objects.has(key)));
  if (moved.size > 0)
    for (const key of objects.keys()) if (moved.has(memo.get(key)?.leansOn ?? '')) objects.delete(key);
  const unread = (some: Target[]): Target[] => some.filter((target) => !objects.has(targetKey(target)));
  const judge = createJudge(reader);

  await Promise.all(
    byKind(unread(targets)).map(async (group) => {
      try {
        await readEach(reader, group, async (target, resource) => {
          const key = targetKey(target);
          const verdict = resource
            ? await judge(target, resource)
            : (endingOf(reader, target) ?? progressing('it does not exist'));
          objects.set(key, verdict);
          const resourceVersion = resource?.metadata.resourceVersion;
          const workload = resource && workloadOf(resource);
          if (resourceVersion) memo.set(key, { resourceVersion, verdict, leansOn: workload && targetKey(workload) });
          else memo.delete(key);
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
