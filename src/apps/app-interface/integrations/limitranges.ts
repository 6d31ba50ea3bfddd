import { entriesOf } from '../../../model/json.js';
import type { NamespaceIntegration } from '../integration.js';
import { exclusively } from '../leftovers.js';
import { namespaces } from './namespaces.js';

const FIELDS = ['type', 'default', 'defaultRequest', 'max', 'min', 'maxLimitRequestRatio'];

export const limitRanges: NamespaceIntegration = {
  name: 'openshift-limitranges',
  summary: 'keep the LimitRange of each namespace',
  per: 'namespace',
  after: [namespaces],
  kinds: ['LimitRange'],
  desire({ name: namespace, limitRanges: file }, { settings }) {
    if (!file) return {};
    const limits = file.limits.map((limit) =>
      Object.fromEntries(entriesOf(limit).filter(([key, value]) => FIELDS.includes(key) && value !== null)),
    );
    const resource = {
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { name: file.name, namespace },
      spec: { limits },
    };
    const state = { resources: [{ resource, source: file.place.file }] };
    return settings.exclusive
      ? exclusively(state, { apiVersion: 'v1', kind: 'LimitRange', namespace }, file.place.file)
      : state;
  },
};
