import type { NamespaceIntegration } from '../integration.js';

export const namespaces: NamespaceIntegration = {
  name: 'openshift-namespaces',
  summary: 'create namespaces, and delete those marked delete: true',
  per: 'namespace',
  after: [],
  kinds: ['Namespace'],
  deletes: true,
  // A namespace goes only when git says so, and its labels and annotations are others' business.
  policy: { prune: false, ignore: [{ pointers: ['/metadata/labels', '/metadata/annotations'] }] },
  covers: (namespace) => !namespace.managedByExternal,
  desire({ name, delete: doomed, place }) {
    const source = place.file;
    if (doomed) return { absent: [{ group: '', kind: 'Namespace', namespace: '', name, source }] };
    return { resources: [{ resource: { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, source }] };
  },
};
