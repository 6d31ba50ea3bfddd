import type { Resource } from '../../../model/resource.js';
import { Fault, within } from '../data/fault.js';
import type { NamespaceIntegration } from '../integration.js';
import { namespaces } from './namespaces.js';

function allowFrom(source: string, namespace: string): Resource {
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: `allow-from-${source}-namespace`, namespace },
    spec: {
      podSelector: {},
      policyTypes: ['Ingress'],
      ingress: [{ from: [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': source } } }] }],
    },
  };
}

export const networkPolicies: NamespaceIntegration = {
  name: 'openshift-network-policies',
  summary: 'let traffic in from the namespaces in networkPoliciesAllow',
  per: 'namespace',
  after: [namespaces],
  kinds: ['NetworkPolicy'],
  desire: ({ name, cluster, networkPoliciesAllow: sources, place }) => ({
    resources: [...new Set(sources)].map((source) => ({ resource: allowFrom(source.name, name), source: place.file })),
    faults: sources.flatMap((source, i) => {
      if (source.cluster === cluster) return [];
      const message = `cannot allow traffic from "${source.name}": it is on another cluster, "${source.cluster.name}"`;
      return new Fault('bad-data', message, within(place, 'networkPoliciesAllow', i));
    }),
  }),
};
