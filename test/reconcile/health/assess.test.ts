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
const deploymentConfig = kind('apps.openshift.io/v1', 'DeploymentConfig');
const route = kind('route.openshift.io/v1', 'Route');
const httpRoute = kind('gateway.networking.k8s.io/v1', 'HTTPRoute');
const gateway = kind('gateway.networking.k8s.io/v1', 'Gateway');
const snapshot = kind('snapshot.storage.k8s.io/v1', 'VolumeSnapshot');
const helmRepository = kind('source.toolkit.fluxcd.io/v1', 'HelmRepository');
const widget = kind('example.com/v1', 'Widget');

const says = (type, status, more = {}) => ({ conditions: [{ type, status, ...more }] });
const all = (states) => ({ conditions: Object.entries(states).map(([type, status]) => ({ type, status })) });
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
    ['a complete Job that its TTL is deleting', job(says('Complete', 'True'), {}, going)],
    ['a custom resource in a phase that tells nothing', widget({ phase: 'Running' })],
    ['a ready custom resource, whatever its phase', widget({ phase: 'Pending', ...says('Ready', 'True') })],
    [
      'a DeploymentConfig that is rolled out',
      deploymentConfig({ ...up, ...says('Progressing', 'True', { reason: 'NewReplicationControllerAvailable' }) }),
    ],
    [
      'a DeploymentConfig scaled to zero',
      deploymentConfig({ observedGeneration: 2, ...says('Available', 'False') }, { replicas: 0 }),
    ],
    ['an admitted Route', route({ ingress: [says('Admitted', 'True')] })],
    [
      'an accepted HTTPRoute that a former parent still reports on',
      httpRoute({ parents: [says('Accepted', 'False', { observedGeneration: 1 }), says('Accepted', 'True')] }),
    ],
    ['a snapshot that is ready', snapshot({ readyToUse: true })],
    ['an OCI HelmRepository, which Flux never reports on', helmRepository({ observedGeneration: -1 }, { type: 'oci' })],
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
    ['a running Job being deleted', job({ active: 1 }, {}, going), 'being deleted'],
    ['a ready custom resource whose change was refused', widget(all({ Ready: 'True', Synced: 'False' })), 'Synced'],
    ['a custom resource that says NotReady', widget(says('NotReady', 'True')), 'NotReady'],
    ['a RabbitmqCluster with replicas down', widget(says('AllReplicasReady', 'False')), 'AllReplicasReady'],
    ['a custom resource in a phase of work', widget({ state: 'initializing' }), 'its state is initializing'],
    ['a custom resource whose health is red', widget({ phase: 'Ready', health: 'red' }), 'its health is red'],
    [
      'a DeploymentConfig whose old pods still serve',
      deploymentConfig({ ...up, ...all({ Available: 'True', Progressing: 'Unknown' }) }),
      'rolling out',
    ],
    ['a Route that no router has seen', route({}), 'no router'],
    ['a rejected Route', route({ ingress: [says('Admitted', 'False', { reason: 'HostAlreadyClaimed' })] }), 'Claimed'],
    ['a new HTTPRoute', httpRoute(undefined), 'not seen'],
    [
      'an HTTPRoute that was accepted a generation ago',
      httpRoute({ parents: [says('Accepted', 'True', { observedGeneration: 1 })] }),
      'not seen',
    ],
    [
      'an HTTPRoute with no backend',
      httpRoute({ parents: [all({ Accepted: 'True', ResolvedRefs: 'False' })] }),
      'ResolvedRefs',
    ],
    [
      'a Gateway with a broken listener',
      gateway({ ...says('Programmed', 'True'), listeners: [{ name: 'https', ...says('ResolvedRefs', 'False') }] }),
      'listener https',
    ],
    ['a new snapshot', snapshot(undefined), 'not ready'],
    ['a snapshot that met an error', snapshot({ readyToUse: false, error: { message: 'no class' } }), 'no class'],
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
    ['a failed Job that its TTL is deleting', job(says('Failed', 'True'), {}, going), 'failed'],
    ['a custom resource whose phase is Failed', widget({ phase: 'Failed' }), 'its phase is Failed'],
    ['a custom resource with an invalid spec', widget(says('InvalidSpec', 'True')), 'InvalidSpec'],
    [
      'a DeploymentConfig that fell back to its old pods',
      deploymentConfig({ ...up, ...all({ Available: 'True', Progressing: 'False' }) }),
      'rollout failed',
    ],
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
