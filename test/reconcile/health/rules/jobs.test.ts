import { going, job, pod, says, testVerdicts, waiting } from '../objects.js';

testVerdicts({
  healthy: [
    ['a complete Job', job(says('Complete', 'True'))],
    ['a ready Pod', pod(says('Ready', 'True'))],
    ['a complete Job that its TTL is deleting', job(says('Complete', 'True'), {}, going)],
  ],
  progressing: [
    ['a Job that only started', job({ active: 1, startTime: '2030-01-01T00:00:00Z' }), '1 active'],
    ['a Pod pulling its image', pod(waiting('ImagePullBackOff')), 'container app: ImagePullBackOff'],
    ['a Pod with no node', pod(says('PodScheduled', 'False', { reason: 'Unschedulable' })), 'Unschedulable'],
    ['a running Job being deleted', job({ active: 1 }, {}, going), 'being deleted'],
  ],
  paused: [['a suspended Job', job({}, { suspend: true }), 'suspended']],
  failed: [
    ['a Job out of retries', job(says('Failed', 'True', { reason: 'BackoffLimitExceeded' })), 'BackoffLimitExceeded'],
    ['a failed Pod', pod({ phase: 'Failed', reason: 'Evicted' }), 'Evicted'],
    ['a crashing Pod', pod(waiting('CrashLoopBackOff')), 'CrashLoopBackOff'],
    ['a failed Job that its TTL is deleting', job(says('Failed', 'True'), {}, going), 'failed'],
    ['a Job whose last pods are still stopping', job(says('FailureTarget', 'True')), 'failed'],
  ],
});
