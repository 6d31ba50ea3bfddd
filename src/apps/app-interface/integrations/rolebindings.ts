import { ACCESS, bindings, spareUncertain } from '../bindings.js';
import type { NamespaceIntegration } from '../integration.js';
import { namespaces } from './namespaces.js';
import { resources } from './resources.js';

export const roleBindings: NamespaceIntegration = {
  name: 'openshift-rolebindings',
  summary: "grant and revoke users' and bots' roles in namespaces",
  per: 'namespace',
  // A Role that a binding names may be among the resources.
  after: [namespaces, resources],
  kinds: ['RoleBinding'],
  ...ACCESS,
  covers: (namespace) => namespace.managedRoles,
  desire: (namespace, inputs) => bindings(namespace.cluster, namespace, inputs),
  // When a namespace's file goes, its bindings are deleted, since no later commit could revoke them.
  retire: (inputs) => ({ spare: spareUncertain(inputs) }),
};
