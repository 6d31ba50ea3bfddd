// Git may hold only a few fields of an object that somebody else made: a Node's label, the replicas of an installer's Deployment.
import { causesOf } from '../../cluster/causes.js';
import { hasStatus, type Previewer } from '../../cluster/types.js';
import type { JsonObject } from '../../model/json.js';
import { FIELD_MANAGER } from '../../model/marks.js';
import { groupKind, identityOf, type ManagedFields, type Resource } from '../../model/resource.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { concernsObject } from './change.js';
import { owns } from './field-set.js';
import { isOwnEntry } from './managers.js';
import { dryRunDespiteName } from './replace.js';
import { TOOL_MANAGERS } from './tools.js';
import type { Item } from './types.js';

export const ONLY_PATCHED = 'Git only patches it. What others have set stays, and it is never deleted.';

/** Whether the manager set more than metadata, and is neither trueup nor a tool that trueup takes over from. */
function isMaker({ manager, subresource, fieldsV1 }: ManagedFields): boolean {
  const stranger = !manager.startsWith(FIELD_MANAGER) && !TOOL_MANAGERS.has(manager);
  return stranger && !subresource && Object.keys(fieldsV1 ?? {}).some((field) => field !== 'f:metadata');
}

/** A Node is its kubelet's, whatever git says about it. */
export function isNode(live: Resource): boolean {
  return groupKind(identityOf(live)) === 'Node';
}

/** Whether the server would miss a required field if it had to make the object from git. Undefined when it does not say. */
async function isIncomplete(previewer: Previewer, item: Item): Promise<boolean | undefined> {
  try {
    await dryRunDespiteName(previewer, item, item.resource);
    return false;
  } catch (error) {
    if (!concernsObject(error)) throw error;
    if (!hasStatus(error, 422) || causesOf(error).some(({ type }) => type !== 'immutable')) return undefined;
    return error.causes.some(({ reason }) => reason === 'FieldValueRequired');
  }
}

/** The item, marked if it only patches the live object. An object that trueup made, or adopted whole, never becomes a patch unasked. */
export async function withPatchMark(
  previewer: Previewer,
  item: Item,
  live: Resource,
  known: InventoryEntry | undefined,
): Promise<Item> {
  const { options, desired } = item;
  if (item.patches || options.hook || desired.sharedAs || desired.chartCrd) return item;
  const undecided = known?.patched || known?.uid !== live.metadata.uid;
  const patches =
    options.patch ??
    (isNode(live) ||
      (undecided &&
        ((options.mayBePartial && live.metadata.managedFields?.some(isMaker)) ||
          ((await isIncomplete(previewer, item)) ?? known?.patched))));
  return patches ? { ...item, patches: true, options: { ...options, merge: true } } : item;
}

/** A merge patch for the labels or annotations that git alone had set. Other fields stay, since nobody knows their former values. */
export function withdrawn(live: Resource, field: 'labels' | 'annotations'): JsonObject {
  const holders = (key: string): ManagedFields[] =>
    (live.metadata.managedFields ?? []).filter(({ fieldsV1 }) => owns(fieldsV1, live, ['metadata', field, key]));
  const isOurs = (key: string): boolean =>
    holders(key).length > 0 && holders(key).every((entry) => isOwnEntry(entry, FIELD_MANAGER));
  return Object.fromEntries(
    Object.keys(live.metadata[field] ?? {})
      .filter(isOurs)
      .map((key) => [key, null]),
  );
}
