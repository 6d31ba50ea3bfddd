import { isObject, stringAt } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import {
  condition,
  describeCondition,
  failed,
  HEALTHY,
  lags,
  NOT_SEEN,
  progressing,
  type Verdict,
} from '../verdict.js';

/** Read only when there is no `Ready`: Gateway API, Prometheus operator, Crossplane, Tekton and their like. */
export const OTHER_GOALS = [
  'Available',
  'Accepted',
  'Programmed',
  'Reconciled',
  'Synced',
  'Healthy',
  'Succeeded',
  'Complete',
  'AllReplicasReady',
  'ReconcileSuccess',
];

const FAILURE_CONDITIONS = ['Failed', 'Degraded', 'Invalid', 'InvalidSpec'];

const FAILED_WORD = /^(failed|failure|error|degraded|invalid)$/i;
const PENDING_WORD =
  /^(pending|(in)?progress(ing)?|creating|provisioning|initializing|installing|deploying|reconciling|updating|upgrading|applyingchanges|red)$/i;

/** For operators that set no conditions. Only unambiguous values count. */
function byPhase(resource: Resource): Verdict {
  for (const field of ['phase', 'state', 'status', 'health']) {
    const word = stringAt(resource, 'status', field) ?? '';
    const message = stringAt(resource, 'status', 'message');
    const reason = `its ${field} is ${word}${message ? ` (${message})` : ''}`;
    if (FAILED_WORD.test(word)) return failed(reason);
    if (PENDING_WORD.test(word)) return progressing(reason);
  }
  return HEALTHY;
}

/** For every kind that has no rule of its own. */
export function byConditions(resource: Resource): Verdict {
  const ready = condition(resource, 'Ready');
  // Crossplane stays Ready while the provider refuses a change.
  const goals = (
    ready ? [ready, condition(resource, 'Synced', 'False')] : OTHER_GOALS.map((type) => condition(resource, type))
  ).filter(isObject);
  if (goals.some((goal) => lags(resource, goal))) return NOT_SEEN;

  const failures = [condition(resource, 'Stalled', 'True')];
  if (!ready)
    failures.push(
      ...FAILURE_CONDITIONS.map((type) => condition(resource, type, 'True')),
      condition(resource, 'Succeeded', 'False'),
    );
  const failure = failures.find(Boolean);
  if (failure) return lags(resource, failure) ? NOT_SEEN : failed(describeCondition(failure));

  const pending =
    condition(resource, 'Reconciling', 'True') ??
    goals.find((goal) => goal.status !== 'True') ??
    (ready ? undefined : condition(resource, 'NotReady', 'True'));
  if (pending) return progressing(describeCondition(pending));
  return goals.length > 0 ? HEALTHY : byPhase(resource);
}
