import { objectAt, stringAt } from '../../model/json.js';
import type { HealthCheck } from '../../model/policy.js';
import { groupKind, identityOf, type Resource } from '../../model/resource.js';
import { checkFor } from './expressions.js';
import { apiService, customResourceDefinition } from './rules/api-extensions.js';
import { argoRun, rollout } from './rules/argo.js';
import { byConditions } from './rules/conditions.js';
import { isJob, job, pod } from './rules/jobs.js';
import { operatorRules } from './rules/operators.js';
import { gateway, gatewayRoute, openShiftRoute } from './rules/routes.js';
import { service } from './rules/service.js';
import { snapshot, volume } from './rules/storage.js';
import { daemonSet, deployment, deploymentConfig, replicaSet, statefulSet } from './rules/workloads.js';
import {
  BEING_DELETED,
  HEALTHY,
  type HealthRule,
  hasEnded,
  lags,
  NOT_SEEN,
  progressing,
  type Verdict,
} from './verdict.js';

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
  ...operatorRules,
];

const RULE_OF = new Map(RULES.flatMap((rule) => rule.kinds.map((kind) => [kind, rule] as const)));

// Named one by one, since CRDs such as Gateway API's also end in k8s.io.
const BUILT_IN_GROUP =
  /^([^.]*|(admissionregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export function isCustom({ group }: { group: string }): boolean {
  return !BUILT_IN_GROUP.test(group);
}

/** False for kinds such as ConfigMap, which are healthy as soon as they exist. */
export function hasHealth(type: { group: string; kind: string }, checks?: HealthCheck[]): boolean {
  return RULE_OF.has(groupKind(type)) || isCustom(type) || !!checkFor(type, checks);
}

/** Flux leaves an OCI repository without a status, although its CRD has a Ready column. */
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
    return end && hasEnded(end) ? end : BEING_DELETED;
  }
  if (!hasHealth(identity) || isPlainData(resource)) return HEALTHY;
  if (lags(resource, objectAt(resource, 'status'))) return NOT_SEEN;
  return (RULE_OF.get(groupKind(identity))?.assess ?? byConditions)(resource);
}

/** A hook's Job or Pod is healthy only once it has finished. Its result counts even while a TTL is deleting it. */
export function assessHook(resource: Resource): Verdict {
  const verdict = assess({ ...resource, metadata: { ...resource.metadata, deletionTimestamp: undefined } });
  const isPod = groupKind(identityOf(resource)) === 'Pod';
  if (isPod && verdict.health === 'healthy' && stringAt(resource, 'status', 'phase') !== 'Succeeded') {
    return progressing('it is still running');
  }
  return verdict;
}
