import { isObject, type JsonObject } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import { condition, explain, failed, HEALTHY, lags, NOT_SEEN, progressing, type Verdict } from '../verdict.js';

/** Read only when there is no `Ready`: Gateway API, Prometheus operator, Crossplane, Tekton and their like. */
const OTHER_GOALS = ['Available', 'Accepted', 'Programmed', 'Reconciled', 'Synced', 'Healthy', 'Succeeded', 'Complete'];

const tell = (entry: JsonObject): string => `${entry.type} is ${entry.status} (${explain(entry, 'no reason given')})`;

/** For every kind that has no rule of its own. */
export function byConditions(resource: Resource): Verdict {
  const ready = condition(resource, 'Ready');
  const goals = ready ? [ready] : OTHER_GOALS.map((type) => condition(resource, type)).filter(isObject);
  if (goals.some((goal) => lags(resource, goal))) return NOT_SEEN;

  const alarms = [condition(resource, 'Stalled', 'True')];
  if (!ready) {
    alarms.push(
      condition(resource, 'Failed', 'True'),
      condition(resource, 'Degraded', 'True'),
      condition(resource, 'Succeeded', 'False'),
    );
  }
  const alarm = alarms.find(Boolean);
  if (alarm) return lags(resource, alarm) ? NOT_SEEN : failed(tell(alarm));

  const pending = condition(resource, 'Reconciling', 'True') ?? goals.find((goal) => goal.status !== 'True');
  return pending ? progressing(tell(pending)) : HEALTHY;
}
