import { DEFAULT_POLICY } from '../../../src/model/policy.js';
import { identityOf, keyOf } from '../../../src/model/resource.js';
import { plannedFor } from '../../../src/reconcile/plan/change.js';
import { optionsOf } from '../../../src/reconcile/plan/options.js';

/** An object of git's, in the namespace `shop` unless it is cluster-scoped. */
export function itemOf(given) {
  const namespaced = !/^(Namespace|Cluster.*|.*Class|CustomResourceDefinition|Validating.*)$/.test(given.kind);
  const resource = { ...given, metadata: { ...(namespaced && { namespace: 'shop' }), ...given.metadata } };
  const id = identityOf(resource);
  const type = { group: id.group, version: 'v1', kind: id.kind, plural: `${id.kind.toLowerCase()}s`, namespaced };
  const desired = { resource, source: 'app.yaml' };
  return { id, key: keyOf(id), type, resource, desired, options: optionsOf(resource.metadata), digest: 'digest' };
}

export function inputOf({ policy = {}, entries = [], record = undefined, items = [], ...app } = {}) {
  return {
    app: {
      name: 'shop',
      origin: { path: 'app' },
      resources: [],
      errors: [],
      policy: { ...DEFAULT_POLICY, ...policy },
      ...app,
    },
    inventory: { previous: [], record, entries: new Map(entries.map((entry) => [keyOf(entry), entry])) },
    location: { instance: 'default', namespace: 'trueup' },
    items,
  };
}

/** A planned create, or with `live` an update. */
export function planned(resource, details = {}) {
  const item = itemOf(resource);
  return plannedFor(inputOf(), item, details.live ? 'update' : 'create', {
    after: item.resource,
    changedPaths: [[]],
    ...details,
  });
}
