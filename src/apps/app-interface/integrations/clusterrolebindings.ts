import { ACCESS, bindings } from '../bindings.js';
import type { ClusterIntegration } from '../integration.js';

export const clusterRoleBindings: ClusterIntegration = {
  name: 'openshift-clusterrolebindings',
  summary: "grant and revoke users' and bots' roles on clusters",
  per: 'cluster',
  kinds: ['ClusterRoleBinding'],
  ...ACCESS,
  covers: (cluster) => cluster.managedClusterRoles,
  desire: (cluster, inputs) => bindings(cluster, undefined, inputs),
};
