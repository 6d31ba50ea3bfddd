import { hasStatus } from '../../cluster/types.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { describe, keyOf, type Resource } from '../../model/resource.js';
import { matchesFingerprint } from '../inventory/entry.js';
import { describeHold } from '../inventory/holds.js';
import { mayLoseAutoscaler } from './autoscalers.js';
import { concernsObject, failed, memberFor, plannedFor, secretPointers, targetFor } from './change.js';
import { planCreate } from './create.js';
import { diffOf } from './diff.js';
import { incomingCrd, isNewNamespace } from './foresight.js';
import { mayRegenerate } from './generated.js';
import { planHook } from './hook.js';
import { quirksOf } from './quirks/index.js';
import type { Context, Item, Verdict } from './types.js';
import { planUpdate } from './update.js';

const ATTEMPTS = 5;

function read(context: Context, item: Item): Promise<Resource | undefined> {
  const { discovery, previewer } = context;
  const { group, kind } = item.id;
  // Until an incoming CRD serves the new version, the object is to be had in an old one.
  const type =
    (incomingCrd(context, item) &&
      !discovery.find(item.resource.apiVersion, kind) &&
      discovery.preferred(group, kind)) ||
    item.type;
  return previewer.get({ ...targetFor(item), type });
}

/** An object that was meant to remove itself stays gone until git changes it. After a failed sync it is tried again. */
function expiredVerdict({ inventory }: Context, item: Item): Verdict | undefined {
  const known = inventory.members.get(item.key);
  const delivered = known?.digest === item.digest && (known.expired || inventory.record?.state === 'synced');
  if (!delivered || !quirksOf(item.id).some((quirk) => quirk.expires?.(item.resource))) return undefined;
  return { member: { ...known, ...memberFor(item), fingerprint: undefined, expired: true } };
}

/** Asks the server about one item, whatever its fingerprint says. */
export async function judgeItem(context: Context, item: Item, likelyNew = false): Promise<Verdict> {
  const incoming = incomingCrd(context, item);
  const unborn = incoming?.isNew || isNewNamespace(context, item.id.namespace);
  if (likelyNew && !unborn && !incoming && !item.desired.sharedAs) {
    // A create-only dry run spares a GET. Any refusal may just mean that the object exists.
    const verdict = await planCreate(context, item).catch((error: unknown) => {
      if (!concernsObject(error)) throw error;
    });
    if (verdict) return verdict;
  }
  for (let attempt = 1; ; attempt++) {
    let live: Resource | undefined;
    try {
      live = unborn ? undefined : await read(context, item);
      if (item.options.hook) return await planHook(context, item, live);
      if (live) return await planUpdate(context, item, live, attempt < ATTEMPTS - 1);
      return (!unborn && expiredVerdict(context, item)) || (await planCreate(context, item));
    } catch (error) {
      if (!concernsObject(error)) throw error;
      if (hasStatus(error, 409) && attempt < ATTEMPTS) continue;
      const action = item.options.hook
        ? 'hook'
        : !live
          ? 'create'
          : context.inventory.members.has(item.key)
            ? 'update'
            : 'adopt';
      // The live object may be someone else's, and is not for this app's readers to see.
      const diff = live ? '' : await diffOf(undefined, item.resource, secretPointers(context, item));
      return { planned: failed(plannedFor(context, item, action, { live, change: { diff } }), error) };
    }
  }
}

/** The verdict on an object that a `suspend` names. */
export function heldVerdict({ holds, inventory }: Context, key: string): Verdict | undefined {
  const hold = holds.find(({ object }) => object && keyOf(object) === key);
  if (!hold?.object) return undefined;
  const warning = { code: 'suspended', message: `${describe(hold.object)} is ${describeHold(hold)}` };
  return { member: inventory.members.get(key), warnings: [warning], unsettled: true };
}

export function contestWith(rivals: string[]): string {
  return `app "${rivals.join('", "')}" wants it too. Remove it from one of them, or settle it with take_over`;
}

export async function planItem(context: Context, item: Item): Promise<Verdict> {
  const known = context.inventory.members.get(item.key);
  const kept = known && { ...known, ...memberFor(item), left: undefined };
  const held = heldVerdict(context, item.key);
  if (held) return held;
  if (item.options.handsOff) return { member: kept && { ...kept, fingerprint: undefined } };

  const rivals = item.desired.sharedAs ? [] : context.neighbours.rivals(item.key);
  const contest = contestWith(rivals);
  if (!known?.uid && rivals.some((rival) => !context.app.policy.takeOver.includes(`app:${rival}`))) {
    return {
      planned: failed(
        plannedFor(context, item, 'create', { change: { verified: 'none' } }),
        new TrueupError('contested', contest),
      ),
    };
  }
  // A new schema may drop a field that git still sets.
  const suspect =
    context.deep || incomingCrd(context, item) || mayRegenerate(context, item) || mayLoseAutoscaler(context, item);
  const still = known?.digest === item.digest && !suspect && matchesFingerprint(known, context.seen.get(item.key));
  const verdict: Verdict = still ? { member: kept } : await judgeItem(context, item, !known?.uid);
  if (rivals.length === 0) return verdict;
  const warning = { code: 'contested', message: `${describe(item.id)}: ${contest}`, source: placeOf(item.desired) };
  return { ...verdict, warnings: [...(verdict.warnings ?? []), warning], unsettled: true };
}
