import { at, type JsonObject, listAt, numberAt, stringAt } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import {
  belowGoal,
  condition,
  count,
  explain,
  failed,
  HEALTHY,
  type HealthRule,
  joinReasons,
  NOT_SEEN,
  paused,
  progressing,
  type Verdict,
} from '../verdict.js';

const wanted = (resource: Resource): number => numberAt(resource, 'spec', 'replicas') ?? 1;

const updatesOnDelete = (resource: Resource): boolean =>
  stringAt(resource, 'spec', 'updateStrategy', 'type') === 'OnDelete';

function surplus(resource: Resource): Verdict | undefined {
  const extra = count(resource, 'replicas') - wanted(resource);
  return extra > 0
    ? progressing(`${extra} old ${extra === 1 ? 'replica is' : 'replicas are'} still running`)
    : undefined;
}

function replicaFailure(resource: Resource): Verdict | undefined {
  const failure = condition(resource, 'ReplicaFailure', 'True');
  return failure && progressing(explain(failure, 'its pods cannot be created'));
}

/** How long a controller gets to act on a new pod template. */
const REACTION_MS = 60_000;

/**
 * A rollback reuses an old ReplicaSet, so the controller leaves ProgressDeadlineExceeded standing until it has made
 * progress. The condition is stale if the template was written after it, a moment ago.
 */
function isStale(resource: Resource, progress: JsonObject): boolean {
  const exceededAt = Date.parse(stringAt(progress, 'lastUpdateTime') ?? '');
  return listAt(resource, 'metadata', 'managedFields').some((entry) => {
    const writtenAt = Date.parse(stringAt(entry, 'time') ?? '');
    return (
      at(entry, 'fieldsV1', 'f:spec', 'f:template') && writtenAt >= exceededAt && Date.now() - writtenAt < REACTION_MS
    );
  });
}

export const deployment: HealthRule = {
  kinds: ['Deployment.apps'],
  assess(resource) {
    const progress = condition(resource, 'Progressing');
    if (progress?.reason === 'ProgressDeadlineExceeded' && !isStale(resource, progress)) {
      return failed(joinReasons(explain(progress, ''), replicaFailure(resource)?.reason));
    }
    const pending =
      replicaFailure(resource) ??
      belowGoal(resource, 'updatedReplicas', wanted(resource), 'replicas are updated') ??
      surplus(resource) ??
      belowGoal(resource, 'availableReplicas', wanted(resource), 'replicas are available');
    if (!pending) return HEALTHY;
    return at(resource, 'spec', 'paused') === true ? paused(`its rollout is paused: ${pending.reason}`) : pending;
  },
};

/** It stays Available on its old pods while a rollout runs, and after one has failed. */
export const deploymentConfig: HealthRule = {
  kinds: ['DeploymentConfig.apps.openshift.io'],
  assess(resource) {
    if (!count(resource, 'observedGeneration')) return NOT_SEEN;
    const progress = condition(resource, 'Progressing');
    if (progress?.status === 'False') return failed(explain(progress, 'its rollout failed'));
    // A test config is scaled to zero once it has rolled out.
    const replicas = at(resource, 'spec', 'test') === true ? 0 : wanted(resource);
    const rolledOut = progress ? progress.reason === 'NewReplicationControllerAvailable' : replicas === 0;
    const pending = rolledOut
      ? (belowGoal(resource, 'updatedReplicas', replicas, 'replicas are updated') ??
        belowGoal(resource, 'availableReplicas', replicas, 'replicas are available'))
      : progressing(explain(progress, 'it is rolling out'));
    if (!pending) return HEALTHY;
    return at(resource, 'spec', 'paused') === true ? paused(`its rollout is paused: ${pending.reason}`) : pending;
  },
};

export const statefulSet: HealthRule = {
  kinds: ['StatefulSet.apps'],
  assess(resource) {
    const partition = numberAt(resource, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
    const toUpdate = updatesOnDelete(resource) ? 0 : wanted(resource) - partition;
    // Ready and available differ only under minReadySeconds.
    const settled = numberAt(resource, 'spec', 'minReadySeconds') ? wanted(resource) : 0;
    return (
      belowGoal(resource, 'updatedReplicas', toUpdate, 'replicas are updated') ??
      surplus(resource) ??
      belowGoal(resource, 'readyReplicas', wanted(resource), 'replicas are ready') ??
      belowGoal(resource, 'availableReplicas', settled, 'replicas are available') ??
      HEALTHY
    );
  },
};

export const daemonSet: HealthRule = {
  kinds: ['DaemonSet.apps'],
  assess(resource) {
    // A new DaemonSet says that it wants no pods until its controller has counted the nodes.
    if (!count(resource, 'observedGeneration')) return NOT_SEEN;
    const nodes = count(resource, 'desiredNumberScheduled');
    return (
      belowGoal(resource, 'updatedNumberScheduled', updatesOnDelete(resource) ? 0 : nodes, 'pods are updated') ??
      belowGoal(resource, 'numberAvailable', nodes, 'pods are available') ??
      HEALTHY
    );
  },
};

export const replicaSet: HealthRule = {
  kinds: ['ReplicaSet.apps', 'ReplicationController'],
  assess: (resource) =>
    replicaFailure(resource) ??
    surplus(resource) ??
    belowGoal(resource, 'availableReplicas', wanted(resource), 'replicas are available') ??
    HEALTHY,
};
