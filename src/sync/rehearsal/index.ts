import type { Reader } from '../../cluster/types.js';
import { appKey } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import type { AppOutcome, Change, Outcome } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { type Plan, unjudgedNote } from '../../reconcile/index.js';
import { type ReplayResult, replay } from './replay.js';
import { SandboxCluster, type SandboxClusterOptions } from './sandbox-cluster.js';
import { seed } from './seed.js';

interface RehearsalOptions extends SandboxClusterOptions {
  /** Reads the real cluster with the rights of the plan's app. */
  readerFor(plan: Plan): Promise<Reader>;
}

const NOT_JUDGED = 'A rehearsal does not judge rights, webhooks, admission policies or quotas.';

/**
 * Really applies a dry run's plans on a throwaway server for each cluster, and adds the results to the outcome.
 * `plans` are in the order in which they were made, so dependencies come first.
 */
export async function rehearse(outcome: Outcome, plans: Plan[], options: RehearsalOptions): Promise<Outcome> {
  // An app that was planned twice counts with its last plan.
  const latest = [...new Map(plans.map((plan) => [appKey(plan.app), plan])).values()];
  const changing = latest.filter(({ changes }) => changes.some(({ change }) => !change.error));
  const byApp = new Map<string, ReplayResult[]>();
  for (const [cluster, onCluster] of groupBy(changing, ({ app }) => app.cluster)) {
    const sandbox = await SandboxCluster.start((onCluster[0] as Plan).nodePortRange, options);
    try {
      options.onProgress?.(`Rehearsing on a stand-in for ${cluster}`);
      const notCopied = await seed(sandbox, onCluster, options.readerFor);
      const earlier: ReplayResult[] = [];
      for (const plan of onCluster) {
        if (options.signal?.aborted) throw new TrueupError('interrupted', 'stopped before the rehearsal was over');
        const results = await replay(sandbox, plan, notCopied, earlier);
        earlier.push(...results);
        byApp.set(appKey(plan.app), results);
      }
    } finally {
      await sandbox.stop();
    }
  }
  const apps = outcome.apps.map((app) => appWithResults(app, byApp.get(appKey(app)) ?? []));
  return { ...outcome, apps, ok: outcome.ok && apps.every((app) => app.ok) };
}

function changeKey(change: Change): string {
  return `${change.action} ${change.apiVersion} ${describe(change)}`;
}

function appWithResults(app: AppOutcome, results: ReplayResult[]): AppOutcome {
  const byChange = new Map(results.map((result) => [changeKey(result.planned.change), result]));
  const changes = app.changes.map((change) => changeWithResult(change, byChange.get(changeKey(change))));
  const errors = [...byChange.values()].flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return { ...app, changes };
  return { ...app, changes, ok: false, state: 'failed', errors: [...app.errors, ...errors] };
}

function changeWithResult(change: Change, result: ReplayResult | undefined): Change {
  if (!result || change.error) return change;
  // The real server's approval is worth more than the sandbox's.
  if (change.verified === 'server' && !result.error) return change;
  // The planner's notes about these rules recommend a rehearsal, which has now been tried.
  const unjudged = new Map(result.planned.unjudgedRules?.map((rules) => [unjudgedNote(rules), rules]));
  const notes = change.notes ?? [];
  if (result.skipped) {
    const kept = notes.map((note) => (unjudged.has(note) ? `${unjudged.get(note)} were not judged.` : note));
    return { ...change, notes: [...kept, `It was not rehearsed: ${result.skipped}.`] };
  }
  const kept = notes.filter((note) => !unjudged.has(note));
  if (change.verified === 'none' && unjudged.size === 0) kept.push(NOT_JUDGED);
  return { ...change, verified: 'rehearsal', notes: kept.length > 0 ? kept : undefined, error: result.error };
}
