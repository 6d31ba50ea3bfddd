import { provided } from '../entries.js';
import type { NamespaceIntegration } from '../integration.js';
import { limitRanges } from './limitranges.js';
import { namespaceLabels } from './namespace-labels.js';
import { namespaces } from './namespaces.js';
import { networkPolicies } from './network-policies.js';
import { resourceQuotas } from './resourcequotas.js';
import { vaultSecrets } from './vault-secrets.js';

export const resources: NamespaceIntegration = {
  name: 'openshift-resources',
  summary: 'apply manifests and templates from resources/',
  mark: 'openshift_resources',
  per: 'namespace',
  // Admission checks a Pod only when it is created, so labels, limits and quotas go first.
  after: [namespaces, namespaceLabels, limitRanges, resourceQuotas, networkPolicies, vaultSecrets],
  desire: (namespace, inputs) => provided(namespace, inputs, 'resource', 'resource-template'),
};
