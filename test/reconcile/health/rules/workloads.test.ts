import {
  all,
  daemonSet,
  deployment,
  deploymentConfig,
  going,
  nodes,
  replicaSet,
  says,
  statefulSet,
  testVerdicts,
  up,
} from '../objects.js';

/** Past its deadline, with a template that was written so many seconds after that, and so many seconds ago. */
function rewritten(after, ago) {
  const time = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
  const exceeded = says('Progressing', 'False', {
    reason: 'ProgressDeadlineExceeded',
    lastUpdateTime: time(ago + after),
  });
  const managedFields = [{ time: time(ago), fieldsV1: { 'f:spec': { 'f:template': {} } } }];
  return deployment({ ...up, replicas: 2, ...exceeded }, {}, { managedFields });
}

testVerdicts({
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
    [
      'a DeploymentConfig that is rolled out',
      deploymentConfig({ ...up, ...says('Progressing', 'True', { reason: 'NewReplicationControllerAvailable' }) }),
    ],
    [
      'a DeploymentConfig scaled to zero',
      deploymentConfig({ observedGeneration: 2, ...says('Available', 'False') }, { replicas: 0 }),
    ],
  ],
  progressing: [
    ['an object being deleted', deployment(up, {}, going), 'being deleted'],
    ['a new Deployment', deployment({}), '0 of 1 replicas are updated'],
    ['a Deployment whose status is of the last generation', deployment({ ...up, observedGeneration: 1 }), 'not seen'],
    ['a Deployment that was just rolled back after its deadline', rewritten(5, 1), '1 old replica'],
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
    [
      'a DeploymentConfig whose old pods still serve',
      deploymentConfig({ ...up, ...all({ Available: 'True', Progressing: 'Unknown' }) }),
      'rolling out',
    ],
    ['a ReplicaSet short of pods', replicaSet({ ...up, availableReplicas: 0 }), '0 of 1'],
  ],
  paused: [
    [
      'a paused Deployment with a change to roll out',
      deployment({ ...up, updatedReplicas: 0 }, { paused: true }),
      'paused',
    ],
  ],
  failed: [
    ['a Deployment that passed its deadline after the last change', rewritten(-5, 10), 'Deadline'],
    ['a Deployment that a rollback has not moved for minutes', rewritten(5, 600), 'Deadline'],
    [
      'a Deployment past its deadline',
      deployment(says('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' })),
      'Deadline',
    ],
    [
      'a DeploymentConfig that fell back to its old pods',
      deploymentConfig({ ...up, ...all({ Available: 'True', Progressing: 'False' }) }),
      'rollout failed',
    ],
  ],
});
