// The kinds that trueup reads or writes on its own account, with no discovery. Git's objects never go by these.
import type { ApiType } from './types.js';

function namespaced(group: string, kind: string, plural: string): ApiType {
  return { group, version: 'v1', kind, plural, namespaced: true };
}

function clusterScoped(group: string, kind: string, plural: string): ApiType {
  return { ...namespaced(group, kind, plural), namespaced: false };
}

const ADMISSION = 'admissionregistration.k8s.io';

export const AUTOSCALERS = namespaced('autoscaling', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers');
export const CONFIG_MAPS = namespaced('', 'ConfigMap', 'configmaps');
export const CRDS = clusterScoped('apiextensions.k8s.io', 'CustomResourceDefinition', 'customresourcedefinitions');
export const EVENTS = namespaced('', 'Event', 'events');
export const JOBS = namespaced('batch', 'Job', 'jobs');
export const LEASES = namespaced('coordination.k8s.io', 'Lease', 'leases');
export const LIMIT_RANGES = namespaced('', 'LimitRange', 'limitranges');
export const NAMESPACES = clusterScoped('', 'Namespace', 'namespaces');
export const PODS = namespaced('', 'Pod', 'pods');
export const POLICIES = clusterScoped(ADMISSION, 'ValidatingAdmissionPolicy', 'validatingadmissionpolicies');
export const POLICY_BINDINGS = clusterScoped(
  ADMISSION,
  'ValidatingAdmissionPolicyBinding',
  'validatingadmissionpolicybindings',
);
export const PRIORITY_CLASSES = clusterScoped('scheduling.k8s.io', 'PriorityClass', 'priorityclasses');
export const QUOTAS = namespaced('', 'ResourceQuota', 'resourcequotas');
export const REPLICA_SETS = namespaced('apps', 'ReplicaSet', 'replicasets');
export const RUNTIME_CLASSES = clusterScoped('node.k8s.io', 'RuntimeClass', 'runtimeclasses');
export const SECRETS = namespaced('', 'Secret', 'secrets');
export const SERVICES = namespaced('', 'Service', 'services');
export const SERVICE_CIDRS = clusterScoped('networking.k8s.io', 'ServiceCIDR', 'servicecidrs');
