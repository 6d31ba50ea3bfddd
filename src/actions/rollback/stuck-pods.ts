import { hasStatus } from '../../cluster/types.js';
import type { AppSource } from '../../model/app.js';
import type { Problem } from '../../model/problem.js';
import { describe, groupKind } from '../../model/resource.js';
import { stuckPodsOf } from '../../sync/stages/stuck-pods.js';
import type { ActionContext } from '../context.js';
import { locateLive } from '../edit/verify.js';
import type { AppObject } from '../repository/objects.js';

/** Names the pods that keep a StatefulSet from rolling back, and that the sync did not delete. */
export async function checkNoPodIsStuck(
  context: ActionContext,
  source: AppSource,
  objects: AppObject[],
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const object of objects.filter((each) => groupKind(each) === 'StatefulSet.apps')) {
    const { client, target } = await locateLive(context, source, object);
    if (!target) continue;
    const pods = await stuckPodsOf(client, target, context.signal).catch((error: unknown) => {
      // The plan has said that they cannot be read.
      if (!hasStatus(error, 403)) throw error;
      return [];
    });
    if (pods.length === 0) continue;
    const names = pods.map(({ metadata }) => metadata.name).join(' ');
    const message =
      `${describe(object)} on ${source.cluster} does not replace a pod that is not ready, and so still has its old ` +
      `template there. Run "kubectl delete pod -n ${target.namespace} ${names}"`;
    problems.push({ code: 'stuck-pod', message });
  }
  return problems;
}
