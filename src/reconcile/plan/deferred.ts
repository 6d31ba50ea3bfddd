// What the plan can say of a change that no server has accepted yet.
import { changedPaths } from '../../model/paths.js';
import type { Problem } from '../../model/problem.js';
import { inParallel } from '../parallel.js';
import { bodyOf } from './body.js';
import { failedBy, secretPointers } from './change.js';
import { diffOf, withoutMarks } from './diff.js';
import { estimate } from './dry-run-update.js';
import { withPatchMark } from './patches.js';
import type { ObjectInput, PlanDependencies, PlannedChange } from './types.js';

/** Gives each change with no steps its `body`, which a rehearsal sends, and a refused update the diff that it is likely to make. */
export function describeDeferred(
  changes: PlannedChange[],
  input: ObjectInput,
  { allocations, previewer }: PlanDependencies,
): Promise<PlannedChange[]> {
  return inParallel(changes, async (planned) => {
    const { steps, change, live, refusal } = planned;
    if (!planned.item || steps.length > 0 || change.error) return planned;
    if (!refusal || !live || change.action === 'hook') {
      const after = planned.after ?? planned.item.resource;
      return { ...planned, after, body: await bodyOf(input, allocations, planned.item, live) };
    }
    const item = await withPatchMark(previewer, planned.item, live, input.inventory.entries.get(planned.key));
    const body = await bodyOf(input, allocations, item, live);
    const after = estimate({ item, live, body, stripMarks: false });
    return {
      ...planned,
      body,
      after,
      changedPaths: changedPaths(withoutMarks(live), withoutMarks(after)),
      change: { ...change, diff: await diffOf(live, after, secretPointers(input, item)) },
    };
  });
}

/** Nobody can tell what a webhook, a policy or a controller will do. So a reviewer gets to see how things stand. */
export function doubtfulChanges(changes: PlannedChange[]): Problem[] {
  return changes.flatMap(({ refusal, change }) => {
    if (!refusal || change.error || !failedBy(refusal, 'webhook-denied', 'policy-denied', 'unknown-kind')) return [];
    const message = `${refusal.problem.message.replace(/\.$/, '')}. An earlier change may cure that, so it is judged again in its turn`;
    return { ...refusal.problem, code: 'unjudged', message };
  });
}
