import { hasCause } from '../../cluster/causes.js';
import {
  type Discovery,
  hasStatus,
  type Previewer,
  type Reader,
  type Target,
  type Write,
} from '../../cluster/types.js';
import type { JsonObject } from '../../model/json.js';
import { FIELD_MANAGER, INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { ANY_APP, appsOn } from '../../model/mentions.js';
import { changedPaths } from '../../model/paths.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { apiVersionOf, describe, groupKind, keyOf, type Resource } from '../../model/resource.js';
import { isCustom } from '../health/assess.js';
import { type InventoryEntry, targetOf } from '../inventory/entry.js';
import { observeMetadata } from '../observe/metadata.js';
import { inParallel } from '../parallel.js';
import { concernsObject, deleteOf, failed, plannedPrune } from './change.js';
import { keepConfigInUse } from './config-in-use.js';
import { diffOf, withoutMarks } from './diff.js';
import { appliedMarks, type PruneCandidate, pruneMark, pruneSkipFor, STRAY } from './guards.js';
import { checkAllowed } from './items.js';
import { isFoundation } from './kinds.js';
import { planIfHeld } from './object.js';
import { optionsOf } from './options.js';
import { pruneRank } from './order.js';
import { claim, provablyOurs } from './ownership.js';
import { isNode, withdrawn } from './patches.js';
import type { ObjectInput, ObjectPlan, PlanDependencies, PlanInput, PlannedChange } from './types.js';

const PATCH_LEFT =
  "Git only patched it, so it stays, without git's labels and annotations. Other fields keep their values.";

function warningOn(entry: InventoryEntry, code: string, why: string): Problem {
  return { code, message: `${describe(entry)} is no longer wanted and is still there: ${why}`, source: entry.source };
}

export function strayWarning(entry: InventoryEntry): Problem {
  return warningOn(entry, 'stray', STRAY);
}

async function planDelete(
  previewer: Previewer,
  entry: InventoryEntry,
  target: Target,
  live: Resource,
): Promise<PlannedChange> {
  const write = deleteOf(target, live);
  const wave = optionsOf(appliedMarks(live)).wave;
  const planned = plannedPrune(entry, 'delete', { target, live, steps: [{ write }], rank: pruneRank(entry, wave) });
  try {
    await previewer.dryRun(write);
    return planned;
  } catch (error) {
    // Admission may allow it after earlier changes, and then its place in the order matters.
    if (hasCause(error, 'webhook-denied', 'policy-denied')) return failed(planned, error);
    throw error;
  }
}

/** While we own a field too, the next tool's apply cannot remove it. The server takes `[{}]` for none, and passes over `[]`. */
function withoutOurManager({ metadata: { managedFields = [] } }: Resource): JsonObject {
  const others = managedFields.filter(({ manager }) => manager !== FIELD_MANAGER);
  return { managedFields: others.length > 0 ? others : [{}] };
}

/**
 * Leaves the object on the cluster and removes our marks. From a shared object it removes the fields that we supplied,
 * and with `withdraws` the labels and annotations that git had set. With `handsOver` our field manager goes too.
 */
async function planRelease(
  previewer: Previewer,
  entry: InventoryEntry,
  target: Target,
  live: Resource,
  { withdraws = false, handsOver = false } = {},
): Promise<PlannedChange> {
  const { uid, resourceVersion, name, namespace } = live.metadata;
  const labels = { ...(withdraws && withdrawn(live, 'labels')), [INSTANCE_LABEL]: null };
  const annotations = {
    ...(withdraws && withdrawn(live, 'annotations')),
    ...Object.fromEntries(Object.values(MARK).map((mark) => [mark, null])),
  };
  const write: Write = entry.sharedAs
    ? {
        verb: 'apply',
        target,
        manager: entry.sharedAs,
        body: { apiVersion: live.apiVersion, kind: live.kind, metadata: { name, namespace, uid } },
      }
    : {
        verb: 'merge-patch',
        target,
        body: { metadata: { uid, resourceVersion, labels, annotations, ...(handsOver && withoutOurManager(live)) } },
      };
  const { object } = await previewer.dryRun(write);
  const change = {
    ...((entry.sharedAs || withdraws) && { diff: await diffOf(live, object, entry.secretAt), cause: 'git' as const }),
    notes: entry.sharedAs ? undefined : [withdraws ? PATCH_LEFT : "It stays, without trueup's marks."],
  };
  return plannedPrune(entry, 'update', {
    target,
    live,
    steps: [{ write }],
    changedPaths: changedPaths(withoutMarks(live), withoutMarks(object)),
    change,
  });
}

/** Deletes the object, releases it, or keeps it and says why. */
async function planCandidate(
  input: ObjectInput,
  { previewer, ownership }: PlanDependencies,
  candidate: PruneCandidate,
  target: Target,
): Promise<ObjectPlan> {
  const { entry, live } = candidate;
  const { app } = input;
  if (app.absent?.some((id) => keyOf(id) === keyOf(entry))) {
    if (live.metadata.deletionTimestamp) return { unsettled: true };
    checkAllowed(app.policy, input.location, entry);
    if (entry.kind === 'Namespace' && entry.name === input.location.namespace)
      throw new TrueupError('not-allowed', "it holds trueup's state");
    await claim(input, ownership, entry, live.metadata);
    return { planned: await planDelete(previewer, entry, target, live) };
  }
  const reason = app.spare?.(entry);
  if (reason) {
    const warning = { code: 'prune-delayed', message: `${describe(entry)} is kept: ${reason}`, source: entry.source };
    // A removed app spares its objects for the sake of others.
    return { entry, warnings: [app.ending ? { ...warning, mentions: [ANY_APP] } : warning], unsettled: true };
  }
  if (entry.sharedAs)
    return live.metadata.deletionTimestamp ? {} : { planned: await planRelease(previewer, entry, target, live) };
  if (app.ending === 'release' || entry.chartCrd)
    return provablyOurs(input, entry, live.metadata)
      ? { planned: await planRelease(previewer, entry, target, live, { handsOver: app.ending === 'release' }) }
      : {};

  const skip = await pruneSkipFor(candidate, input, ownership);
  if ((entry.patched || isNode(live)) && (!skip || skip.code === 'kept'))
    return {
      planned: await planRelease(previewer, entry, target, live, { withdraws: pruneMark(candidate) !== false }),
    };
  if (!skip) return { planned: await planDelete(previewer, entry, target, live) };
  const about = skip.app && { mentions: appsOn(app.cluster, [skip.app]) };
  const warnings = skip.why ? [{ ...warningOn(entry, skip.code, skip.why), ...about }] : [];
  if (skip.forget || (app.ending && live.metadata.deletionTimestamp))
    return { warnings, unsettled: warnings.length > 0 };
  // No inventory will be left to remember it.
  if (app.ending === 'uninstall' && skip.code !== 'prune-delayed')
    return { planned: await planRelease(previewer, entry, target, live), warnings };
  const { fingerprint } = observeMetadata(target.type, live.metadata);
  return {
    entry: { ...entry, uid: live.metadata.uid, left: true, hook: undefined, digest: undefined, fingerprint },
    warnings,
    unsettled: skip.unsettled,
  };
}

/** A 404 may only mean that its CRD has just retired that version. */
async function readInAnyVersion(reader: Reader, known: Target): Promise<{ target: Target; live?: Resource }> {
  const live = await reader.get(known);
  if (live || !isCustom(known.type)) return { target: known, live };
  for (const type of (await reader.discover({ fresh: true })).types) {
    if (groupKind(type) !== groupKind(known.type) || type.version === known.type.version) continue;
    const found = await reader.get({ ...known, type });
    if (found) return { target: { ...known, type }, live: found };
  }
  return { target: known };
}

/** Plans one object that git no longer wants. Always from a fresh read: no cache justifies a delete. */
export async function planPrune(
  input: ObjectInput,
  dependencies: PlanDependencies,
  entry: InventoryEntry,
  staying: InventoryEntry[] = [],
): Promise<ObjectPlan> {
  const held = planIfHeld(input, keyOf(entry));
  if (held) return held;
  const { discovery, previewer } = dependencies;
  const stored = targetOf(entry);
  let target = {
    ...stored,
    type:
      discovery.find(apiVersionOf(entry), entry.kind) ?? discovery.preferred(entry.group, entry.kind) ?? stored.type,
  };
  for (let attempt = 1; ; attempt++) {
    let live: Resource | undefined;
    try {
      ({ target, live } = await readInAnyVersion(previewer, target));
      return live ? await planCandidate(input, dependencies, { entry, live, staying }, target) : { gone: true };
    } catch (error) {
      if (!concernsObject(error)) throw error;
      if (hasStatus(error, 404, 409) && attempt < 5) continue;
      if (hasStatus(error, 503) && discovery.unavailable(entry.group)) {
        return {
          entry,
          warnings: [warningOn(entry, 'api-unavailable', 'its API is not answering')],
          unsettled: true,
        };
      }
      return { planned: failed(plannedPrune(entry, 'delete', { target, live }), error) };
    }
  }
}

/** The objects that left git, and what git orders deleted. */
function unwantedEntries(
  { app, inventory, items }: Pick<PlanInput, 'app' | 'inventory' | 'items'>,
  discovery: Discovery,
): InventoryEntry[] {
  // An object of an unknown kind may be listed under either scope.
  const spellings = items.flatMap((item) =>
    item.unserved ? [item.unserved.namespaced, item.unserved.clusterScoped] : item,
  );
  const wanted = new Set(spellings.flatMap((item) => ('key' in item ? item.key : [])));
  const leaving = new Map([...inventory.entries].filter(([key]) => !wanted.has(key)));
  for (const id of app.absent ?? []) {
    const type = discovery.preferred(id.group, id.kind);
    if (type && !leaving.has(keyOf(id))) leaving.set(keyOf(id), { ...id, version: type.version, plural: type.plural });
  }
  return [...leaving.values()];
}

function survivorOf({ planned, entry, warnings }: ObjectPlan): InventoryEntry[] {
  if (planned) return planned.change.action === 'delete' ? [] : [planned.entry];
  return entry && !warnings?.some(({ code }) => code === 'terminating') ? [entry] : [];
}

/** Plans all objects that left git. Namespaces and CRDs come last, since what stays in them keeps them. */
export async function planPrunes(
  input: ObjectInput,
  dependencies: PlanDependencies,
  wanted: ObjectPlan[],
): Promise<ObjectPlan[]> {
  // Two API groups may serve one object, as OpenShift's do for roles. A new spelling is no reason to delete it.
  const uids = new Set(wanted.flatMap(({ planned, entry }) => planned?.live?.metadata.uid ?? entry?.uid ?? []));
  const entries = unwantedEntries(input, dependencies.discovery).filter(({ uid }) => !uid || !uids.has(uid));
  const planned = await inParallel(
    entries.filter((entry) => !isFoundation(entry)),
    (entry) => planPrune(input, dependencies, entry),
  );
  const contents = await keepConfigInUse(input, dependencies.previewer, planned, planned.flatMap(survivorOf));
  const staying = contents.flatMap(survivorOf).filter(({ sharedAs }) => !sharedAs);
  const foundations = await inParallel(entries.filter(isFoundation), (entry) =>
    planPrune(input, dependencies, entry, staying),
  );
  return [...contents, ...foundations];
}
