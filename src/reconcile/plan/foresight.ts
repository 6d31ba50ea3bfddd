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

/** Whether the namespace does not exist yet, and will by the time it is needed. */
export function isNewNamespace(context: Pick<Context, 'earlier'>, name: string): boolean {
  const planned =
    name === '' ? undefined : earlierChange(context, keyOf({ group: '', kind: 'Namespace', namespace: '', name }));
  return planned !== undefined && !planned.live;
}

function schemaOf(crd: Resource | undefined, version: string): Json | undefined {
  const served = listAt(crd, 'spec', 'versions').find((entry) => at(entry, 'name') === version && at(entry, 'served'));
  return at(served, 'schema');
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
  return live && equal(schemaOf(live, type.version), schemaOf(after, type.version))
    ? undefined
    : { crd: item.resource, isNew: !live };
}
