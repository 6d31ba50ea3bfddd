import type { NamespaceIntegration } from '../integration.js';

export const namespaces: NamespaceIntegration = {
  name: 'openshift-namespaces',
  summary: 'create namespaces, and delete those marked delete: true',
  per: 'namespace',
  after: [],
  kinds: ['Namespace'],
  deletes: true,
  // A namespace is deleted only by `delete: true`. This integration does not manage its labels and annotations.
  policy: { prune: false, ignore: [{ pointers: ['/metadata/labels', '/metadata/annotations'] }] },
  covers: (namespace) => !namespace.managedByExternal,
  desire({ name, delete: doomed, place }) {
    const source = place.file;
    if (doomed) return { absent: [{ group: '', kind: 'Namespace', namespace: '', name, source }] };
    return { resources: [{ resource: { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, source }] };
  },
};
