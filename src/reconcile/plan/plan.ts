import { groupBy } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import { describe, keyOf } from '../../model/resource.js';
import type { Observation } from '../observe/observe.js';
import { inParallel } from '../parallel.js';
import { autoscalersOf } from './autoscalers.js';
import { noted } from './change.js';
import { checkAddresses } from './checks/addresses.js';
import { checkCrdNames } from './checks/crd-names.js';
import { deferValidation } from './checks/deferred-validation.js';
import { checkQuotas } from './checks/quota.js';
import { markStaleDryRuns } from './checks/stale-dry-runs.js';
import { describeDeferred, doubtfulChanges } from './deferred.js';
import { emptyAppError, massDeleteError } from './guards.js';
import { deleteHooksOf } from './hook.js';
import { isPruneDelayed, planHooks } from './hook-runs.js';
import { isFoundation } from './kinds.js';
import { dryRunObject, planObject } from './object.js';
import { compareRanks, inOrder } from './order.js';
import { indexPending } from './pending.js';
import { checkPods } from './pods/index.js';
import { planPrune, planPrunes } from './prune.js';
import { planRestarts } from './restarts.js';
import type { Item, ObjectInput, ObjectPlan, Plan, PlanDependencies, PlanInput, PlannedChange } from './types.js';

/** Works out all that a sync of one app would do. It only reads and dry-runs. */
export async function planApp(located: PlanInput, dependencies: PlanDependencies): Promise<Plan> {
  const input = withUnserved(located);
  const { app, inventory, items } = input;
  const errors = [...app.errors, ...input.errors, ...[emptyAppError(input) ?? []].flat()];
  const objects = items.filter((item) => !item.options.hook);
  const observed: Observation = input.deep ? new Map() : input.observed;

  // Namespaces and CRDs first: how the rest can be dry-run depends on which of them are about to change.
  const foundations = await planObjects(
    objectInputOf(input),
    dependencies,
    objects.filter(({ id }) => isFoundation(id)),
    observed,
  );
  const pending = [...input.pending, ...changesIn(foundations)];
  const objectInput = objectInputOf({ ...input, pending });
  const rest = await planObjects(
    objectInput,
    dependencies,
    objects.filter(({ id }) => !isFoundation(id)),
    observed,
  );
  const wanted = [...foundations, ...rest];

  // An input with errors is incomplete, and proves nothing about what left git.
  const unwanted = errors.length === 0 ? await planPrunes(objectInput, dependencies, wanted) : [];

  const { hookEvent, hooks } = await planHooks(objectInput, dependencies, [...wanted, ...unwanted]);
  const results = [...wanted, ...unwanted, ...hooks];

  // Each dry run saw one object. These checks see the changes together.
  let changes = await checkAddresses(changesIn(results), objectInput, dependencies);
  changes = inOrder(await deferValidation(changes, input.pending, dependencies.previewer));
  changes = await describeDeferred(changes, objectInput, dependencies);
  changes = await checkQuotas(changes, pending, dependencies.allocations);
  changes = checkCrdNames(changes, dependencies.discovery);
  changes = markStaleDryRuns(changes, pending);
  const pods = await checkPods(changes, input.pending, objectInput, dependencies);
  changes = pods.changes;

  const restarts = await planRestarts(input, dependencies, changes);
  errors.push(...new Set([...changes, ...restarts].flatMap(({ change }) => change.error ?? [])));
  const lasting = [
    ...app.warnings,
    ...input.warnings,
    ...unwanted.flatMap((result) => (result.entry && result.warnings) || []),
  ];
  const warnings = [
    ...new Set([...lasting, ...(app.release?.notices ?? []), ...results.flatMap((result) => result.warnings ?? [])]),
    ...doubtfulChanges(changes),
    ...pods.warnings,
  ];
  changes = markStuck(input, guardPrunes(input, changes, errors, warnings));

  const entries = new Map(errors.length === 0 ? [] : inventory.entries);
  for (const { entry } of results) if (entry) entries.set(keyOf(entry), entry);
  for (const { key } of changes) entries.delete(key);
  const settled = errors.length === 0 && !results.some((result) => result.unsettled) && !app.absent?.length;
  const { spare, ...plainApp } = app;
  return {
    app: plainApp,
    prunesBySource: !!spare,
    items,
    inventory,
    holds: input.holds,
    location: input.location,
    keyed: input.keyed,
    pending,
    server: dependencies.previewer.server,
    defaultNamespace: dependencies.previewer.defaultNamespace,
    nodePortRange: dependencies.allocations.nodePortRange,
    changes,
    entries: [...entries.values()],
    unchanged: wanted.filter((result) => !result.planned).length,
    restarts,
    hookEvent,
    deleteHooks: errors.length === 0 ? deleteHooksOf(input) : undefined,
    keepsDeleteHooks: errors.length > 0 || (!!app.ending && isPruneDelayed(unwanted)),
    errors,
    warnings,
    settled: settled ? { warnings: lasting } : undefined,
  };
}

/** An object of an unknown kind is planned like any other, and its error goes with its change. */
function withUnserved(input: PlanInput): PlanInput {
  const carried = new Set(input.unserved.map(({ unserved }) => unserved?.error));
  const errors = input.errors.filter((error) => !carried.has(error));
  return { ...input, items: [...input.items, ...input.unserved], errors };
}

export type Replan = (planned: PlannedChange) => Promise<ObjectPlan>;

/** Plans single objects again while a plan is applied. By then nothing is pending, and the inventory lists `entries`. */
export function createReplanner(
  plan: Plan,
  entries: Plan['inventory']['entries'],
  dependencies: PlanDependencies,
): Replan {
  const input = objectInputOf({ ...plan, inventory: { ...plan.inventory, entries }, pending: [] });
  return ({ item, entry }) => (item ? dryRunObject(input, dependencies, item) : planPrune(input, dependencies, entry));
}

function objectInputOf(input: Pick<PlanInput, Exclude<keyof ObjectInput, 'autoscalers'>>): ObjectInput {
  const { app, items, inventory, holds, location, terse, pending } = input;
  return {
    app,
    items,
    inventory,
    holds,
    location,
    terse,
    pending: indexPending(pending),
    autoscalers: autoscalersOf(input),
  };
}

function changesIn(results: ObjectPlan[]): PlannedChange[] {
  return results.flatMap(({ planned }) => planned ?? []);
}

/** Goes kind by kind, which costs the server an eighth less than a mix. The results are in the items' order. */
async function planObjects(
  input: ObjectInput,
  dependencies: PlanDependencies,
  items: Item[],
  observed: Observation,
): Promise<ObjectPlan[]> {
  const byKind = [...groupBy([...items.entries()], ([, { id }]) => id.kind).values()].flat();
  const results = new Array<ObjectPlan>(items.length);
  await inParallel(byKind, async ([index, item]) => {
    results[index] = await planObject(input, dependencies, item, observed.get(item.key));
  });
  return results;
}

/**
 * A plan with errors prunes nothing, unless its deletes revoke access. A refused mass delete still lists its objects.
 * Adds what it finds to `errors` and `warnings`.
 */
function guardPrunes(
  input: Pick<PlanInput, 'app' | 'inventory'>,
  changes: PlannedChange[],
  errors: Problem[],
  warnings: Problem[],
): PlannedChange[] {
  const prunes = changes.filter(({ item, change }) => !item && !change.error);
  const refusal = massDeleteError(input, prunes.filter(({ change }) => change.action === 'delete').length);
  if (refusal) {
    errors.push(refusal);
    return changes.map((planned) =>
      planned.item ? planned : { ...planned, steps: [], change: { error: refusal, ...planned.change } },
    );
  }
  if (errors.length === 0 || prunes.length === 0 || input.app.policy.revokes) return changes;
  warnings.push({
    code: 'prune-delayed',
    message: `Nothing is pruned until the errors are mended; ${prunes.length} would be`,
  });
  return changes.filter(({ item, change }) => item || change.error);
}

/** `on_error = "continue"` goes on within a wave, and not past it. */
function markStuck({ app }: Pick<PlanInput, 'app'>, changes: PlannedChange[]): PlannedChange[] {
  const refused = changes.find(({ change, rank }) => change.error && ['pre-sync', 'sync'].includes(rank.phase));
  if (!refused || app.policy.onError !== 'continue') return changes;
  const end = { ...refused.rank, tier: Number.POSITIVE_INFINITY };
  const note = `It waits until ${describe(refused.change)} is mended.`;
  return changes.map((planned) => {
    const behind = planned.item && planned.rank.phase !== 'on-failure' && compareRanks(planned.rank, end) > 0;
    return behind && !planned.change.error ? { ...noted(planned, note), stuck: true } : planned;
  });
}
