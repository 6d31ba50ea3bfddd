import { at, listAt, objectAt, stringAt } from '../../../model/json.js';
import { groupKind } from '../../../model/resource.js';
import { podFault } from '../pod-faults.js';
import { condition, count, explain, failed, HEALTHY, type HealthRule, paused, progressing } from '../verdict.js';

const JOB = 'Job.batch';

export const isJob = (type: { group: string; kind: string }): boolean => groupKind(type) === JOB;

export const job: HealthRule = {
  kinds: [JOB],
  assess(resource) {
    const failure = condition(resource, 'Failed', 'True') ?? condition(resource, 'FailureTarget', 'True');
    if (failure) return failed(explain(failure, 'it failed'));
    if (condition(resource, 'Complete', 'True')) return HEALTHY;
    if (at(resource, 'spec', 'suspend') === true) return paused('it is suspended');
    const pods = ['active', 'succeeded', 'failed'].map((field) => `${count(resource, field)} ${field}`);
    return progressing(`it has not finished (pods: ${pods.join(', ')})`);
  },
};

// ImagePullBackOff is left out, since a later pull often succeeds.
const FATAL_WAITING_REASONS = ['CrashLoopBackOff', 'InvalidImageName', 'ErrImageNeverPull'];

export const pod: HealthRule = {
  kinds: ['Pod'],
  assess(resource) {
    const status = objectAt(resource, 'status');
    if (status?.phase === 'Succeeded') return HEALTHY;
    if (status?.phase === 'Failed') return failed(podFault(resource) ?? 'it failed');
    if (condition(resource, 'Ready', 'True')) return HEALTHY;
    const isFatal = [...listAt(status, 'initContainerStatuses'), ...listAt(status, 'containerStatuses')].some(
      (container) => FATAL_WAITING_REASONS.includes(stringAt(container, 'state', 'waiting', 'reason') ?? ''),
    );
    return (isFatal ? failed : progressing)(podFault(resource) ?? 'it is not ready');
  },
};
