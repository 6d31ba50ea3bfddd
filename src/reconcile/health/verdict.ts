import { isObject, type JsonObject, listAt, numberAt, stringAt } from '../../model/json.js';
import type { Health } from '../../model/outcome.js';
import type { Resource } from '../../model/resource.js';

export interface Verdict {
  health: Health;
  reason?: string;
  /** Its pods cannot start, or cannot be created. */
  stuck?: true;
}

export interface HealthRule {
  /** As `groupKind` spells them. */
  kinds: string[];
  /** Called only for an object that is not being deleted and whose status does not lag. */
  assess(resource: Resource): Verdict;
}

export const HEALTHY: Verdict = { health: 'healthy' };

export const progressing = (reason: string): Verdict => ({ health: 'progressing', reason });
export const paused = (reason: string): Verdict => ({ health: 'paused', reason });
export const failed = (reason: string): Verdict => ({ health: 'failed', reason });

export const hasEnded = ({ health }: Verdict): boolean => health === 'healthy' || health === 'failed';

export const BEING_DELETED = progressing('it is being deleted');
export const NOT_SEEN = progressing('its controller has not seen the latest change');

/** The condition of a type, and of a status if one is given. */
export function condition(resource: Resource, type: string, status?: 'True' | 'False'): JsonObject | undefined {
  return listAt(resource, 'status', 'conditions')
    .filter(isObject)
    .find((entry) => entry.type === type && (!status || entry.status === status));
}

/** The `reason` and `message` of a condition or a status. */
export function explain(entry: JsonObject | undefined, otherwise: string): string {
  return [stringAt(entry, 'reason'), stringAt(entry, 'message')].filter(Boolean).join(': ') || otherwise;
}

/** A controller's message may end in a full stop, which must not stand before the next reason. */
export function joinReasons(first = '', second = ''): string {
  return first && second ? `${first.replace(/\.$/, '')}; ${second}` : first || second;
}

export function describeCondition(entry: JsonObject): string {
  return `${entry.type} is ${entry.status} (${explain(entry, 'no reason given')})`;
}

/** A status counter. The server leaves out zeros. */
export function count(resource: Resource, field: string): number {
  return numberAt(resource, 'status', field) ?? 0;
}

/** Progressing while a status counter is below its goal. */
export function belowGoal(resource: Resource, field: string, goal: number, what: string): Verdict | undefined {
  const have = count(resource, field);
  return have < goal ? progressing(`${have} of ${goal} ${what}`) : undefined;
}

/** Whether a status or a condition describes an earlier generation. Argo Rollouts writes the number as a string. */
export function lags(resource: Resource, report: JsonObject | undefined): boolean {
  return Number(report?.observedGeneration ?? Number.NaN) < (resource.metadata.generation ?? 0);
}
