import { ACCESS, bindings } from '../app-interface/bindings.js';
import type { ClusterIntegration } from '../app-interface/integration.js';

export const clusterRoleBindings: ClusterIntegration = {
  name: 'openshift-clusterrolebindings',
  summary: "grant and revoke users' and bots' roles on clusters",
  per: 'cluster',
  kinds: ['ClusterRoleBinding'],
  ...ACCESS,
  covers: (cluster) => cluster.managedClusterRoles,
  desire: (cluster, inputs) => bindings(cluster, undefined, inputs),
};
