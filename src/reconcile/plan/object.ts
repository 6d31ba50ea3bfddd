import { hasStatus } from '../../cluster/types.js';
import { appsOn } from '../../model/mentions.js';
import type { Action } from '../../model/outcome.js';
import { type Problem, placeOf, TrueupError } from '../../model/problem.js';
import { describe, keyOf, type Resource } from '../../model/resource.js';
import { hasFields, type InventoryEntry, matchesFingerprint } from '../inventory/entry.js';
import { describeHold } from '../inventory/holds.js';
import type { ObservedMetadata } from '../observe/metadata.js';
import { mayLoseAutoscaler } from './autoscalers.js';
import { concernsObject, entryFor, failed, fieldsFromGit, plannedFor, secretPointers, targetFor } from './change.js';
import { isSkippedCrd, planIfCrdStays } from './chart-crds.js';
import { planCreate } from './create.js';
import { diffOf } from './diff.js';
import { planHook } from './hook.js';
import { incomingCrd, isNewNamespace } from './pending.js';
import { quirksOf } from './quirks/index.js';
import type { Item, ObjectInput, ObjectPlan, PlanDependencies, PlanInput } from './types.js';
import { planUpdate } from './update.js';

const ATTEMPTS = 5;

/** Plans one object that git wants. The server is not asked if neither git nor the live object changed since the last sync. */
export async function planObject(
  input: ObjectInput,
  dependencies: PlanDependencies,
  item: Item,
  observed: ObservedMetadata | undefined,
): Promise<ObjectPlan> {
  const known = input.inventory.entries.get(item.key);
  const kept = known && keptEntry(known, item);
  const held = planIfHeld(input, item.key);
  if (held) return held;
  if (item.options.handsOff) return { entry: kept && { ...kept, fingerprint: undefined } };

  if (isSkippedCrd(input, item)) return {};

  const rivals = item.desired.sharedAs || item.desired.chartCrd ? [] : dependencies.ownership.rivals(item.key);
  const contest = contestWith(rivals);
  const mentions = appsOn(input.app.cluster, rivals);
  if (!known?.uid && rivals.some((rival) => !input.app.policy.takeOver.includes(`app:${rival}`))) {
    return {
      planned: failed(
        plannedFor(input, item, 'create', { change: { verified: 'none' } }),
        new TrueupError('contested', contest, undefined, mentions),
      ),
    };
  }
  // A new schema may drop a field that git still sets.
  const mayDiffer = incomingCrd(input.pending, item) || mayLoseAutoscaler(input.autoscalers, item);
  const unchanged = known?.digest === item.digest && !mayDiffer && matchesFingerprint(known, observed);
  const result: ObjectPlan = unchanged ? { entry: kept } : await dryRunObject(input, dependencies, item, !known?.uid);
  if (rivals.length === 0) return result;
  const warning = {
    code: 'contested',
    message: `${describe(item.id)}: ${contest}`,
    source: placeOf(item.desired),
    mentions,
  };
  return { ...result, warnings: [...(result.warnings ?? []), warning], unsettled: true };
}

/** The entry of an object that is not written. Mostly that is `known` itself, which spares each plan a copy of the inventory. */
function keptEntry(known: InventoryEntry, item: Item): InventoryEntry {
  const wanted = fieldsFromGit(item);
  const isSame = !known.left && !known.stray && hasFields(known, wanted);
  return isSame ? known : { ...known, ...wanted, left: undefined, stray: undefined };
}

/** Reads the live object and dry-runs its create or update. A refusal becomes a failed change. */
export async function dryRunObject(
  input: ObjectInput,
  dependencies: PlanDependencies,
  item: Item,
  likelyNew = false,
): Promise<ObjectPlan> {
  if (item.unserved) return planUnserved(input, item, item.unserved.error);
  const incoming = incomingCrd(input.pending, item);
  const cannotExist = incoming?.isNew || isNewNamespace(input.pending, item.id.namespace);
  if (likelyNew && !cannotExist && !incoming && !item.desired.sharedAs) {
    // A create-only dry run spares a GET. Any refusal may just mean that the object exists.
    const result = await planCreate(input, dependencies, item).catch((error: unknown) => {
      if (!concernsObject(error)) throw error;
    });
    if (result) return result;
  }
  for (let attempt = 1; ; attempt++) {
    let live: Resource | undefined;
    try {
      live = cannotExist ? undefined : await readLive(input, dependencies, item);
      if (item.options.hook) return await planHook(input, dependencies, item, live);
      const stays = live && (await planIfCrdStays(input, dependencies.ownership, item, live));
      if (stays) return stays;
      if (live) {
        const update = await planUpdate(input, dependencies, item, live, attempt < ATTEMPTS - 1);
        return await dependencies.newNamespaces.asPreviewed(input, item, live, update);
      }
      return (!cannotExist && planIfExpired(input, item)) || (await planCreate(input, dependencies, item));
    } catch (error) {
      if (!concernsObject(error)) throw error;
      if (hasStatus(error, 409) && attempt < ATTEMPTS) continue;
      const action = intendedAction(input, item, live);
      // The live object may be someone else's, and is not for this app's readers to see.
      const diff = live ? '' : await diffOf(undefined, item.resource, secretPointers(input, item));
      return {
        planned: failed(
          plannedFor(input, item, action, { live, changedPaths: live ? undefined : [[]], change: { diff } }),
          error,
        ),
      };
    }
  }
}

/** No server can judge it. The error stands unless an earlier change may bring its kind. */
async function planUnserved(input: ObjectInput, item: Item, error: Problem): Promise<ObjectPlan> {
  const diff = await diffOf(undefined, item.resource, secretPointers(input, item));
  return {
    planned: plannedFor(input, item, intendedAction(input, item, undefined), {
      failure: { causes: [{ type: 'unknown-kind' }] },
      change: { diff, error, verified: 'none' },
    }),
  };
}

function intendedAction({ inventory }: Pick<PlanInput, 'inventory'>, item: Item, live: Resource | undefined): Action {
  if (item.options.hook) return 'hook';
  if (!live) return 'create';
  return inventory.entries.has(item.key) ? 'update' : 'adopt';
}

function readLive(
  input: ObjectInput,
  { discovery, previewer }: PlanDependencies,
  item: Item,
): Promise<Resource | undefined> {
  const { group, kind } = item.id;
  // Until an incoming CRD serves the new version, the object can be read only in an old one.
  const type =
    (incomingCrd(input.pending, item) &&
      !discovery.find(item.resource.apiVersion, kind) &&
      discovery.preferred(group, kind)) ||
    item.type;
  return previewer.get({ ...targetFor(item), type });
}

/** An object that was meant to remove itself stays gone until git changes it. After a failed sync it is tried again. */
function planIfExpired({ inventory }: Pick<PlanInput, 'inventory'>, item: Item): ObjectPlan | undefined {
  const known = inventory.entries.get(item.key);
  const delivered = known?.digest === item.digest && (known.expired || inventory.record?.state === 'synced');
  if (!delivered || !quirksOf(item.id).some((quirk) => quirk.expires?.(item.resource))) return undefined;
  return { entry: { ...known, ...entryFor(item), fingerprint: undefined, expired: true } };
}

/** An object that a `suspend` names stays as it is. */
export function planIfHeld(
  { holds, inventory }: Pick<PlanInput, 'holds' | 'inventory'>,
  key: string,
): ObjectPlan | undefined {
  const hold = holds.find(({ object }) => object && keyOf(object) === key);
  if (!hold?.object) return undefined;
  const warning = { code: 'suspended', message: `${describe(hold.object)} is ${describeHold(hold)}` };
  return { entry: inventory.entries.get(key), warnings: [warning], unsettled: true };
}

export function contestWith(rivals: string[]): string {
  return `app "${rivals.join('", "')}" wants it too. Remove it from one of them, or settle it with take_over`;
}
