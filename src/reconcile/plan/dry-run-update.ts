import { hasCause } from '../../cluster/causes.js';
import { hasStatus, type Previewer, type Write } from '../../cluster/types.js';
import { at, equal, type JsonObject, type Path } from '../../model/json.js';
import { LAST_APPLIED } from '../../model/marks.js';
import { applyMergePatch, isUnder, mergePatchBetween, withValue } from '../../model/paths.js';
import type { ManagedFields, Resource } from '../../model/resource.js';
import { UNRECORDED } from '../observe/metadata.js';
import { managerOf } from './body.js';
import { applyOf, targetFor } from './change.js';
import { comparable } from './diff.js';
import { overlay, owns, prune } from './field-set.js';
import { type FieldOwners, fieldOwnersOf, fieldsOf, isOwnEntry, type TakeOverRules, takeOver } from './managers.js';
import { quirksOf } from './quirks/index.js';
import { TOOL_MARKS } from './tools.js';
import type { Body, Item } from './types.js';

export interface Update {
  item: Item;
  live: Resource;
  body: Body;
  stripMarks: boolean;
}

interface DryRunResult {
  after: Resource;
  /** A merge patch to send before the apply. It takes over fields, or removes what an apply cannot. */
  helper?: Write;
  notes: string[];
  warnings: string[];
  /** False when `after` comes from a patch that stands in for the helper and the apply together. */
  direct: boolean;
}

function takeOverRulesOf({ item, live, body, stripMarks }: Update): TakeOverRules {
  const manager = managerOf(item);
  if (item.desired.sharedAs) {
    const own = live.metadata.managedFields?.find((entry) => isOwnEntry(entry, manager))?.fieldsV1;
    const supplied = (path: Path): boolean =>
      path.length > 2 && (at(body.body, ...path) !== undefined || owns(own, live, path));
    return { manager, merge: false, keep: (path) => !supplied(path), strip: [] };
  }
  const present = (path: string[]): boolean => at(live, ...path) !== undefined && at(body.body, ...path) === undefined;
  const toolMarks = stripMarks ? TOOL_MARKS.filter(present) : [];
  if (item.patches) return { manager, merge: true, keep: () => true, strip: toolMarks };
  const kept = [...body.ignored, ...quirksOf(item.id).flatMap((quirk) => quirk.keeps ?? [])];
  const keptIfUnrecorded = [...kept, ...quirksOf(item.id).flatMap((quirk) => quirk.filledIn?.(live) ?? [])];
  return {
    manager,
    merge: item.options.merge,
    respell: quirksOf(item.id).find((quirk) => quirk.respell)?.respell,
    keep: (path, holder) => (holder === UNRECORDED ? keptIfUnrecorded : kept).some((pattern) => isUnder(path, pattern)),
    strip: [...[['metadata', 'annotations', LAST_APPLIED]].filter(present), ...toolMarks],
  };
}

function fieldOwnersIn(entries: ManagedFields[], item: Item): FieldOwners {
  return fieldOwnersOf(entries, (entry) => isOwnEntry(entry, managerOf(item)));
}

/** Removes from `base` what an apply would: the fields that only we own, going by `entries`, and that the body lacks. */
function afterApply(base: Resource, entries: ManagedFields[], { item, body }: Update): Resource {
  const { ours, others } = fieldOwnersIn(entries, item);
  return prune(base, ours, others, body.body) as Resource;
}

/** The result of an update, worked out with no server. */
export function estimate(update: Update, live = update.live): Resource {
  const entries = live.metadata.managedFields ?? [];
  const takeover = takeOver(entries, live, update.item.resource.apiVersion, takeOverRulesOf(update));
  const merged = overlay(live, update.body.body, fieldsOf(entries)) as Resource;
  return afterApply(merged, takeover?.entries ?? entries, update);
}

/** The object after a delete and a create: every manager's fields go, and the server's defaults come back. */
export function estimateReplacement(live: Resource, body: Resource): Resource {
  const fields = fieldsOf(live.metadata.managedFields ?? []);
  const fresh = prune(overlay(live, body, fields), fields, undefined, body) as Resource;
  return withValue(fresh, ['metadata', 'resourceVersion'], live.metadata.resourceVersion);
}

// The server fails to convert a field set from a version that a CRD has dropped, or that lacks a newer field.
function isManagedFieldsConversionError(error: unknown, { item, live }: Update): boolean {
  const mixed = live.metadata.managedFields?.some((entry) => entry.apiVersion !== item.resource.apiVersion);
  return (
    !!mixed &&
    hasStatus(error, 500) &&
    !hasCause(error, 'malformed-apply', 'webhook-failed', 'webhook-denied', 'conversion-failed')
  );
}

/** Asks the server what an apply, and the helper patch before it, will make of a live object. */
export async function dryRunUpdate(previewer: Previewer, update: Update): Promise<DryRunResult> {
  const { item, live, body } = update;
  const { apiVersion } = item.resource;
  const { uid, resourceVersion } = live.metadata;
  const patchOf = (patch: JsonObject, pinned: boolean): Write => {
    const metadata = { ...(patch.metadata as JsonObject), uid, resourceVersion: pinned ? resourceVersion : undefined };
    return { verb: 'merge-patch', target: targetFor(item), body: { ...patch, metadata }, manager: managerOf(item) };
  };

  let refusal: unknown;
  const answer = await previewer.dryRun(applyOf(item, body.body)).catch((error: unknown) => {
    refusal = error;
  });
  const stale = isManagedFieldsConversionError(refusal, update);
  // An object with no managedFields gets its first entry from an apply.
  const unrecorded = !live.metadata.managedFields?.length;
  const known = unrecorded
    ? (answer?.object.metadata.managedFields ?? []).filter((entry) => !isOwnEntry(entry, managerOf(item)))
    : (live.metadata.managedFields ?? []);
  const entries = stale ? known.map((entry) => ({ ...entry, apiVersion })) : known;
  const takeover = takeOver(entries, live, apiVersion, takeOverRulesOf(update));
  const owners = fieldOwnersIn(takeover?.entries ?? entries, item);
  const helpers = quirksOf(item.id).flatMap((quirk) => quirk.helper?.(body.body, live, owners) ?? []);
  const warnings = answer?.warnings ?? [];
  if (!takeover && !stale && helpers.length === 0) {
    if (!answer) throw refusal;
    return { after: answer.object, notes: [], warnings, direct: true };
  }
  // The helper patch can cure only a validation error.
  if (!answer && !stale && !hasStatus(refusal, 422)) throw refusal;

  const notes = helpers.map(({ note }) => note);
  if (stale) notes.push(`Its managedFields are rewritten to ${apiVersion} first.`);
  if (takeover?.from.length) notes.push(`The fields of ${takeover.from.join(', ')} are taken over first.`);
  const managedFields = takeover?.entries ?? (stale ? entries : undefined);
  const helper = patchOf(Object.assign({ metadata: { managedFields } }, ...helpers.map(({ patch }) => patch)), true);
  await previewer.dryRun(helper);

  // The apply's answer shows what it would do without the helpers.
  const base = helpers.length === 0 ? answer?.object : undefined;
  const expected = base
    ? afterApply(
        base,
        takeOver(base.metadata.managedFields ?? [], base, apiVersion, takeOverRulesOf(update))?.entries ?? [],
        update,
      )
    : estimate(
        update,
        helpers.reduce((result, { patch }) => applyMergePatch(result, patch), live),
      );
  if (base && equal(expected, base)) return { after: base, helper, notes, warnings, direct: true };
  // Dry runs cannot be chained, so one patch to the end state stands in for both steps.
  const shape = (resource: Resource): Resource => withValue(comparable(resource), ['status'], undefined);
  const patch = mergePatchBetween(shape(live), shape(expected));
  const final = await previewer.dryRun(
    patchOf(stale ? withValue(patch, ['metadata', 'managedFields'], entries) : patch, false),
  );
  return { after: final.object, helper, notes, warnings, direct: false };
}
