import { numberAt } from '../../model/json.js';
import { groupKind, identityOf, type Resource } from '../../model/resource.js';
import { type Diagnosis, withDiagnosis } from './diagnose.js';
import { condition, count, failed, type Verdict } from './verdict.js';

/** The reasons with which `Progressing` says that the last rollout was completed. It keeps them when pods fail later. */
const ROLLED_OUT = ['NewReplicaSetAvailable', 'NewReplicationControllerAvailable'];

/**
 * Whether a workload that had rolled out now has no ready pod. StatefulSets, DaemonSets and ReplicaSets keep no note of
 * a completed rollout, so for them `wasHealthy` must tell.
 */
export function hasLostAllPods(workload: Resource, wasHealthy: boolean): boolean {
  const noneReady = (numberAt(workload, 'spec', 'replicas') ?? 1) > 0 && count(workload, 'readyReplicas') === 0;
  switch (groupKind(identityOf(workload))) {
    case 'Deployment.apps':
    case 'DeploymentConfig.apps.openshift.io':
    case 'Rollout.argoproj.io': {
      const rolledOut = ROLLED_OUT.includes(String(condition(workload, 'Progressing')?.reason));
      return noneReady && rolledOut && count(workload, 'replicas') === count(workload, 'updatedReplicas');
    }
    case 'StatefulSet.apps':
    case 'ReplicaSet.apps':
    case 'ReplicationController':
      return wasHealthy && noneReady;
    case 'DaemonSet.apps':
      return wasHealthy && count(workload, 'desiredNumberScheduled') > 0 && count(workload, 'numberReady') === 0;
    default:
      return false;
  }
}

/** For a workload that has lost all pods. New ones that start normally, as after a scale from zero, are no outage. */
export function outageVerdict(verdict: Verdict, diagnosis: Diagnosis): Verdict {
  if (diagnosis.pods === 'starting') return verdict;
  return withDiagnosis(failed(`it had rolled out, and now has no ready pod: ${verdict.reason}`), diagnosis);
}
