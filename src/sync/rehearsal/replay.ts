import { ApiError, hasStatus, type Write } from '../../cluster/types.js';
import { groupBy } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import { groupKind, type Resource } from '../../model/resource.js';
import {
  applyOf,
  CRD,
  dryRunUpdate,
  inParallel,
  isCustom,
  type Plan,
  type PlannedChange,
  problemWith,
} from '../../reconcile/index.js';
import type { SandboxCluster } from './sandbox-cluster.js';
import { missingPrerequisite, reasonToSkip } from './skip.js';

/** With neither `error` nor `skipped`, the sandbox accepted the change. */
export interface ReplayResult {
  planned: PlannedChange;
  error?: Problem;
  /** Why the change was not rehearsed. */
  skipped?: string;
}

const SANDBOX_DIFFERS = 'the sandbox differs from the cluster here';

/**
 * Applies one app's changes to the sandbox, in the order of a real sync. `notCopied` has the keys of the objects that
 * `seed` could not copy, and `earlier` the results of the apps before this one.
 */
export async function replay(
  sandbox: SandboxCluster,
  plan: Plan,
  notCopied: Set<string>,
  earlier: ReplayResult[],
): Promise<ReplayResult[]> {
  const skips = new Map(plan.changes.map((planned) => [planned, reasonToSkip(plan, planned)]));
  await inParallel(plan.changes, async (planned) => {
    if (!skips.get(planned) && (await differsFromCluster(sandbox, planned, notCopied)))
      skips.set(planned, SANDBOX_DIFFERS);
  });

  const results: ReplayResult[] = [];
  for (const batch of groupBy(plan.changes, ({ rank }) => `${rank.phase} ${rank.wave} ${rank.tier}`).values()) {
    const notApplied = [...earlier, ...results]
      .filter(({ error, skipped }) => error || skipped)
      .map(({ planned }) => planned);
    const applied = await inParallel(batch, async (planned) => {
      const skipped = skips.get(planned) ?? missingPrerequisite(notApplied, planned);
      return skipped ? { planned, skipped } : applyChange(sandbox, planned);
    });
    results.push(...applied);
    if (batch.some(({ entry }) => groupKind(entry) === CRD)) await sandbox.settleCrds();
  }
  return results;
}

/** Asked before the app's first change: the sandbox must have the object, and accept what the real server accepted. */
async function differsFromCluster(
  sandbox: SandboxCluster,
  { key, change, steps: [first] }: PlannedChange,
  notCopied: Set<string>,
): Promise<boolean> {
  if (notCopied.has(key) && change.action !== 'replace') return true;
  if (change.verified !== 'server' || !first) return false;
  try {
    const write = await sandbox.adapt(first.write);
    if (write) await sandbox.client.dryRun(write);
    return false;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return true;
  }
}

async function applyChange(sandbox: SandboxCluster, planned: PlannedChange): Promise<ReplayResult> {
  try {
    for (const step of await writesOf(sandbox, planned)) {
      const write = await sandbox.adapt(step);
      if (write) await sandbox.send(write);
    }
    return { planned };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return isVersionSkew(error, planned)
      ? { planned, skipped: SANDBOX_DIFFERS }
      : { planned, error: problemWith(planned, error) };
  }
}

/** An update that waits for its CRD has no steps in the plan, so they are worked out now, as in a real sync. */
async function writesOf(
  sandbox: SandboxCluster,
  { steps, item, body: planned, target }: PlannedChange,
): Promise<Write[]> {
  if (steps.length > 0 || !item || !planned) return steps.map(({ write }) => write);
  const apply = applyOf(item, planned.body);
  const copy = await sandbox.client.get(target);
  if (!copy) return [apply];
  const { body } = (await sandbox.adapt(apply)) as { body: Resource };
  const { helper } = await dryRunUpdate(sandbox.client, {
    item,
    live: copy,
    body: { ...planned, body },
    stripMarks: false,
  });
  return helper ? [helper, apply] : [apply];
}

/** Whether a refusal may only mean that the sandbox has another Kubernetes version, or other kinds, than the cluster. */
function isVersionSkew(error: ApiError, { change, target }: PlannedChange): boolean {
  if (hasStatus(error, 404)) return true;
  return change.verified === 'stand-in' && !isCustom(target.type) && hasStatus(error, 400, 500);
}
