import { digest } from '../manifest/json.js';
import type { Desired } from '../model/app.js';
import { CLUSTER_SCOPED } from '../model/cluster-scoped.js';
import { groupKind, identityOf, splitApiVersion } from '../model/resource.js';
import { CRD, type Locator, typesDefinedBy } from '../reconcile/index.js';

/** Gives a locator for each app's namespace. With no cluster to ask, it assumes that every kind exists. */
export function locatorsAmong(resources: Desired[]): (appNamespace?: string) => Locator {
  const defined = resources.flatMap(({ resource }) =>
    groupKind(identityOf(resource)) === CRD ? typesDefinedBy(resource) : [],
  );
  const clusterScoped = new Set([...CLUSTER_SCOPED, ...defined.filter(({ namespaced }) => !namespaced).map(groupKind)]);
  const typeOf: Locator['typeOf'] = ({ apiVersion, kind }) => {
    const type = { ...splitApiVersion(apiVersion), kind };
    return { ...type, plural: '', namespaced: !clusterScoped.has(groupKind(type)) };
  };
  return (appNamespace = 'default') => ({
    knows: () => true,
    typeOf,
    identify(resource) {
      const identity = identityOf(resource);
      const name = identity.name || `${resource.metadata.generateName}${digest(resource).slice(0, 7)}`;
      return { ...identity, name, namespace: typeOf(resource).namespaced ? identity.namespace || appNamespace : '' };
    },
  });
}
