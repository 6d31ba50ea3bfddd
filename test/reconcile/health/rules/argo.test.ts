import { analysis, referring, rollout, testVerdicts, workflow } from '../objects.js';

testVerdicts({
  healthy: [
    ['a healthy Rollout', rollout({ observedGeneration: '2', phase: 'Healthy' })],
    ['a Rollout that has seen its workload', referring('7')],
    ['a Workflow that succeeded', workflow({ phase: 'Succeeded' })],
  ],
  progressing: [
    ['a new Rollout', rollout(undefined), 'not seen'],
    [
      'a Rollout whose status is of the last generation',
      rollout({ observedGeneration: '1', phase: 'Healthy' }),
      'not seen',
    ],
    ['a Rollout that has not seen its workload', referring('6'), 'workload'],
    ['a new Workflow', workflow(undefined), 'not finished'],
  ],
  paused: [
    [
      'a Rollout at a pause step',
      rollout({ observedGeneration: '2', phase: 'Paused', message: 'CanaryPauseStep' }),
      'CanaryPauseStep',
    ],
    ['an inconclusive analysis', analysis({ phase: 'Inconclusive' }), 'inconclusive'],
  ],
  failed: [
    ['a degraded Rollout', rollout({ observedGeneration: '2', phase: 'Degraded', message: 'aborted' }), 'aborted'],
    ['a Workflow that met an error', workflow({ phase: 'Error', message: 'pod deleted' }), 'pod deleted'],
  ],
});
