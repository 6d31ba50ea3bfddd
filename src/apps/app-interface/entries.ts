import { Fault } from './data/fault.js';
import type { Entry, Provider } from './data/providers.js';
import type { Namespace } from './data/schemas.js';
import type { DesiredState, Inputs } from './integration.js';

/** The namespace's own and shared `openshiftResources`. */
export function itemsIn(namespace: Namespace): (Entry | Fault)[] {
  return [namespace, ...namespace.sharedResources].flatMap((file) => file.openshiftResources);
}

/** The items that have one of these providers. */
export function provided(namespace: Namespace, { data }: Inputs, ...providers: Provider[]): DesiredState {
  const items = itemsIn(namespace);
  // An item whose provider is unknown could belong to any integration. One reports it, and the others prune nothing.
  const unknown = items.filter((item) => item instanceof Fault);
  const entries = items.filter((item): item is Entry => !(item instanceof Fault) && providers.includes(item.provider));
  return {
    entries,
    faults: providers.includes('resource') ? unknown : [],
    spare({ namespace: inside }) {
      // A cluster-scoped object may have moved to a namespace that cannot be read.
      const file = unknown[0]?.place.file ?? (inside ? undefined : data.unreadableNamespaces[0]?.path);
      return file && `${file} is broken, and may still ask for it`;
    },
  };
}
