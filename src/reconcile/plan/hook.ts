import { digest } from '../../manifest/json.js';
import { equal } from '../../model/json.js';
import { MARK } from '../../model/marks.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { assessHook, hasHealth } from '../health/assess.js';
import type { DeleteHooks } from '../inventory/delete-hooks.js';
import { inventoryName } from '../inventory/location.js';
import { bodyOf } from './body.js';
import { plannedFor, secretPointers } from './change.js';
import { planCreate } from './create.js';
import { diffOf } from './diff.js';
import { phasesIn } from './hook-marks.js';
import { holdsData } from './kinds.js';
import { optionsOf } from './options.js';
import { claim } from './ownership.js';
import { planReplacement } from './replace.js';
import type { Item, ObjectInput, ObjectPlan, PlanDependencies, PlanInput, PlannedChange } from './types.js';
import { planUpdate } from './update.js';

/** This commit, and the earlier ones with the same input for which hooks were started and have not yet succeeded. */
export function likeRevisions({ app, inventory }: Pick<PlanInput, 'app' | 'inventory'>): string[] {
  const tried = inventory.record?.hooksTried;
  const earlier = tried && tried.inputKey === app.inputKey ? tried.revisions : [];
  return [...new Set([...earlier, app.revision])];
}

/** Whether the hook was started for this input and no sync saw it end. Starting it again would kill a slow migration. */
function isUnfinishedRun(
  { app, inventory }: Pick<PlanInput, 'app' | 'inventory'>,
  item: Item,
  live: Resource,
): boolean {
  const { annotations, uid, deletionTimestamp } = live.metadata;
  const event = inventory.record?.hooksOwed;
  if (!event) return false;
  const phases = phasesIn(item.options.hook, event);
  return (
    phases.length === 1 &&
    // It may be the run of another hook with the same name.
    equal(phases, phasesIn(optionsOf(live.metadata, app.policy.helm).hook, event)) &&
    hasHealth(item.id) &&
    likeRevisions({ app, inventory }).includes(annotations?.[MARK.revision] ?? '') &&
    annotations?.[MARK.digest] === item.digest &&
    inventory.entries.get(item.key)?.uid !== uid &&
    !deletionTimestamp &&
    assessHook(live).health !== 'failed'
  );
}

async function planRerun(
  input: ObjectInput,
  dependencies: PlanDependencies,
  item: Item,
  live: Resource,
): Promise<PlannedChange> {
  const { ours, note } = await claim(input, dependencies.ownership, item.id, live.metadata, item.resource.metadata);
  if (!ours && !note && !optionsOf(live.metadata).hook) {
    throw new TrueupError(
      'owned-elsewhere',
      'it exists and is no hook, so running this hook would delete it. Rename one of them',
    );
  }
  if ((ours || input.app.ending) && isUnfinishedRun(input, item, live)) {
    const notes = ['The run that an earlier sync began counts, and is not started over.'];
    return plannedFor(input, item, 'hook', { live, after: live, change: { notes } });
  }
  const { body } = await bodyOf(input, dependencies.allocations, item, undefined);
  const { steps, notes } = await planReplacement(dependencies.previewer, item, live, body);
  const diff = await diffOf(undefined, body, secretPointers(input, item));
  return plannedFor(input, item, 'hook', {
    steps,
    live,
    after: body,
    changedPaths: [[]],
    change: {
      verified: 'stand-in',
      diff,
      notes: notes.length > 0 ? ['Its last run has not ended, and is deleted first.', ...notes] : [],
    },
  });
}

/** One run of a hook: what is left of its last run goes, and it is created anew. */
export async function planHook(
  input: ObjectInput,
  dependencies: PlanDependencies,
  item: Item,
  live: Resource | undefined,
): Promise<ObjectPlan> {
  let result: ObjectPlan;
  if (!live) result = await planCreate(input, dependencies, item);
  else if (holdsData(item.id)) result = await planUpdate(input, dependencies, item, live, false);
  else result = { planned: await planRerun(input, dependencies, item, live) };
  const { planned } = result;
  // An earlier phase may have run the same hook, so it is planned again just before it runs.
  return planned
    ? {
        ...result,
        planned: { ...planned, deferred: true, change: { ...planned.change, action: 'hook', cause: undefined } },
      }
    : result;
}

export function deleteHooksOf({
  app,
  location,
  deleteHooks,
}: Pick<PlanInput, 'app' | 'location' | 'deleteHooks'>): DeleteHooks | undefined {
  if (app.ending || deleteHooks.length === 0) return undefined;
  const { timeoutMs, helm } = app.policy;
  const content = digest([timeoutMs, helm?.hookRules ?? null, ...deleteHooks.map((item) => item.digest)]);
  return {
    name: `${inventoryName(location, app.name)}-hooks-${content.slice(0, 12)}`,
    resources: deleteHooks.map(({ resource, desired: { source, line, secretAt } }) => ({
      resource,
      source,
      line,
      secretAt,
    })),
    timeoutMs,
    hookRules: helm?.hookRules,
  };
}
