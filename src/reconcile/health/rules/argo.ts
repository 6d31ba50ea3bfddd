import type { Target } from '../../../cluster/types.js';
import { at, stringAt } from '../../../model/json.js';
import { groupKind, identityOf, type Resource } from '../../../model/resource.js';
import { failed, HEALTHY, type HealthRule, NOT_SEEN, paused, progressing } from '../verdict.js';

const ROLLOUT = 'Rollout.argoproj.io';

export const WORKLOAD_NOT_SEEN = progressing('its controller has not seen the latest change of its workload');

export const seenWorkloadGeneration = (resource: Resource): number =>
  Number(at(resource, 'status', 'workloadObservedGeneration'));

/** What a Rollout takes its pod template from: a Deployment, a ReplicaSet or a PodTemplate. */
export function workloadOf(resource: Resource): Target | undefined {
  const kind = stringAt(resource, 'spec', 'workloadRef', 'kind');
  const name = stringAt(resource, 'spec', 'workloadRef', 'name');
  if (!kind || !name || groupKind(identityOf(resource)) !== ROLLOUT) return undefined;
  const group = kind === 'PodTemplate' ? '' : 'apps';
  const type = { group, version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
  return { type, namespace: resource.metadata.namespace ?? '', name };
}

export const rollout: HealthRule = {
  kinds: [ROLLOUT],
  assess(resource) {
    if (at(resource, 'status', 'observedGeneration') === undefined) return NOT_SEEN;
    if (at(resource, 'spec', 'workloadRef')) {
      const workload = resource.metadata.annotations?.['rollout.argoproj.io/workload-generation'];
      if (Number(workload) !== seenWorkloadGeneration(resource)) return WORKLOAD_NOT_SEEN;
    }
    const phase = stringAt(resource, 'status', 'phase');
    const message = stringAt(resource, 'status', 'message');
    if (phase === 'Healthy') return HEALTHY;
    if (phase === 'Degraded') return failed(message || 'it is degraded');
    if (phase === 'Paused') return paused(message || 'it is paused');
    return progressing(message || 'it is rolling out');
  },
};

/** These report their result only in `status.phase`. */
export const argoRun: HealthRule = {
  kinds: ['Workflow.argoproj.io', 'AnalysisRun.argoproj.io', 'Experiment.argoproj.io'],
  assess(resource) {
    const phase = stringAt(resource, 'status', 'phase');
    const message = stringAt(resource, 'status', 'message');
    if (phase === 'Succeeded' || phase === 'Successful') return HEALTHY;
    if (phase === 'Failed' || phase === 'Error') return failed(message || 'it failed');
    if (phase === 'Inconclusive') return paused(message || 'it is inconclusive');
    return progressing(message || 'it has not finished');
  },
};
