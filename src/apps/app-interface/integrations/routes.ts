import { provided } from '../entries.js';
import type { NamespaceIntegration } from '../integration.js';
import { namespaces } from './namespaces.js';
import { resources } from './resources.js';

export const routes: NamespaceIntegration = {
  name: 'openshift-routes',
  summary: 'apply Routes, with TLS from the secret store',
  per: 'namespace',
  after: [namespaces, resources],
  kinds: ['Route'],
  desire: (namespace, inputs) => ({ ...provided(namespace, inputs, 'route'), types: ['Route'] }),
};
