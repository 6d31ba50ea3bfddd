import type { Pin } from '../../model/pin.js';
import type { Problem } from '../../model/problem.js';
import { describe, keyOf } from '../../model/resource.js';
import type { ActionContext } from '../context.js';
import { type AppObject, objectsOf } from '../repository/objects.js';
import { workloadsUsing } from '../workload/find.js';
import { templateDigest } from '../workload/pod-template.js';
import type { Expectation } from './types.js';
import { changeTo, type SyncPreview } from './verify.js';

/** The workloads whose pods will restart: the commit changes their template, or the plan reverts drift in it. */
export async function restartsAt(
  { catalog }: ActionContext,
  expectations: Expectation[],
  commit: string,
  preview: SyncPreview | undefined,
  pins?: Pin[],
): Promise<string[]> {
  const restarts = new Set<string>();
  for (const { source, before, templateOwner } of expectations) {
    const after = await catalog.load(source, { ref: commit, pins });
    const old = new Map((before ? objectsOf(before) : []).map((object) => [keyOf(object), object]));
    const isUpdated = (object: AppObject): boolean =>
      !preview || (changeTo(preview, source, object)?.action ?? 'create') !== 'create';
    for (const object of objectsOf(after)) {
      const previous = old.get(keyOf(object));
      const templateChanged = previous && templateDigest(previous) !== templateDigest(object);
      const isEdited = preview && templateOwner && keyOf(templateOwner) === keyOf(object);
      // A CronJob's pods are left to finish.
      if (!(templateChanged || isEdited) || !isUpdated(object) || object.kind === 'CronJob') continue;
      for (const workload of workloadsUsing(after, object)) restarts.add(describe(workload));
    }
  }
  return [...restarts];
}

/** Warns that a change to a CronJob does not reach its running pods. */
export function restartWarnings([expectation]: Expectation[]): Problem[] {
  if (expectation?.templateOwner?.kind !== 'CronJob') return [];
  return [
    {
      code: 'no-restart',
      message: `running pods of ${describe(expectation.templateOwner)} do not restart; its next run has the change`,
    },
  ];
}
