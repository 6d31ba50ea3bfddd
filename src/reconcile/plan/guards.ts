import { at, listAt, stringAt } from '../../model/json.js';
import { FIELD_MANAGER, OPTION } from '../../model/marks.js';
import type { Problem } from '../../model/problem.js';
import { describe, groupKind, type Metadata, type Resource, type StringMap } from '../../model/resource.js';
import { type InventoryEntry, isWanted } from '../inventory/entry.js';
import { owns } from './field-set.js';
import { keepMarksOn } from './keep-marks.js';
import { CRD, crdNameOf, holdsData } from './kinds.js';
import { isOwnEntry } from './managers.js';
import { markedApp, namesOf, provablyOurs } from './ownership.js';
import { owningTool } from './tools.js';
import type { Ownership, PlanInput } from './types.js';

/** An object that the inventory lists and git no longer wants. */
export interface PruneCandidate {
  entry: InventoryEntry;
  live: Resource;
  /** Other objects that left git and are not deleted. */
  staying: InventoryEntry[];
}

/** Why an object that left git is not deleted. */
interface PruneSkip {
  code: string;
  /** Absent when there is nothing to tell. */
  why?: string;
  /** The app that `why` names. */
  app?: string;
  /** It is not this app's any more, and leaves the inventory. */
  forget?: boolean;
  /** The reason can end with no change to the app or the object, so the next pass must check again. */
  unsettled?: boolean;
}

type GuardInput = Pick<PlanInput, 'app' | 'items' | 'inventory' | 'location'>;

type Guard = (
  candidate: PruneCandidate,
  input: GuardInput,
  ownership: Ownership,
) => PruneSkip | undefined | Promise<PruneSkip | undefined>;

/** Whether its marks ask for a delete or forbid one. trueup's own mark decides, unless it is git's and the other a person's. */
export function pruneMark({ entry, live }: PruneCandidate): boolean | undefined {
  const mark = live.metadata.annotations?.[OPTION.prune]?.toLowerCase();
  const fromGit = appliedMarks(live);
  const keptByHand = keepMarksOn(live.metadata).some((key) => !keepMarksOn(fromGit).includes(key));
  if (keptByHand && (mark === undefined || fromGit.annotations?.[OPTION.prune] !== undefined)) return false;
  // Anything but a plain yes keeps the object.
  return mark === undefined ? entry.prune : mark === 'true';
}

/** The labels and annotations that came from git. */
export function appliedMarks(live: Resource): Metadata {
  const own = live.metadata.managedFields?.find((entry) => isOwnEntry(entry, FIELD_MANAGER))?.fieldsV1;
  const applied = (field: 'labels' | 'annotations'): StringMap =>
    Object.fromEntries(
      Object.entries(live.metadata[field] ?? {}).filter(([key]) => owns(own, live, ['metadata', field, key])),
    );
  return { name: live.metadata.name, labels: applied('labels'), annotations: applied('annotations') };
}

const notOurs: Guard = ({ entry, live }, input) => {
  const tool = owningTool(live.metadata, entry, appliedMarks(live));
  if (tool) return { code: 'not-ours', why: `${tool.title} manages it now`, forget: true };
  if (provablyOurs(input, entry, live.metadata)) return undefined;
  const nextOwner = markedApp(input, live.metadata);
  const movedOn = !entry.uid || (nextOwner && !namesOf(input.app).includes(nextOwner));
  return {
    code: 'not-ours',
    why: movedOn ? undefined : 'it is no longer the object that trueup applied',
    forget: true,
  };
};

const alreadyGoing: Guard = ({ live: { metadata } }) =>
  metadata.deletionTimestamp
    ? {
        code: 'terminating',
        why: `it waits for ${metadata.finalizers?.join(', ') || 'the cluster to finish deleting it'}`,
      }
    : undefined;

const wantedByAnother: Guard = async ({ entry }, _, ownership) => {
  const nextOwner = await ownership.nextOwner(entry);
  return nextOwner
    ? {
        code: 'handed-over',
        why: `app "${nextOwner}" wants it, and takes it at its next sync`,
        app: nextOwner,
        unsettled: true,
      }
    : undefined;
};

const pruningOff: Guard = (_, input) =>
  input.app.policy.prune ? undefined : { code: 'not-pruned', why: 'pruning is off for this app' };

const markedToKeep: Guard = (candidate) =>
  pruneMark(candidate) === false || candidate.live.metadata.annotations?.[OPTION.ignore] === 'true'
    ? { code: 'kept', why: 'it is marked to be kept' }
    : undefined;

export const STRAY = `it was found by its marks after the inventory was lost. Delete it, or annotate it with ${OPTION.prune}=true`;

const foundByMarks: Guard = (candidate) =>
  candidate.entry.stray && !pruneMark(candidate) ? { code: 'stray', why: STRAY } : undefined;

const dataAtStake: Guard = (candidate) =>
  holdsData(candidate.entry) && !pruneMark(candidate)
    ? { code: 'kept', why: `it may hold data. To have it deleted, annotate it with ${OPTION.prune}=true` }
    : undefined;

const stillInUse: Guard = async ({ entry, staying }, input, ownership) => {
  const kind = groupKind(entry);
  if (kind === 'Namespace' && entry.name === input.location.namespace)
    return { code: 'kept', why: "it holds trueup's state" };
  if (kind !== 'Namespace' && kind !== CRD) return undefined;
  const needsIt = (other: { namespace: string; plural: string; group: string }): boolean =>
    (kind === CRD ? crdNameOf(other) : other.namespace) === entry.name;
  const kept = staying.find(needsIt);
  if (kept) return { code: 'kept', why: `${describe(kept)} would go with it`, unsettled: true };
  const user = input.items.some(({ id, type }) => needsIt({ ...id, ...type }))
    ? input.app.name
    : await ownership.occupant(needsIt);
  return user
    ? { code: 'kept', why: `objects of app "${user}" would go with it`, app: user, unsettled: true }
    : undefined;
};

const adoptedByController: Guard = ({ live }) => {
  const controller = listAt(live, 'metadata', 'ownerReferences').find((reference) => at(reference, 'controller'));
  return controller
    ? {
        code: 'not-ours',
        why: `${stringAt(controller, 'kind')} ${stringAt(controller, 'name')} controls it now`,
        forget: true,
      }
    : undefined;
};

const perhapsMoving: Guard = async ({ entry }, input, ownership) => {
  const heir = input.app.policy.revokes || entry.hook ? undefined : await ownership.possibleHeir(entry);
  const who = heir?.name ? `app "${heir.name}", which does not render` : 'an app that could not be listed';
  return heir && { code: 'prune-delayed', why: `it may have moved to ${who}`, app: heir.name, unsettled: true };
};

const GUARDS: Guard[] = [
  notOurs,
  alreadyGoing,
  wantedByAnother,
  pruningOff,
  markedToKeep,
  foundByMarks,
  dataAtStake,
  stillInUse,
  adoptedByController,
  perhapsMoving,
];

/** The first guard that objects decides. Undefined: the object may be deleted. */
export async function pruneSkipFor(
  candidate: PruneCandidate,
  input: GuardInput,
  ownership: Ownership,
): Promise<PruneSkip | undefined> {
  for (const guard of GUARDS) {
    const skip = await guard(candidate, input, ownership);
    if (skip) return skip;
  }
  return undefined;
}

/** Up to this many deletes are never a mass delete, unless `max_deletes` says so. */
const MASS = 20;

/** An app that renders to nothing is far more often a mistake than a wish to delete everything. */
export function emptyAppError({ app, items, inventory }: Omit<GuardInput, 'location'>): Problem | undefined {
  // Hooks may be all that is left of a chart that was switched off.
  const onlyHooks = items.length > 0 && items.every(({ options }) => options.hook);
  const hooks = onlyHooks && [...inventory.entries.values()].some(isWanted) ? app.resources.length : 0;
  if (app.resources.length > hooks || app.absent?.length || app.errors.length > 0 || app.policy.allowEmpty)
    return undefined;
  // Flux and Argo CD take an empty unit, so it is refused only where something would be deleted.
  if (app.origin.unit && (!app.policy.prune || inventory.entries.size === 0)) return undefined;
  const message = `${app.origin.path || 'The repository'} is empty: it renders to no object ${hooks > 0 ? 'but hooks' : 'at all'}. If that is meant, pass --allow-empty`;
  return { code: 'empty', message };
}

export function massDeleteError(
  { app: { policy }, inventory }: Pick<PlanInput, 'app' | 'inventory'>,
  deletes: number,
): Problem | undefined {
  const total = inventory.entries.size;
  const tooMany = policy.maxDeletes === undefined ? deletes > MASS && deletes > total / 2 : deletes > policy.maxDeletes;
  if (!tooMany || policy.allowMassDelete) return undefined;
  const limit =
    policy.maxDeletes === undefined ? 'over half of the app' : `more than max_deletes = ${policy.maxDeletes}`;
  return {
    code: 'mass-delete',
    message: `This would delete ${deletes} of ${total} objects, ${limit}. If that is meant, pass --allow-mass-delete`,
  };
}
