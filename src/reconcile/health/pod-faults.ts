import { at, type Json, listAt, numberAt, objectAt, stringAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { condition, explain } from './verdict.js';

/** What every container waits in while it starts. */
const STARTING = ['ContainerCreating', 'PodInitializing'];

/** Leaves out the termination message, which is the program's own output and may hold a secret. */
function exitOf(terminated: Json | undefined): string | undefined {
  const code = numberAt(terminated, 'exitCode');
  const reason = stringAt(terminated, 'reason');
  return code === undefined ? undefined : `exit code ${code}${reason && reason !== 'Error' ? `, ${reason}` : ''}`;
}

function containerFault(container: Json): string | undefined {
  if (at(container, 'ready') === true) return undefined;
  const name = `container ${stringAt(container, 'name')}`;
  const waiting = objectAt(container, 'state', 'waiting');
  const terminated = objectAt(container, 'state', 'terminated');
  const lastExit = exitOf(at(container, 'lastState', 'terminated'));
  // Its message only counts the back-off up.
  if (waiting?.reason === 'CrashLoopBackOff') return `${name}: CrashLoopBackOff${lastExit ? ` (${lastExit})` : ''}`;
  if (waiting?.reason && !STARTING.includes(String(waiting.reason))) return `${name}: ${explain(waiting, '')}`;
  if (terminated) return terminated.exitCode === 0 ? undefined : `${name} failed (${exitOf(terminated)})`;
  return lastExit && `${name} was restarted (${lastExit}) and is not ready`;
}

/** `Ready` turned false after the last container had started: a probe fails now, or the node is lost. */
function lostReadiness(pod: Resource): boolean {
  const since = stringAt(condition(pod, 'Ready', 'False'), 'lastTransitionTime');
  const starts = listAt(pod, 'status', 'containerStatuses').map((each) =>
    stringAt(each, 'state', 'running', 'startedAt'),
  );
  return !!since && starts.length > 0 && starts.every((start) => start && start < since);
}

/** Why a pod is stuck or has failed. Undefined for one that is ready, has succeeded or is just starting. */
export function podFault(pod: Resource): string | undefined {
  const status = objectAt(pod, 'status');
  if (status?.phase === 'Succeeded' || condition(pod, 'Ready', 'True')) return undefined;
  // Evicted, DeadlineExceeded and the like say more than the exit code that they cause.
  if (status?.phase === 'Failed' && status.reason) return explain(status, '');
  const unscheduled = condition(pod, 'PodScheduled', 'False');
  if (unscheduled) return explain(unscheduled, 'it is not scheduled');
  const containers = [...listAt(status, 'initContainerStatuses'), ...listAt(status, 'containerStatuses')];
  const fault = containers.map(containerFault).find(Boolean);
  if (fault) return fault;
  if (status?.phase === 'Failed') return 'it failed';
  return lostReadiness(pod) ? 'it was ready, and no longer is' : undefined;
}
