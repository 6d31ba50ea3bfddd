import type { Desired } from '../../../model/app.js';
import { CLUSTER_SCOPED } from '../../../model/cluster-scoped.js';
import { TrueupError } from '../../../model/problem.js';
import { describe, groupKind, identityOf } from '../../../model/resource.js';
import type { Namespace } from '../data/schemas.js';

/** Lets an object into the namespace's app, or throws why not. `types` stands in for `managedResourceTypes`. */
export function admit(desired: Desired, namespace: Namespace, types?: string[]): Desired {
  const identity = identityOf(desired.resource);
  const { kind, name } = identity;
  const subject = `${describe({ kind, name })} in ${desired.source}`;
  const refuse = (why: string): TrueupError => new TrueupError('not-managed', `${subject} ${why}`);
  const overrides = types ? [] : namespace.managedResourceTypeOverrides;
  const isIt = (type: string): boolean => {
    const meant = overrides.find(({ resource }) => resource === type)?.override ?? type;
    return meant === kind || meant === groupKind(identity);
  };

  if (!(types ?? namespace.managedResourceTypes).some(isIt)) {
    throw refuse(
      types
        ? `must be a ${types.join(' or ')} for this provider`
        : 'is of a kind that managedResourceTypes does not list',
    );
  }
  const lists = namespace.managedResourceNames.filter(({ resource }) => isIt(resource));
  if (lists.length > 0 && !lists.some(({ resourceNames }) => resourceNames.includes(name))) {
    throw refuse('is not among the managedResourceNames');
  }
  if (identity.namespace && identity.namespace !== namespace.name) {
    throw refuse(`names the namespace "${identity.namespace}", and not "${namespace.name}"`);
  }
  if (lists.length > 0) return desired;
  const needsName = 'is cluster-scoped, so managedResourceNames must list it';
  if (CLUSTER_SCOPED.includes(groupKind(identity))) throw refuse(needsName);
  return { ...desired, mustBeNamespaced: `${subject} ${needsName}` };
}
