import { equal } from '../../model/json.js';
import { isWanted } from '../inventory/entry.js';
import type { HookEvent } from '../inventory/record.js';
import { inParallel } from '../parallel.js';
import { changesContent, entryFor, noted } from './change.js';
import { type Phase, phasesIn } from './hook-marks.js';
import { holdsData } from './kinds.js';
import { dryRunObject, planIfHeld } from './object.js';
import { helmTiers } from './order.js';
import type { Item, ObjectInput, ObjectPlan, PlanDependencies, PlanInput, PlannedChange } from './types.js';

/** The warnings of a prune that a later pass will try again. */
export const PRUNE_DELAYS = ['suspended', 'prune-delayed', 'api-unavailable'];

function changesSomething(planned: PlannedChange): boolean {
  const { change, live, after } = planned;
  if (change.cause === 'drift' || change.error) return false;
  if (change.action !== 'adopt') return changesContent(planned) || change.action === 'delete';
  return !equal({ ...live, metadata: null, status: null }, { ...after, metadata: null, status: null });
}

/** Why hooks run in this sync, if they do. Repairing drift, and adopting what is already so, deliver nothing new. */
export function hookEventOf(
  { app, inventory, items }: Pick<PlanInput, 'app' | 'inventory' | 'items'>,
  results: ObjectPlan[],
): HookEvent | undefined {
  const { record, entries } = inventory;
  const hooks = items.filter((item) => item.options.hook);
  if (app.policy.skipHooks) return undefined;
  if (app.ending) return hooks.length > 0 ? 'uninstall' : undefined;
  if (record?.hooksOwed && record.hooksOwed !== 'uninstall') return record.hooksOwed;
  if (hooks.length === 0) return undefined;
  const changes = results.flatMap(({ planned }) => planned ?? []);
  // A namespace or CRD that was made beforehand does not make an installation.
  const isOwn = (entry: PlannedChange['entry']): boolean => !holdsData(entry) && !entry.chartCrd;
  const adopts = changes.some(({ change, entry }) => change.action === 'adopt' && isOwn(entry));
  const existing = results.flatMap(({ planned, entry }) => (planned?.live ? planned.entry : (entry ?? [])));
  const event = record?.installed || existing.some(isOwn) ? 'upgrade' : 'install';
  const edited =
    !adopts &&
    hooks.some(
      ({ options, key, digest }) =>
        phasesIn(options.hook, event).some((phase) => phase !== 'on-failure') && entries.get(key)?.digest !== digest,
    );
  return edited || changes.some(changesSomething) ? event : undefined;
}

export function isPruneDelayed(results: ObjectPlan[]): boolean {
  return results.some(({ warnings }) => warnings?.some(({ code }) => PRUNE_DELAYS.includes(code)));
}

/** An uninstall can take several passes. Pre-delete hooks run while there are objects to delete, post-delete hooks in the last. */
function deletePhasesNotDue({ inventory }: ObjectInput, results: ObjectPlan[]): Phase[] {
  const delayed = isPruneDelayed(results);
  const deletes = results.some(({ planned }) => planned?.change.action === 'delete');
  const begins = [...inventory.entries.values()].some(isWanted) && (deletes || !delayed);
  return [...(begins ? [] : ['pre-delete' as const]), ...(delayed ? ['post-delete' as const] : [])];
}

/** One change for each of the phases. */
async function planRuns(
  input: ObjectInput,
  dependencies: PlanDependencies,
  item: Item,
  phases: Phase[],
  tier: number | undefined,
): Promise<ObjectPlan[]> {
  // Its digest is kept even when it does not run, so that only a later edit counts as one.
  const entry = { ...input.inventory.entries.get(item.key), ...entryFor(item), digest: item.digest };
  const held = planIfHeld(input, item.key);
  if (held) return [{ ...held, entry }];
  if (phases.length === 0 || item.options.handsOff) return input.app.ending || item.unserved ? [] : [{ entry }];
  const result = await dryRunObject(input, dependencies, item);
  const { planned } = result;
  if (!planned) return input.app.ending ? [] : [result];
  return phases.map((phase) => {
    const note = phase === 'on-failure' ? 'It runs only if the sync fails.' : `It runs as a ${phase} hook.`;
    const rank = { ...planned.rank, phase, tier: tier ?? planned.rank.tier };
    return { ...result, planned: noted({ ...planned, entry, rank }, note) };
  });
}

/** Plans the hooks that the plans for the app's other objects call for. */
export async function planHooks(
  input: ObjectInput,
  dependencies: PlanDependencies,
  results: ObjectPlan[],
): Promise<{ hookEvent?: HookEvent; hooks: ObjectPlan[] }> {
  const hookEvent = hookEventOf(input, results);
  const notDue = hookEvent === 'uninstall' ? deletePhasesNotDue(input, results) : [];
  const items = input.items.filter((item) => item.options.hook);
  const tiers = helmTiers(items);
  const hooks = await inParallel(items, (item) => {
    const phases = hookEvent ? phasesIn(item.options.hook, hookEvent) : [];
    return planRuns(
      input,
      dependencies,
      item,
      phases.filter((phase) => !notDue.includes(phase)),
      tiers.get(item),
    );
  });
  return { hookEvent, hooks: hooks.flat() };
}
