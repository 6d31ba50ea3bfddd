import { ApiError, hasStatus, type Write } from '../../cluster/types.js';
import { groupBy } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import { groupKind, type Resource } from '../../model/resource.js';
import {
  applyOf,
  CRD,
  inParallel,
  isCustom,
  type Plan,
  type PlannedChange,
  problemWith,
  simulate,
} from '../../reconcile/index.js';
import { reasonAfter, reasonToSkip } from './limits.js';
import type { Stage } from './stage.js';

/** With neither field, the sandbox took the change. */
export interface Review {
  error?: Problem;
  /** Why the rehearsal says nothing about it. */
  skipped?: string;
}

const UNLIKE = 'the sandbox differs from the cluster here';

/** The steps of an update that waits for its CRD are made when its turn comes, as in a real run. */
async function stepsOf(stage: Stage, { steps, item, body: planned, target }: PlannedChange): Promise<Write[]> {
  if (steps.length > 0 || !item || !planned) return steps.map(({ write }) => write);
  const apply = applyOf(item, planned.body);
  const twin = await stage.client.get(target);
  if (!twin) return [apply];
  const { body } = (await stage.adapt(apply)) as { body: Resource };
  const { helper } = await simulate(stage.client, { item, live: twin, body: { ...planned, body }, stripMarks: false });
  return helper ? [helper, apply] : [apply];
}

/** Whether a refusal tells of the sandbox, whose version and kinds may not be the cluster's, and not of the change. */
function isSkew(error: ApiError, { change, target }: PlannedChange): boolean {
  if (hasStatus(error, 404)) return true;
  return change.verified === 'stand-in' && !isCustom(target.type) && hasStatus(error, 400, 500);
}

/**
 * Really makes one app's changes on the stage, in the order of a real run. `lost` holds the keys of the objects that
 * have no twin. `missed` gathers, from app to app, the changes that were not made.
 */
export async function play(
  stage: Stage,
  plan: Plan,
  lost: Set<string>,
  missed: PlannedChange[],
): Promise<Map<PlannedChange, Review>> {
  const { changes } = plan;
  const reviews = new Map<PlannedChange, Review>();
  const open = (some = changes): PlannedChange[] => some.filter((planned) => !reviews.has(planned));
  for (const planned of changes) {
    const skipped = reasonToSkip(plan, planned);
    if (skipped) reviews.set(planned, { skipped });
  }

  await inParallel(open(), async (planned) => {
    const { key, change, steps } = planned;
    if (lost.has(key) && change.action !== 'replace') reviews.set(planned, { skipped: UNLIKE });
    // What the cluster accepts as things stand, the sandbox must too, or its word is worth nothing.
    else if (change.verified === 'server' && steps[0]) {
      try {
        const write = await stage.adapt(steps[0].write);
        if (write) await stage.client.dryRun(write);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        reviews.set(planned, { skipped: UNLIKE });
      }
    }
  });

  for (const together of groupBy(changes, ({ rank }) => `${rank.phase} ${rank.wave} ${rank.tier}`).values()) {
    for (const planned of open(together)) {
      const skipped = reasonAfter(missed, planned);
      if (skipped) reviews.set(planned, { skipped });
    }
    await inParallel(open(together), async (planned) => {
      try {
        for (const step of await stepsOf(stage, planned)) {
          const write = await stage.adapt(step);
          if (write) await stage.send(write);
        }
        reviews.set(planned, {});
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        reviews.set(planned, isSkew(error, planned) ? { skipped: UNLIKE } : { error: problemWith(planned, error) });
      }
    });
    missed.push(...together.filter((planned) => reviews.get(planned)?.skipped || reviews.get(planned)?.error));
    if (together.some(({ member }) => groupKind(member) === CRD)) await stage.settleCrds();
  }
  return reviews;
}
