import type { Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import { type AppObject, objectsOf } from './objects.js';
import { changeTo } from './pass.js';
import type { Context } from './past.js';
import type { Aim } from './proposal.js';
import { templateDigest } from './revisions.js';
import { usersOf } from './workload.js';

/** The workloads whose pods a commit replaces: their template moves in git, or the plan puts a drifted one right. */
export async function restartsAt(
  { catalog }: Context,
  aims: Aim[],
  commit: string,
  plan: Outcome | undefined,
): Promise<string[]> {
  const restarts = new Set<string>();
  for (const { source, before, holder } of aims) {
    const after = await catalog.load(source, { ref: commit });
    const old = new Map((before ? objectsOf(before) : []).map((object) => [keyOf(object), object]));
    const planned = (object: AppObject): boolean =>
      !plan || (changeTo(plan, source, object)?.action ?? 'create') !== 'create';
    for (const object of objectsOf(after)) {
      const previous = old.get(keyOf(object));
      const moved = previous && templateDigest(previous) !== templateDigest(object);
      const named = plan && holder && keyOf(holder) === keyOf(object);
      // A CronJob's pods are left to finish.
      if (!(moved || named) || !planned(object) || object.kind === 'CronJob') continue;
      for (const user of usersOf(after, object)) restarts.add(describe(user));
    }
  }
  return [...restarts];
}

/** Says so where a change to a pod template reaches no pod that is running. */
export function restartWarnings([aim]: Aim[]): Problem[] {
  if (aim?.holder?.kind !== 'CronJob') return [];
  return [
    {
      code: 'no-restart',
      message: `running pods of ${describe(aim.holder)} do not restart; its next run has the change`,
    },
  ];
}
