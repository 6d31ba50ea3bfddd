/** The usual built-in kinds with no namespace, as `Kind.group`. Only for when there is no cluster to ask. */
export const CLUSTER_SCOPED: readonly string[] = [
  ...['Namespace', 'Node', 'PersistentVolume', 'CustomResourceDefinition.apiextensions.k8s.io'],
  ...['ClusterRole', 'ClusterRoleBinding'].map((kind) => `${kind}.rbac.authorization.k8s.io`),
  ...['StorageClass', 'CSIDriver', 'VolumeAttributesClass'].map((kind) => `${kind}.storage.k8s.io`),
  ...['Mutating', 'Validating'].flatMap((sort) =>
    ['WebhookConfiguration', 'AdmissionPolicy', 'AdmissionPolicyBinding'].map(
      (kind) => `${sort}${kind}.admissionregistration.k8s.io`,
    ),
  ),
  ...['FlowSchema', 'PriorityLevelConfiguration'].map((kind) => `${kind}.flowcontrol.apiserver.k8s.io`),
  'APIService.apiregistration.k8s.io',
  'PriorityClass.scheduling.k8s.io',
  'IngressClass.networking.k8s.io',
  'RuntimeClass.node.k8s.io',
];
