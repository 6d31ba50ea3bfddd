import { groupBy } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import { describe, keyOf } from '../../model/resource.js';
import { inParallel } from '../parallel.js';
import { checkAddresses } from './across/addresses.js';
import { checkCrdNames } from './across/crd-names.js';
import { doubt } from './across/doubts.js';
import { excuse } from './across/excuses.js';
import { checkQuotas } from './across/quota.js';
import { bodyOf } from './body.js';
import { memberFor, noted } from './change.js';
import { emptiness, massDelete } from './guards.js';
import { hookEventOf, phasesOf } from './hook.js';
import { isFoundation } from './kinds.js';
import { heldVerdict, judgeItem, planItem } from './object.js';
import { compareRanks, inOrder } from './order.js';
import { planExits, planLeaving } from './prune.js';
import { planRestarts } from './restarts.js';
import type { Context, Item, Plan, PlanDependencies, PlanInput, PlannedChange, Verdict } from './types.js';

function changesIn(verdicts: Verdict[]): PlannedChange[] {
  return verdicts.flatMap(({ planned }) => planned ?? []);
}

/** Asks kind by kind, which costs the server an eighth less than a mix. The verdicts are in the items' order. */
async function planItems(context: Context, items: Item[]): Promise<Verdict[]> {
  const byKind = [...groupBy([...items.entries()], ([, { id }]) => id.kind).values()].flat();
  const verdicts = new Array<Verdict>(items.length);
  await inParallel(byKind, async ([index, item]) => {
    verdicts[index] = await planItem(context, item);
  });
  return verdicts;
}

async function planHookRuns(context: Context, item: Item, event: Plan['hookEvent']): Promise<Verdict[]> {
  const phases = event && !item.options.handsOff ? phasesOf(item, event) : [];
  // Its digest is kept even when it does not run, so that only a later edit counts as one.
  const idle = { member: { ...context.inventory.members.get(item.key), ...memberFor(item), digest: item.digest } };
  const held = heldVerdict(context, item.key);
  if (held) return [{ ...held, ...idle }];
  const verdict: Verdict = phases.length > 0 ? await judgeItem(context, item) : idle;
  const { planned } = verdict;
  if (!planned) return [verdict];
  return phases.map((phase) => {
    const note = phase === 'on-failure' ? 'It runs only if the sync fails.' : `It runs as a ${phase} hook.`;
    return { ...verdict, planned: noted({ ...planned, member: idle.member, rank: { ...planned.rank, phase } }, note) };
  });
}

/** Nothing but access is pruned from a plan that has errors. A refused mass delete still lists what it would remove. */
function guardPrunes(
  context: Context,
  changes: PlannedChange[],
  errors: Problem[],
  warnings: Problem[],
): PlannedChange[] {
  const exits = changes.filter(({ item, change }) => !item && !change.error);
  const refusal = massDelete(context, exits.filter(({ change }) => change.action === 'delete').length);
  if (refusal) {
    errors.push(refusal);
    return changes.map((planned) =>
      planned.item ? planned : { ...planned, steps: [], change: { error: refusal, ...planned.change } },
    );
  }
  if (errors.length === 0 || exits.length === 0 || context.app.policy.revokes) return changes;
  warnings.push({
    code: 'prune-delayed',
    message: `Nothing is pruned until the errors are mended; ${exits.length} would be`,
  });
  return changes.filter(({ item, change }) => item || change.error);
}

/** `on_error = "continue"` goes on within a wave, and not past it. */
function markStuck({ app }: Context, changes: PlannedChange[]): PlannedChange[] {
  const refused = changes.find(({ change, rank }) => change.error && ['pre-sync', 'sync'].includes(rank.phase));
  if (!refused || app.policy.onError !== 'continue') return changes;
  const end = { ...refused.rank, tier: Number.POSITIVE_INFINITY };
  const note = `It waits until ${describe(refused.change)} is mended.`;
  return changes.map((planned) => {
    const behind = planned.item && planned.rank.phase !== 'on-failure' && compareRanks(planned.rank, end) > 0;
    return behind && !planned.change.error ? { ...noted(planned, note), stuck: true } : planned;
  });
}

/** Judges every object of an app. `found` is what was wrong with its input. The context can only read and dry-run. */
export async function planApp(input: PlanInput, dependencies: PlanDependencies): Promise<Plan> {
  const found = input;
  const given = contextOf(input, dependencies);
  const { app, inventory, items } = given;
  const errors = [...app.errors, ...found.errors, ...[emptiness(given) ?? []].flat()];
  const objects = items.filter((item) => !item.options.hook);

  // How the rest can be judged depends on which CRDs and namespaces are about to change.
  const foundations = objects.filter((item) => isFoundation(item.id));
  const first = await planItems(given, foundations);
  const context = { ...given, earlier: [...given.earlier, ...changesIn(first)] };
  const rest = objects.filter((item) => !isFoundation(item.id));
  const kept = [...first, ...(await planItems(context, rest))];
  // An incomplete input proves nothing about what left git.
  const complete = errors.length === 0;
  const leaving = complete ? await planExits(context, kept) : [];

  const hookEvent = app.ending ? undefined : hookEventOf(context, [...kept, ...leaving]);
  const hooks = await inParallel(
    items.filter((item) => item.options.hook),
    (item) => planHookRuns(context, item, hookEvent),
  );
  const verdicts = [...kept, ...leaving, ...hooks.flat()];

  let changes = inOrder(excuse(context, await checkAddresses(context, changesIn(verdicts))));
  changes = doubt(context, checkCrdNames(context, await checkQuotas(context, changes)));
  const restarts = await planRestarts(context, changes);
  errors.push(...new Set([...changes, ...restarts].flatMap(({ change }) => change.error ?? [])));
  const lasting = [
    ...app.warnings,
    ...found.warnings,
    ...leaving.flatMap((verdict) => (verdict.member && verdict.warnings) || []),
  ];
  const warnings = [...new Set([...lasting, ...verdicts.flatMap((verdict) => verdict.warnings ?? [])])];
  changes = markStuck(context, guardPrunes(context, changes, errors, warnings));

  const members = new Map(errors.length === 0 ? [] : inventory.members);
  for (const { member } of verdicts) if (member) members.set(keyOf(member), member);
  for (const { key } of changes) members.delete(key);
  const settled = errors.length === 0 && !verdicts.some((verdict) => verdict.unsettled) && !app.absent?.length;
  const { spare, ...plainApp } = app;
  return {
    app: plainApp,
    prunesBySource: !!spare,
    items,
    inventory,
    holds: input.holds,
    location: input.location,
    keyed: input.keyed,
    pending: context.earlier,
    server: dependencies.previewer.server,
    defaultNamespace: dependencies.previewer.defaultNamespace,
    nodePortRange: dependencies.allocations.nodePortRange,
    changes: await Promise.all(
      changes.map(async (planned) =>
        planned.item && planned.steps.length === 0 && !planned.change.error
          ? { ...planned, body: await bodyOf(context, planned.item, planned.live) }
          : planned,
      ),
    ),
    members: [...members.values()],
    unchanged: kept.filter((verdict) => !verdict.planned).length,
    restarts,
    hookEvent,
    errors,
    warnings,
    settled: settled ? { warnings: lasting } : undefined,
  };
}

function contextOf(input: Omit<PlanInput, 'errors' | 'warnings'>, dependencies: PlanDependencies): Context {
  const { location: place, observed: seen, pending: earlier } = input;
  const { ownership: neighbours, allocations: ledger } = dependencies;
  return { ...input, ...dependencies, place, seen, earlier, neighbours, ledger };
}

/** Plans single objects again while a plan is applied. */
export function createReplanner(
  plan: Plan,
  members: Plan['inventory']['members'],
  dependencies: PlanDependencies,
): (planned: PlannedChange) => Promise<Verdict> {
  const inventory = { ...plan.inventory, members };
  const context = contextOf({ ...plan, inventory, pending: [], observed: new Map(), deep: true }, dependencies);
  return ({ item, member }) => (item ? judgeItem(context, item) : planLeaving(context, member));
}
