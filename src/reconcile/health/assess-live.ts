import { CRDS } from '../../cluster/built-in.js';
import { type ApiType, hasStatus, type Reader, type Target } from '../../cluster/types.js';
import { listAt, stringAt } from '../../model/json.js';
import type { HealthCheck } from '../../model/policy.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { assess, isJudgedByConditions } from './assess.js';
import type { HealthCache } from './cache.js';
import { checkFor, expressionAssessor } from './expressions.js';
import { seenWorkloadGeneration, WORKLOAD_NOT_SEEN, workloadOf } from './rules/argo.js';
import { OTHER_GOALS } from './rules/conditions.js';
import { condition, progressing, type Verdict } from './verdict.js';

/** The health conditions that the kind's CRD lists among its printer columns. */
async function printedConditions(reader: Reader, type: ApiType): Promise<string[]> {
  try {
    const crd = await reader.get({ type: CRDS, namespace: '', name: `${type.plural}.${type.group}` });
    const version = listAt(crd, 'spec', 'versions').find((entry) => stringAt(entry, 'name') === type.version);
    const printed = listAt(version, 'additionalPrinterColumns').map(
      (column) => /status\.conditions\[.*['"](\w+)['"]/.exec(stringAt(column, 'jsonPath') ?? '')?.[1],
    );
    return printed.includes('Ready') ? ['Ready'] : OTHER_GOALS.filter((goal) => printed.includes(goal));
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

/**
 * A custom resource with no health condition is either plain data or not yet reconciled. If its CRD has a printer
 * column for such a condition, its controller is expected to set it, so it is progressing.
 */
function missingStatusCheck(reader: Reader): (type: ApiType, resource: Resource) => Promise<Verdict | undefined> {
  const printedByKind = new Map<string, Promise<string[]>>();
  return async (type, resource) => {
    if (!isJudgedByConditions(resource) || condition(resource, 'Ready')) return undefined;
    const answer = printedByKind.get(groupKind(type)) ?? printedConditions(reader, type);
    printedByKind.set(groupKind(type), answer);
    answer.catch(() => printedByKind.delete(groupKind(type)));
    const goals = await answer;
    if (goals.length === 0 || goals.some((goal) => condition(resource, goal))) return undefined;
    return progressing(`its controller has not reported whether it is ${goals[0]}`);
  };
}

/** Right after its `workloadRef` target changes, a Rollout's status still describes the previous rollout. */
async function lagsBehindWorkload(reader: Reader, resource: Resource): Promise<Verdict | undefined> {
  const target = workloadOf(resource);
  try {
    const generation = (target && (await reader.get(target))?.metadata.generation) ?? 0;
    return seenWorkloadGeneration(resource) < generation ? WORKLOAD_NOT_SEEN : undefined;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

/**
 * The user's check for the kind, if there is one. Otherwise `assess`, plus what must read other objects: a Rollout's
 * workload and a custom resource's CRD.
 */
export function liveAssessor(
  reader: Reader,
  cache: HealthCache,
  checks: HealthCheck[] | undefined,
  assessAlone = assess,
): (target: Target, resource: Resource) => Promise<Verdict> {
  const missingStatus = missingStatusCheck(reader);
  const byExpressions = expressionAssessor();
  return async (target, resource) => {
    // A hook's Job or Pod must run to its end, whatever a check says of its kind.
    const isRun = assessAlone !== assess && ['Job.batch', 'Pod'].includes(groupKind(target.type));
    const check = isRun ? undefined : checkFor(target.type, checks);
    const verdict = check ? await byExpressions(check, resource) : assessAlone(resource);
    cache.recordJob(reader, target, resource, verdict);
    if (check) return verdict;
    // Checked before the verdict, since the previous rollout's failure must not end the wait for its fix.
    const behind = await lagsBehindWorkload(reader, resource);
    if (behind || verdict.health !== 'healthy') return behind ?? verdict;
    return (await missingStatus(target.type, resource)) ?? verdict;
  };
}
