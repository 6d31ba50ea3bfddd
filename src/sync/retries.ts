import { digest } from '../manifest/json.js';
import { DEFAULT_RETRIES } from '../model/policy.js';
import type { Problem } from '../model/problem.js';
import { describe, groupKind } from '../model/resource.js';
import type { AppRecord, Execution, Plan, PlannedChange } from '../reconcile/index.js';

export const RETRIES_EXHAUSTED = 'retries-exhausted';

/** The same for two commits that give the app the same inputs. An app with secrets may have no input key. */
export function inputsOf({ app, items }: Plan): string {
  return app.inputKey ?? digest(items.map((item) => item.stableDigest));
}

/** A hook or a Job that the plan starts. A hook that an earlier sync began, and this one only waits for, has no paths. */
function startsRun({ change, target, changedPaths }: PlannedChange): boolean {
  if (change.action === 'hook') return changedPaths !== undefined;
  return groupKind(target.type) === 'Job.batch' && (change.action === 'create' || change.action === 'replace');
}

function runsSoFar(plan: Plan): NonNullable<AppRecord['failedRuns']>['counts'] {
  const known = plan.inventory.record?.failedRuns;
  return known?.inputs === inputsOf(plan) ? known.counts : {};
}

/** Counts the runs that this sync started in vain: hooks that did not succeed, and Jobs of an app that then failed. */
export function countFailedRuns(plan: Plan, { changes, errors, health }: Execution): AppRecord['failedRuns'] {
  if (errors.length === 0) return undefined;
  const failed = changes.filter(
    ({ action, applied, error }) => applied && (action === 'hook' ? error : health?.health === 'failed'),
  );
  const names = new Set(failed.map(describe));
  const counts = { ...runsSoFar(plan) };
  // A hook that runs in two phases is in the plan twice.
  for (const name of new Set(plan.changes.filter(startsRun).map(({ change }) => describe(change))))
    if (names.has(name)) counts[name] = (counts[name] ?? 0) + 1;
  return Object.keys(counts).length > 0 ? { inputs: inputsOf(plan), counts } : undefined;
}

/** Refuses a plan that would run a failed migration more often than `retries` allows. */
export function checkRetries(plan: Plan): Problem[] {
  const { name, policy } = plan.app;
  const retries = policy.retries ?? DEFAULT_RETRIES;
  const counts = runsSoFar(plan);
  const spent = plan.changes.find(
    (planned) =>
      planned.rank.phase !== 'on-failure' && startsRun(planned) && (counts[describe(planned.change)] ?? 0) > retries,
  );
  if (!spent) return [];
  const runs = counts[describe(spent.change)];
  const message =
    `${describe(spent.change)} failed ${runs === 1 ? 'once' : `${runs} times`} for this revision, and is not run again ` +
    `(retries = ${retries}). Push a fix, or run "trueup sync ${name}"`;
  return [{ code: RETRIES_EXHAUSTED, message, source: spent.change.source }];
}
