import { provided } from '../entries.js';
import type { NamespaceIntegration } from '../integration.js';
import { namespaces } from './namespaces.js';

export const vaultSecrets: NamespaceIntegration = {
  name: 'openshift-vault-secrets',
  summary: 'make Secrets from the secret store',
  per: 'namespace',
  after: [namespaces],
  kinds: ['Secret'],
  desire: (namespace, inputs) => ({ ...provided(namespace, inputs, 'vault-secret'), types: ['Secret'] }),
};
