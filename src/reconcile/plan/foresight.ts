import { at, equal, type Json, listAt } from '../../model/json.js';
import { keyOf, type Resource } from '../../model/resource.js';
import { crdNameOf } from './kinds.js';
import type { Context, Item, PlannedChange } from './types.js';

const indexes = new WeakMap<PlannedChange[], Map<string, PlannedChange>>();

function earlierChange({ earlier }: Pick<Context, 'earlier'>, key: string): PlannedChange | undefined {
  let index = indexes.get(earlier);
  if (!index) {
    index = new Map(
      earlier.filter(({ item, change }) => item && !change.error).map((planned) => [planned.key, planned]),
    );
    indexes.set(earlier, index);
  }
  return index.get(key);
}

export function indexPending(earlier: PlannedChange[]): Pick<Context, 'earlier'> {
  return { earlier };
}

/** Whether the namespace does not exist yet, and will by the time it is needed. */
export function isNewNamespace(context: Pick<Context, 'earlier'>, name: string): boolean {
  const planned =
    name === '' ? undefined : earlierChange(context, keyOf({ group: '', kind: 'Namespace', namespace: '', name }));
  return planned !== undefined && !planned.live;
}

/** What decides the fate of an apply: its own version's schema, and the versions that field managers may be at. */
function termsOf(crd: Resource | undefined, version: string): Json {
  const served = listAt(crd, 'spec', 'versions').filter((entry) => at(entry, 'served'));
  return served.map((entry) => at(entry, at(entry, 'name') === version ? 'schema' : 'name') ?? null);
}

/** The CRD that will judge an item, where the server does not have that schema yet. */
export function incomingCrd(
  context: Pick<Context, 'earlier'>,
  { type }: Item,
): { crd: Resource; isNew: boolean } | undefined {
  const planned = earlierChange(
    context,
    keyOf({ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition', namespace: '', name: crdNameOf(type) }),
  );
  if (!planned?.item) return undefined;
  const { live, after, item } = planned;
  return live && equal(termsOf(live, type.version), termsOf(after, type.version))
    ? undefined
    : { crd: item.resource, isNew: !live };
}
