import type { Desired } from '../../../model/app.js';
import { TrueupError } from '../../../model/problem.js';
import { describe, groupKind, identityOf } from '../../../model/resource.js';
import type { Namespace } from '../data/schemas.js';

// The usual ones, so that `validate` catches them. For any other kind the cluster is asked.
const CLUSTER_SCOPED = [
  'Namespace',
  'PersistentVolume',
  'ClusterRole.rbac.authorization.k8s.io',
  'ClusterRoleBinding.rbac.authorization.k8s.io',
  'CustomResourceDefinition.apiextensions.k8s.io',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
  'PriorityClass.scheduling.k8s.io',
  'StorageClass.storage.k8s.io',
];

/** Lets an object into the namespace's app, or throws why not. `types` stands in for `managedResourceTypes`. */
export function admit(desired: Desired, namespace: Namespace, types?: string[]): Desired {
  const identity = identityOf(desired.resource);
  const { kind, name } = identity;
  const subject = `${describe({ kind, name })} in ${desired.source}`;
  const refuse = (why: string): TrueupError => new TrueupError('not-managed', `${subject} ${why}`);
  const overrides = types ? [] : namespace.managedResourceTypeOverrides;
  const isIt = (type: string): boolean => {
    const meant = overrides.find(({ resource }) => resource === type)?.override ?? type;
    return meant === kind || meant === groupKind(identity);
  };

  if (!(types ?? namespace.managedResourceTypes).some(isIt)) {
    throw refuse(
      types
        ? `must be a ${types.join(' or ')} for this provider`
        : 'is of a kind that managedResourceTypes does not list',
    );
  }
  const lists = namespace.managedResourceNames.filter(({ resource }) => isIt(resource));
  if (lists.length > 0 && !lists.some(({ resourceNames }) => resourceNames.includes(name))) {
    throw refuse('is not among the managedResourceNames');
  }
  if (identity.namespace && identity.namespace !== namespace.name) {
    throw refuse(`names the namespace "${identity.namespace}", and not "${namespace.name}"`);
  }
  if (lists.length > 0) return desired;
  const needsName = 'is cluster-scoped, so managedResourceNames must list it';
  if (CLUSTER_SCOPED.includes(groupKind(identity))) throw refuse(needsName);
  return { ...desired, mustBeNamespaced: `${subject} ${needsName}` };
}
