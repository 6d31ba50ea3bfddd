import { objectAt, stringAt } from '../../model/json.js';
import { groupKind, identityOf, type Resource } from '../../model/resource.js';
import { argoRun, rollout } from './rules/argo.js';
import { byConditions } from './rules/conditions.js';
import { apiService, customResourceDefinition, service, snapshot, volume } from './rules/plumbing.js';
import { gateway, gatewayRoute, openShiftRoute } from './rules/routes.js';
import { isJob, job, pod } from './rules/runs.js';
import { daemonSet, deployment, deploymentConfig, replicaSet, statefulSet } from './rules/workloads.js';
import { HEALTHY, type HealthRule, hasEnded, lags, NOT_SEEN, progressing, type Verdict } from './verdict.js';

const RULES: HealthRule[] = [
  deployment,
  deploymentConfig,
  statefulSet,
  daemonSet,
  replicaSet,
  job,
  pod,
  service,
  volume,
  snapshot,
  customResourceDefinition,
  apiService,
  rollout,
  argoRun,
  openShiftRoute,
  gatewayRoute,
  gateway,
];

const RULE_OF = new Map(RULES.flatMap((rule) => rule.kinds.map((kind) => [kind, rule] as const)));

// Named one by one, since CRDs such as Gateway API's also end in k8s.io.
const BUILT_IN_GROUP =
  /^([^.]*|(admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export function isCustom({ group }: { group: string }): boolean {
  return !BUILT_IN_GROUP.test(group);
}

/** False for kinds that are healthy by existing. */
export function hasHealth(type: { group: string; kind: string }): boolean {
  return RULE_OF.has(groupKind(type)) || isCustom(type);
}

/** Flux leaves an OCI repository without a status, although its CRD prints one. */
function isPlainData(resource: Resource): boolean {
  return (
    groupKind(identityOf(resource)) === 'HelmRepository.source.toolkit.fluxcd.io' &&
    stringAt(resource, 'spec', 'type') === 'oci'
  );
}

export function isJudgedByConditions(resource: Resource): boolean {
  const identity = identityOf(resource);
  return isCustom(identity) && !RULE_OF.has(groupKind(identity)) && !isPlainData(resource);
}

export function assess(resource: Resource): Verdict {
  const identity = identityOf(resource);
  if (resource.metadata.deletionTimestamp) {
    // A TTL may begin to delete a Job before anyone has seen its end.
    const end = isJob(identity) ? job.assess(resource) : undefined;
    return end && hasEnded(end) ? end : progressing('it is being deleted');
  }
  if (!hasHealth(identity) || isPlainData(resource)) return HEALTHY;
  if (lags(resource, objectAt(resource, 'status'))) return NOT_SEEN;
  return (RULE_OF.get(groupKind(identity))?.assess ?? byConditions)(resource);
}

/** Healthy once it has run to its end. That end counts even while a TTL is deleting it. */
export function assessHook(resource: Resource): Verdict {
  const verdict = assess({ ...resource, metadata: { ...resource.metadata, deletionTimestamp: undefined } });
  const isPod = groupKind(identityOf(resource)) === 'Pod';
  if (isPod && verdict.health === 'healthy' && stringAt(resource, 'status', 'phase') !== 'Succeeded') {
    return progressing('it is still running');
  }
  return verdict;
}
