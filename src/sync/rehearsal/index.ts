import type { Reader } from '../../cluster/types.js';
import { appKey } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import type { AppOutcome, Change, Outcome } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import type { Plan, PlannedChange } from '../../reconcile/index.js';
import { play, type Review } from './play.js';
import { seed } from './seed.js';
import { Stage, type StageOptions } from './stage.js';

interface RehearsalOptions extends StageOptions {
  /** Reads the real cluster with the rights of the plan's app. */
  readerFor(plan: Plan): Promise<Reader>;
}

/** By `nameOf`. */
type Reviews = Map<string, Review>;

const nameOf = (change: Change): string => `${change.action} ${change.apiVersion} ${describe(change)}`;

const asksForRehearsal = (note: string): boolean => note.includes('--rehearse');

function reviewed(change: Change, review: Review | undefined): Change {
  if (!review || change.error) return change;
  const notes = change.notes ?? [];
  if (review.skipped) {
    if (change.verified === 'server') return change;
    const unpromised = notes.map((note) => note.replace('; --rehearse would', ''));
    return { ...change, notes: [...unpromised, `It was not rehearsed: ${review.skipped}.`] };
  }
  if (change.verified === 'server' && !review.error) return change;
  const caveat =
    change.verified === 'none' && !notes.some(asksForRehearsal)
      ? ['A rehearsal does not judge rights, webhooks, admission policies or quotas.']
      : [];
  const left = [...notes.filter((note) => !asksForRehearsal(note)), ...caveat];
  return { ...change, verified: 'rehearsal', notes: left.length > 0 ? left : undefined, error: review.error };
}

function amended(app: AppOutcome, reviews: Reviews | undefined): AppOutcome {
  const changes = app.changes.map((change) => reviewed(change, reviews?.get(nameOf(change))));
  const errors = [...(reviews?.values() ?? [])].flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return { ...app, changes };
  return { ...app, changes, ok: false, state: 'failed', errors: [...app.errors, ...errors] };
}

async function rehearseOn(
  stage: Stage,
  plans: Plan[],
  byApp: Map<string, Reviews>,
  { signal, readerFor }: RehearsalOptions,
): Promise<void> {
  const lost = await seed(stage, plans, readerFor);
  const missed: PlannedChange[] = [];
  for (const plan of plans) {
    if (signal?.aborted) throw new TrueupError('interrupted', 'stopped before the rehearsal was over');
    const reviews = await play(stage, plan, lost, missed);
    byApp.set(appKey(plan.app), new Map([...reviews].map(([{ change }, review]) => [nameOf(change), review])));
  }
}

/**
 * Really applies a dry run's plans on a throwaway server for each cluster, and adds what it found to the outcome.
 * `plans` are in the order in which they were made, so dependencies come first.
 */
export async function rehearse(outcome: Outcome, plans: Plan[], options: RehearsalOptions): Promise<Outcome> {
  const byApp = new Map<string, Reviews>();
  // An app that was planned twice counts with its last plan.
  const latest = [...new Map(plans.map((plan) => [appKey(plan.app), plan])).values()];
  const changing = latest.filter(({ changes }) => changes.some(({ change }) => !change.error));
  for (const [cluster, together] of groupBy(changing, ({ app }) => app.cluster)) {
    const [{ nodePortRange }] = together as [Plan];
    const stage = await Stage.start(nodePortRange, options);
    try {
      options.onProgress?.(`Rehearsing on a stand-in for ${cluster}`);
      await rehearseOn(stage, together, byApp, options);
    } finally {
      await stage.stop();
    }
  }
  const apps = outcome.apps.map((app) => amended(app, byApp.get(appKey(app))));
  return { ...outcome, apps, ok: outcome.ok && apps.every((app) => app.ok) };
}
