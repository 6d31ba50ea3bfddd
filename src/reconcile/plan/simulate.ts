import { hasStatus, type Previewer, type Write } from '../../cluster/types.js';
import { at, equal, type JsonObject, type Path } from '../../model/json.js';
import { LAST_APPLIED } from '../../model/marks.js';
import { applyMergePatch, isUnder, mergePatchBetween, withValue } from '../../model/paths.js';
import type { ManagedFields, Resource } from '../../model/resource.js';
import { UNRECORDED } from '../observe/metadata.js';
import { type Body, managerOf } from './body.js';
import { applyOf, targetFor } from './change.js';
import { comparable } from './diff.js';
import { overlay, owns, prune } from './field-set.js';
import { fieldsOf, type Holdings, holdingsOf, isOwnEntry, type Succession, takeOver } from './managers.js';
import { quirksOf } from './quirks/index.js';
import { TOOL_MARKS } from './tools.js';
import type { Item } from './types.js';

export interface Update {
  item: Item;
  live: Resource;
  body: Body;
  stripMarks: boolean;
}

interface Simulation {
  after: Resource;
  /** The patch that has to precede the apply. */
  helper?: Write;
  notes: string[];
  warnings: string[];
  /** False when the answer to the apply itself was not the last word. */
  direct: boolean;
}

function successionOf({ item, live, body, stripMarks }: Update): Succession {
  const manager = managerOf(item);
  if (item.desired.sharedAs) {
    const own = live.metadata.managedFields?.find((entry) => isOwnEntry(entry, manager))?.fieldsV1;
    const supplied = (path: Path): boolean =>
      path.length > 2 && (at(body.body, ...path) !== undefined || owns(own, live, path));
    return { manager, merge: false, keep: (path) => !supplied(path), strip: [] };
  }
  const kept = [...body.ignored, ...quirksOf(item.id).flatMap((quirk) => quirk.keeps ?? [])];
  const keptIfUnrecorded = [...kept, ...quirksOf(item.id).flatMap((quirk) => quirk.filledIn?.(live) ?? [])];
  const marks = [['metadata', 'annotations', LAST_APPLIED], ...(stripMarks ? TOOL_MARKS : [])];
  return {
    manager,
    merge: item.options.merge,
    respell: quirksOf(item.id).find((quirk) => quirk.respell)?.respell,
    keep: (path, holder) => (holder === UNRECORDED ? keptIfUnrecorded : kept).some((pattern) => isUnder(path, pattern)),
    strip: marks.filter((path) => at(live, ...path) !== undefined && at(body.body, ...path) === undefined),
  };
}

function holdingsIn(entries: ManagedFields[], item: Item): Holdings {
  return holdingsOf(entries, (entry) => isOwnEntry(entry, managerOf(item)));
}

/** What the apply leaves of `base` once our entry among `entries` is as given. */
function afterApply(base: Resource, entries: ManagedFields[], { item, body }: Update): Resource {
  const { ours, others } = holdingsIn(entries, item);
  return prune(base, ours, others, body.body) as Resource;
}

/** The result of an update, worked out with no server. */
export function estimate(update: Update, live = update.live): Resource {
  const entries = live.metadata.managedFields ?? [];
  const succession = takeOver(entries, live, update.item.resource.apiVersion, successionOf(update));
  const merged = overlay(live, update.body.body, fieldsOf(entries)) as Resource;
  return afterApply(merged, succession?.entries ?? entries, update);
}

/** What takes a live object's place: no manager's fields outlive it, while the server's defaults come again. */
export function estimateReplacement(live: Resource, body: Resource): Resource {
  const fields = fieldsOf(live.metadata.managedFields ?? []);
  const fresh = prune(overlay(live, body, fields), fields, undefined, body) as Resource;
  return withValue(fresh, ['metadata', 'resourceVersion'], live.metadata.resourceVersion);
}

// The server fails to convert a field set from a version that a CRD has dropped, or that lacks a newer field.
function blamesOldVersion(error: unknown, { item, live }: Update): boolean {
  const mixed = live.metadata.managedFields?.some((entry) => entry.apiVersion !== item.resource.apiVersion);
  return !!mixed && hasStatus(error, 500) && !/typed patch object|webhook/.test(error.message);
}

/** Asks the server what an apply, and the helper patch before it, will make of a live object. */
export async function simulate(previewer: Previewer, update: Update): Promise<Simulation> {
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
  const stale = blamesOldVersion(refusal, update);
  // An object with no managedFields gets its first entry from an apply.
  const unrecorded = !live.metadata.managedFields?.length;
  const known = unrecorded
    ? (answer?.object.metadata.managedFields ?? []).filter((entry) => !isOwnEntry(entry, managerOf(item)))
    : (live.metadata.managedFields ?? []);
  const entries = stale ? known.map((entry) => ({ ...entry, apiVersion })) : known;
  const succession = takeOver(entries, live, apiVersion, successionOf(update));
  const holdings = holdingsIn(succession?.entries ?? entries, item);
  const helpers = quirksOf(item.id).flatMap((quirk) => quirk.helper?.(body.body, live, holdings) ?? []);
  const warnings = answer?.warnings ?? [];
  if (!succession && !stale && helpers.length === 0) {
    if (!answer) throw refusal;
    return { after: answer.object, notes: [], warnings, direct: true };
  }
  // Only a 422 can be the work of what the helper patch will clear away.
  if (!answer && !stale && !hasStatus(refusal, 422)) throw refusal;

  const notes = helpers.map(({ note }) => note);
  if (stale) notes.push(`Its managedFields are rewritten to ${apiVersion} first.`);
  if (succession?.from.length) notes.push(`The fields of ${succession.from.join(', ')} are taken over first.`);
  const managedFields = succession?.entries ?? (stale ? entries : undefined);
  const helper = patchOf(Object.assign({ metadata: { managedFields } }, ...helpers.map(({ patch }) => patch)), true);
  await previewer.dryRun(helper);

  // The apply's answer shows what it would do without the helpers.
  const base = helpers.length === 0 ? answer?.object : undefined;
  const expected = base
    ? afterApply(
        base,
        takeOver(base.metadata.managedFields ?? [], base, apiVersion, successionOf(update))?.entries ?? [],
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
