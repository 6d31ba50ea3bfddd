import type { NamespaceIntegration } from '../integration.js';
import { namespaces } from './namespaces.js';

export const namespaceLabels: NamespaceIntegration = {
  name: 'openshift-namespace-labels',
  summary: "set namespaces' labels, and leave others' keys alone",
  per: 'namespace',
  after: [namespaces],
  kinds: ['Namespace'],
  desire({ name, labels, place }) {
    if (Object.keys(labels).length === 0) return {};
    const resource = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
    return { resources: [{ resource, source: place.file, sharedAs: 'trueup-namespace-labels' }] };
  },
};
