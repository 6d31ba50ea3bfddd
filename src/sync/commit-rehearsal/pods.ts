import { hasCause } from '../../cluster/causes.js';
import type { Previewer } from '../../cluster/types.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityFrom } from '../../model/resource.js';
import { podOf, podsRefused, templateOf, tryPod } from '../../reconcile/index.js';
import type { Located } from './types.js';

/** A plan cannot try a Pod under rules that the same plan makes, such as a new namespace's. After the step they stand. */
export async function refusalOfPods(
  { desired, key, namespace }: Located,
  server: Previewer,
): Promise<Problem | undefined> {
  if (!templateOf(desired.resource)) return undefined;
  const trial = await tryPod(server, podOf(desired.resource, namespace));
  // The plan has counted the replicas against the quota.
  if (trial.verdict !== 'refused' || hasCause(trial.error, 'quota-exceeded')) return undefined;
  const message = `${describe(identityFrom(key))}: ${podsRefused(trial.error)}`;
  return { code: 'pods-refused', message, source: placeOf(desired) };
}
