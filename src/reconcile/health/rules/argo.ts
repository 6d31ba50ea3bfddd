import { at, stringAt } from '../../../model/json.js';
import { failed, HEALTHY, type HealthRule, NOT_SEEN, paused, progressing } from '../verdict.js';

export const rollout: HealthRule = {
  kinds: ['Rollout.argoproj.io'],
  assess(resource) {
    if (at(resource, 'status', 'observedGeneration') === undefined) return NOT_SEEN;
    if (at(resource, 'spec', 'workloadRef')) {
      const workload = resource.metadata.annotations?.['rollout.argoproj.io/workload-generation'];
      if (!workload || workload !== String(at(resource, 'status', 'workloadObservedGeneration'))) {
        return progressing('its controller has not seen the latest change of its workload');
      }
    }
    const phase = stringAt(resource, 'status', 'phase');
    const message = stringAt(resource, 'status', 'message');
    if (phase === 'Healthy') return HEALTHY;
    if (phase === 'Degraded') return failed(message || 'it is degraded');
    if (phase === 'Paused') return paused(message || 'it is paused');
    return progressing(message || 'it is rolling out');
  },
};

/** These tell their end in `status.phase` alone. */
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
