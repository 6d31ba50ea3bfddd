import { at, type Path } from '../../model/json.js';
import { FIELD_MANAGER, INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { placeOf } from '../../model/problem.js';
import { describe, type ManagedFields, type Resource } from '../../model/resource.js';
import type { AllocationTracker } from './allocations.js';
import { keepAddedKeys, mapKeysOf } from './atomic-maps.js';
import { autoscaledCount, isAutoscaled } from './autoscalers.js';
import { isAtomicMap, owns } from './field-set.js';
import { ignoredPaths, keepLive, rulesFor } from './ignore.js';
import { isOwnEntry, isPredecessor } from './managers.js';
import { quirksOf } from './quirks/index.js';
import type { Adjustment, LiveFields } from './quirks/types.js';
import type { Body, Item, ObjectInput, PlanInput } from './types.js';

/**
 * No stored object has this resourceVersion, and the server ignores it on a create.
 * So an apply that carries it creates or gets a 409, and can never overwrite what appeared meanwhile.
 */
const CREATE_ONLY = '1';

export function managerOf({ desired }: Item): string {
  return desired.sharedAs ?? FIELD_MANAGER;
}

function fieldOwnershipOf(
  item: Item,
  live: Resource | undefined,
): Omit<LiveFields, 'isAutoscaled' | 'autoscaledCount'> {
  const holder = (path: Path, test: (entry: ManagedFields) => boolean): string | undefined =>
    live?.metadata.managedFields?.find((entry) => test(entry) && owns(entry.fieldsV1, live, path))?.manager;
  const yields = (entry: ManagedFields): boolean => isPredecessor(entry, item.options.merge);
  const ours = (entry: ManagedFields): boolean => isOwnEntry(entry, managerOf(item)) || yields(entry);
  return {
    live,
    // Without managedFields every field is about to be taken over.
    isOurs: (path) =>
      live?.metadata.managedFields?.length ? holder(path, ours) !== undefined : at(live, ...path) !== undefined,
    controllerOf: (path) => holder(path, (entry) => !ours(entry)),
    isHandEdited: (path) => holder(path, yields) !== undefined,
  };
}

function withMarks(
  { app, location }: Pick<PlanInput, 'app' | 'location'>,
  item: Item,
  body: Resource,
  live: Resource | undefined,
): Resource {
  const old = live?.metadata.annotations;
  // The revision and source annotations change only with the object's content, so a new commit alone rewrites nothing.
  const unchanged = old?.[MARK.digest] === item.digest ? old : undefined;
  const annotations = {
    ...body.metadata.annotations,
    [MARK.app]: app.name,
    [MARK.integration]: app.integration,
    [MARK.digest]: item.digest,
    [MARK.revision]: unchanged?.[MARK.revision] ?? app.revision,
    [MARK.source]: unchanged?.[MARK.source] ?? item.desired.source,
  };
  return {
    ...body,
    metadata: {
      ...body.metadata,
      // A delete hook outlives the app's inventory, so it must not look like a managed object.
      labels: app.ending ? body.metadata.labels : { ...body.metadata.labels, [INSTANCE_LABEL]: location.instance },
      annotations,
    },
  };
}

/**
 * The body of an item's server-side apply, with its preconditions. It updates `live`, or creates if there is none.
 * Ignored values come from `old`, which for a replacement is the object that goes.
 */
export async function bodyOf(
  input: ObjectInput,
  allocations: AllocationTracker,
  item: Item,
  live: Resource | undefined,
  old = live,
): Promise<Body> {
  const result: Body = { body: item.resource, pinned: false, ignored: [], notes: [], warnings: [] };
  function take(adjustment: Adjustment | undefined): void {
    if (!adjustment) return;
    result.body = adjustment.body;
    result.pinned ||= adjustment.pinned ?? false;
    if (adjustment.note) result.notes.push(adjustment.note);
    if (adjustment.warning) {
      result.warnings.push({
        code: 'not-applied',
        message: `${describe(item.id)}: ${adjustment.warning}`,
        source: placeOf(item.desired),
      });
    }
  }
  const liveFields = {
    replaced: live ? undefined : old,
    autoscaledCount: () => autoscaledCount(input.autoscalers, allocations, item),
    isAutoscaled: () => isAutoscaled(input.autoscalers, allocations, item),
    ...fieldOwnershipOf(item, live),
  };
  if (old) {
    take(keepAddedKeys(result.body, old, mapKeysOf(item, old, input.inventory.entries.get(item.key))));
    result.ignored = ignoredPaths([...rulesFor(input, item), { pointers: item.options.ignore }], old);
    const own = old.metadata.managedFields?.find((entry) => isOwnEntry(entry, managerOf(item)))?.fieldsV1;
    // An apply replaces an atomic map that git sets, whoever holds it now.
    const atStake = (path: Path): boolean =>
      owns(own, old, path) ||
      (at(item.resource, ...path.slice(0, -1)) !== undefined && isAtomicMap(old, path.slice(0, -1)));
    if (result.ignored.length > 0) take({ body: keepLive(result.body, old, result.ignored, atStake), pinned: true });
  }
  for (const quirk of quirksOf(item.id)) if (quirk.adjust) take(await quirk.adjust(result.body, liveFields));
  const body = item.desired.sharedAs ? result.body : withMarks(input, item, result.body, live);
  const resourceVersion = live ? (result.pinned ? live.metadata.resourceVersion : undefined) : CREATE_ONLY;
  return { ...result, body: { ...body, metadata: { ...body.metadata, uid: live?.metadata.uid, resourceVersion } } };
}
