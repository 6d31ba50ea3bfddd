import { provided } from '../entries.js';
import type { NamespaceIntegration } from '../integration.js';
import { namespaces } from './namespaces.js';
import { resources } from './resources.js';

export const prometheusRules: NamespaceIntegration = {
  name: 'openshift-prometheus-rules',
  summary: 'apply PrometheusRules',
  per: 'namespace',
  after: [namespaces, resources],
  kinds: ['PrometheusRule'],
  desire: (namespace, inputs) => ({ ...provided(namespace, inputs, 'prometheus-rule'), types: ['PrometheusRule'] }),
};
