import type { Reader, Target } from '../../cluster/types.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { assess, hasHealth } from './assess.js';
import { awaitingFirstReport } from './first-report.js';
import { byKind, readEach, targetKey } from './read.js';
import { summarize } from './summary.js';
import { HEALTHY, progressing, type Verdict } from './verdict.js';

/** The last verdict on each object of one cluster, by `keyOf`. */
export type HealthMemo = Map<string, { resourceVersion: string; verdict: Verdict }>;

/** One look, with no waiting. What cannot be read is `unknown`. */
export async function checkHealth(
  reader: Reader,
  targets: (Target & { resourceVersion?: string })[],
  memo: HealthMemo,
): Promise<Verdict & { objects: Map<string, Verdict> }> {
  const objects = new Map<string, Verdict>();
  for (const target of targets) {
    const key = targetKey(target);
    const seen = memo.get(key);
    if (!hasHealth(target.type)) objects.set(key, HEALTHY);
    else if (seen && seen.resourceVersion === target.resourceVersion) objects.set(key, seen.verdict);
  }
  const unread = (some: Target[]): Target[] => some.filter((target) => !objects.has(targetKey(target)));
  const judge = awaitingFirstReport(reader, assess);

  await Promise.all(
    byKind(unread(targets)).map(async (group) => {
      try {
        await readEach(reader, group, async (target, resource) => {
          const key = targetKey(target);
          const verdict = resource ? await judge(target.type, resource) : progressing('it does not exist');
          objects.set(key, verdict);
          const resourceVersion = resource?.metadata.resourceVersion;
          if (resourceVersion) memo.set(key, { resourceVersion, verdict });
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
