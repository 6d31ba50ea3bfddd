import { entriesOf, isObject, type JsonObject } from '../../../model/json.js';
import { type NamespaceIntegration, RECREATE } from '../integration.js';
import { namespaces } from './namespaces.js';

function flattened(resources: JsonObject, prefix = ''): [string, string][] {
  return entriesOf(resources).flatMap(([key, value]): [string, string][] => {
    if (isObject(value)) return flattened(value, `${prefix}${key}.`);
    return value === null ? [] : [[prefix + key, String(value)]];
  });
}

export const resourceQuotas: NamespaceIntegration = {
  name: 'openshift-resourcequotas',
  summary: 'keep the ResourceQuotas of each namespace',
  per: 'namespace',
  after: [namespaces],
  kinds: ['ResourceQuota'],
  desire: ({ name: namespace, quota }) => ({
    resources: quota?.quotas.map(({ name, resources, scopes, place }) => ({
      source: place.file,
      resource: {
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { name, namespace, annotations: RECREATE },
        spec: { hard: Object.fromEntries(flattened(resources)), ...(scopes.length > 0 && { scopes }) },
      },
    })),
  }),
};
