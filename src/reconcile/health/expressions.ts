import { compileCel } from '../../model/cel.js';
import { numberAt } from '../../model/json.js';
import { remember } from '../../model/memo.js';
import type { HealthCheck } from '../../model/policy.js';
import { messageOf } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { BEING_DELETED, failed, HEALTHY, NOT_SEEN, progressing, type Verdict } from './verdict.js';

/** In Flux's order: the first that is true decides. */
const EXPRESSIONS = [
  ['inProgress', progressing('its health check says that it is in progress')],
  ['failed', failed('its health check says that it has failed')],
  ['current', HEALTHY],
] as const;

/** The check for this kind, or else the one for its whole group. */
export function checkFor(type: { group: string; kind: string }, checks: HealthCheck[] = []): HealthCheck | undefined {
  const ofGroup = checks.filter(({ apiVersion }) => (apiVersion.split('/').at(-2) ?? '') === type.group);
  return ofGroup.find(({ kind }) => kind === type.kind) ?? ofGroup.find(({ kind }) => !kind);
}

/** Judges objects by users' CEL expressions, as Flux's `healthCheckExprs` does. Each is compiled once. */
export function expressionAssessor(): (check: HealthCheck, resource: Resource) => Promise<Verdict> {
  const compiled = new Map<string, ReturnType<typeof compileCel>>();
  return async (check, resource) => {
    const { deletionTimestamp, generation } = resource.metadata;
    if (deletionTimestamp) return BEING_DELETED;
    const observed = numberAt(resource, 'status', 'observedGeneration');
    if (observed !== undefined && generation !== undefined && observed !== generation) return NOT_SEEN;
    for (const [name, verdict] of EXPRESSIONS) {
      const expression = check[name];
      if (!expression) continue;
      try {
        if ((await remember(compiled, expression, () => compileCel(expression)))(resource)) return verdict;
      } catch (error) {
        // Most often a status field that the controller has yet to write.
        return progressing(`its health check cannot be evaluated: ${messageOf(error)}, in ${expression}`);
      }
    }
    return progressing(`its health check is not met: ${check.current}`);
  };
}
