import { hasStatus, type Reader, type Target } from '../../cluster/types.js';
import type { Resource } from '../../model/resource.js';
import { assess } from './assess.js';
import { noteEnding } from './endings.js';
import { firstReports } from './first-report.js';
import { seenWorkloadGeneration, WORKLOAD_NOT_SEEN, workloadOf } from './rules/argo.js';
import type { Verdict } from './verdict.js';

/** Right after a change to its workload, all that a Rollout says of itself is still of the last one. */
async function behindItsWorkload(reader: Reader, resource: Resource): Promise<Verdict | undefined> {
  const target = workloadOf(resource);
  try {
    const generation = (target && (await reader.get(target))?.metadata.generation) ?? 0;
    return seenWorkloadGeneration(resource) < generation ? WORKLOAD_NOT_SEEN : undefined;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

/** An object's verdict, with what only other objects can tell of it. */
export function createJudge(reader: Reader, alone = assess): (target: Target, resource: Resource) => Promise<Verdict> {
  const awaitedReport = firstReports(reader);
  return async (target, resource) => {
    const verdict = alone(resource);
    noteEnding(reader, target, resource, verdict);
    // The failure of the last rollout must not end the wait for the one that mends it.
    const behind = await behindItsWorkload(reader, resource);
    if (behind || verdict.health !== 'healthy') return behind ?? verdict;
    return (await awaitedReport(target.type, resource)) ?? verdict;
  };
}
