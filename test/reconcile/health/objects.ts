import { describe, expect, it } from 'vitest';
import { assess } from '../../../src/reconcile/health/assess.js';

export const kind =
  (apiVersion, kind) =>
  (status, spec = {}, metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { name: 'x', generation: 2, ...metadata },
    spec,
    status,
  });
export const deployment = kind('apps/v1', 'Deployment');
export const statefulSet = kind('apps/v1', 'StatefulSet');
export const daemonSet = kind('apps/v1', 'DaemonSet');
export const replicaSet = kind('apps/v1', 'ReplicaSet');
export const job = kind('batch/v1', 'Job');
export const pod = kind('v1', 'Pod');
export const service = kind('v1', 'Service');
export const claim = kind('v1', 'PersistentVolumeClaim');
export const volume = kind('v1', 'PersistentVolume');
export const analysis = kind('argoproj.io/v1alpha1', 'AnalysisRun');
export const crd = kind('apiextensions.k8s.io/v1', 'CustomResourceDefinition');
export const apiService = kind('apiregistration.k8s.io/v1', 'APIService');
export const rollout = kind('argoproj.io/v1alpha1', 'Rollout');
export const workflow = kind('argoproj.io/v1alpha1', 'Workflow');
export const deploymentConfig = kind('apps.openshift.io/v1', 'DeploymentConfig');
export const route = kind('route.openshift.io/v1', 'Route');
export const httpRoute = kind('gateway.networking.k8s.io/v1', 'HTTPRoute');
export const gateway = kind('gateway.networking.k8s.io/v1', 'Gateway');
export const snapshot = kind('snapshot.storage.k8s.io/v1', 'VolumeSnapshot');
export const helmRepository = kind('source.toolkit.fluxcd.io/v1', 'HelmRepository');
export const widget = kind('example.com/v1', 'Widget');

export const says = (type, status, more = {}) => ({ conditions: [{ type, status, ...more }] });
export const all = (states) => ({ conditions: Object.entries(states).map(([type, status]) => ({ type, status })) });
export const up = { observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
export const nodes = {
  observedGeneration: 2,
  desiredNumberScheduled: 2,
  updatedNumberScheduled: 2,
  numberAvailable: 2,
};
export const waiting = (reason) => ({ containerStatuses: [{ name: 'app', state: { waiting: { reason } } }] });
export const referring = (seen) =>
  rollout(
    { observedGeneration: '2', phase: 'Healthy', workloadObservedGeneration: seen },
    { workloadRef: { name: 'web' } },
    { annotations: { 'rollout.argoproj.io/workload-generation': '7' } },
  );
export const going = { deletionTimestamp: '2030-01-01T00:00:00Z' };

/** One test for each row of `{ health: [[name, resource, part of the reason]] }`. */
export function testVerdicts(verdicts) {
  describe.each(Object.entries(verdicts))('%s', (health, rows) => {
    for (const [name, resource, reason] of rows) {
      it(name, () => expect(assess(resource)).toEqual({ health, reason: reason && expect.stringContaining(reason) }));
    }
  });
}
