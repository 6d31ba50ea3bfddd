import { describe, expect, it } from 'vitest';
import { assess, assessHook, hasHealth } from '../../../src/reconcile/health/assess.js';

const kind =
  (apiVersion, kind) =>
  (status, spec = {}, metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { name: 'x', generation: 2, ...metadata },
    spec,
    status,
  });
const deployment = kind('apps/v1', 'Deployment');
const statefulSet = kind('apps/v1', 'StatefulSet');
const daemonSet = kind('apps/v1', 'DaemonSet');
const replicaSet = kind('apps/v1', 'ReplicaSet');
const job = kind('batch/v1', 'Job');
const pod = kind('v1', 'Pod');
const service = kind('v1', 'Service');
const claim = kind('v1', 'PersistentVolumeClaim');
const crd = kind('apiextensions.k8s.io/v1', 'CustomResourceDefinition');
const apiService = kind('apiregistration.k8s.io/v1', 'APIService');
const rollout = kind('argoproj.io/v1alpha1', 'Rollout');
const workflow = kind('argoproj.io/v1alpha1', 'Workflow');
const widget = kind('example.com/v1', 'Widget');

const says = (type, status, more = {}) => ({ conditions: [{ type, status, ...more }] });
const up = { observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
const nodes = { observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const waiting = (reason) => ({ containerStatuses: [{ name: 'app', state: { waiting: { reason } } }] });
const referring = (seen) =>
  rollout(
    { observedGeneration: '2', phase: 'Healthy', workloadObservedGeneration: seen },
    { workloadRef: { name: 'web' } },
    { annotations: { 'rollout.argoproj.io/workload-generation': '7' } },
  );
const going = { deletionTimestamp: '2030-01-01T00:00:00Z' };

const VERDICTS = {
  healthy: [
    ['a Deployment that is rolled out', deployment(up)],
    ['a Deployment scaled to zero', deployment({ observedGeneration: 2 }, { replicas: 0 })],
    ['a paused Deployment with nothing left to roll out', deployment(up, { paused: true })],
    ['a StatefulSet that is rolled out', statefulSet(up)],
    [
      'a StatefulSet updated down to its partition',
      statefulSet(
        { ...up, replicas: 3, readyReplicas: 3 },
        { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } },
      ),
    ],
    [
      'a StatefulSet that updates on delete',
      statefulSet({ ...up, updatedReplicas: 0 }, { updateStrategy: { type: 'OnDelete' } }),
    ],
    ['a DaemonSet on every node', daemonSet(nodes)],
    ['a DaemonSet that no node matches', daemonSet({ observedGeneration: 2, desiredNumberScheduled: 0 })],
    ['a full ReplicaSet', replicaSet(up)],
    ['a complete Job', job(says('Complete', 'True'))],
    ['a ready Pod', pod(says('Ready', 'True'))],
    ['a ClusterIP Service', service({}, { type: 'ClusterIP' })],
    [
      'a load balancer with an address',
      service({ loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } }, { type: 'LoadBalancer' }),
    ],
    ['a bound claim', claim({ phase: 'Bound' })],
    ['an established CRD', crd(says('Established', 'True'))],
    ['an available APIService', apiService(says('Available', 'True'))],
    ['a healthy Rollout', rollout({ observedGeneration: '2', phase: 'Healthy' })],
    ['a Rollout that has seen its workload', referring('7')],
    ['a Workflow that succeeded', workflow({ phase: 'Succeeded' })],
    ['a custom resource with no status', widget(undefined)],
    ['a ready custom resource', widget(says('Ready', 'True'))],
    ['a custom resource whose conditions are malformed', widget({ conditions: [null, 'Ready'] })],
  ],
  progressing: [
    ['an object being deleted', deployment(up, {}, going), 'being deleted'],
    ['a new Deployment', deployment({}), '0 of 1 replicas are updated'],
    ['a Deployment whose status is of the last generation', deployment({ ...up, observedGeneration: 1 }), 'not seen'],
    ['a Deployment with old pods left', deployment({ ...up, replicas: 2 }), '1 old replica'],
    [
      'a Deployment with unavailable pods',
      deployment({ ...up, availableReplicas: 0 }),
      '0 of 1 replicas are available',
    ],
    [
      'a Deployment over quota',
      deployment(says('ReplicaFailure', 'True', { message: 'exceeded quota' })),
      'exceeded quota',
    ],
    ['a StatefulSet with old pods', statefulSet({ ...up, updatedReplicas: 0 }), 'updated'],
    [
      'a StatefulSet within minReadySeconds',
      statefulSet({ ...up, availableReplicas: 0 }, { minReadySeconds: 5 }),
      'available',
    ],
    ['a new DaemonSet', daemonSet({ desiredNumberScheduled: 0 }), 'not seen'],
    ['a DaemonSet half updated', daemonSet({ ...nodes, updatedNumberScheduled: 1 }), '1 of 2'],
    ['a Job that only started', job({ active: 1, startTime: '2030-01-01T00:00:00Z' }), '1 active'],
    ['a Pod pulling its image', pod(waiting('ImagePullBackOff')), 'container app: ImagePullBackOff'],
    ['a Pod with no node', pod(says('PodScheduled', 'False', { reason: 'Unschedulable' })), 'Unschedulable'],
    ['a load balancer with no address', service({}, { type: 'LoadBalancer' }), 'no address'],
    ['a pending claim', claim({ phase: 'Pending' }), 'not bound'],
    ['a new CRD', crd({}), 'not established'],
    [
      'an APIService with no backend',
      apiService(says('Available', 'False', { reason: 'ServiceNotFound' })),
      'ServiceNotFound',
    ],
    ['a new Rollout', rollout(undefined), 'not seen'],
    [
      'a Rollout whose status is of the last generation',
      rollout({ observedGeneration: '1', phase: 'Healthy' }),
      'not seen',
    ],
    ['a Rollout that has not seen its workload', referring('6'), 'workload'],
    ['a new Workflow', workflow(undefined), 'not finished'],
    ['a custom resource that is not ready', widget(says('Ready', 'False', { message: 'no issuer' })), 'no issuer'],
    [
      'a custom resource that was ready a generation ago',
      widget(says('Ready', 'True', { observedGeneration: 1 })),
      'not seen',
    ],
    ['a custom resource that is reconciling', widget(says('Reconciling', 'True')), 'Reconciling'],
    ['a custom resource that is not programmed', widget(says('Programmed', 'Unknown')), 'Programmed is Unknown'],
  ],
  paused: [
    [
      'a paused Deployment with a change to roll out',
      deployment({ ...up, updatedReplicas: 0 }, { paused: true }),
      'paused',
    ],
    ['a suspended Job', job({}, { suspend: true }), 'suspended'],
    [
      'a Rollout at a pause step',
      rollout({ observedGeneration: '2', phase: 'Paused', message: 'CanaryPauseStep' }),
      'CanaryPauseStep',
    ],
  ],
  failed: [
    [
      'a Deployment past its deadline',
      deployment(says('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' })),
      'Deadline',
    ],
    ['a Job out of retries', job(says('Failed', 'True', { reason: 'BackoffLimitExceeded' })), 'BackoffLimitExceeded'],
    ['a failed Pod', pod({ phase: 'Failed', reason: 'Evicted' }), 'Evicted'],
    ['a crashing Pod', pod(waiting('CrashLoopBackOff')), 'CrashLoopBackOff'],
    ['a lost claim', claim({ phase: 'Lost' }), 'lost'],
    ['a CRD whose names are taken', crd(says('NamesAccepted', 'False', { reason: 'KindConflict' })), 'KindConflict'],
    ['a degraded Rollout', rollout({ observedGeneration: '2', phase: 'Degraded', message: 'aborted' }), 'aborted'],
    ['a stalled custom resource', widget(says('Stalled', 'True', { reason: 'BadSpec' })), 'BadSpec'],
    ['a custom run that did not succeed', widget(says('Succeeded', 'False')), 'Succeeded is False'],
  ],
};

describe.each(Object.entries(VERDICTS))('%s', (health, rows) => {
  for (const [name, resource, reason] of rows) {
    it(name, () => expect(assess(resource)).toEqual({ health, reason: reason && expect.stringContaining(reason) }));
  }
});

it('a hook is healthy only once it has run to its end', () => {
  expect(assessHook(pod({ phase: 'Running', ...says('Ready', 'True') })).health).toBe('progressing');
  expect(assessHook(pod({ phase: 'Succeeded' })).health).toBe('healthy');
  expect(assessHook(job(says('Complete', 'True'), {}, going)).health).toBe('healthy');
});

it('built-in kinds with no rule are healthy by existing, and custom kinds never are', () => {
  expect(hasHealth({ group: '', kind: 'ConfigMap' })).toBe(false);
  expect(hasHealth({ group: 'networking.k8s.io', kind: 'NetworkPolicy' })).toBe(false);
  expect(hasHealth({ group: 'gateway.networking.k8s.io', kind: 'Gateway' })).toBe(true);
});
