import type { App } from '../model/app.js';
import { TrueupError } from '../model/problem.js';
import { INTERRUPTED, type Ownership, type Plan, type PlannedChange, sameInput } from '../reconcile/index.js';
import { hasNews, takeNotes } from './bookkeeping.js';
import { deliver } from './deliver.js';
import { draft } from './draft.js';
import type { Gate } from './gates.js';
import { type Look, lookAt } from './look.js';
import { atRest, resultFor, withHealth } from './result.js';
import type { Result, Turn } from './turn.js';

const MOST_PLANS = 6;

interface Company {
  neighbours: Ownership;
  /** Once the apps that go first have ended: what they change. */
  earlier(): Promise<PlannedChange[]>;
  /** Once the apps that it depends on are healthy, or never will be. */
  gate(): Promise<Gate>;
}

/** One app, from the first look to its result: plan, and unless this is a dry run, deliver. */
export async function syncApp(turn: Turn, first: Look, company: Company): Promise<Result> {
  const { scene, options, signal } = turn;
  let look = first;
  for (let attempt = 0; attempt < MOST_PLANS; attempt++) {
    if (attempt > 0) look = await lookAt(turn.source, { ...turn, ...(await scene.afresh(turn.source)) });
    const { app } = look;
    if (!app) return atRest(turn, look);

    const earlier = await company.earlier();
    const drafted = await scene.planning(() => {
      if (signal?.aborted) throw new TrueupError(INTERRUPTED.code, INTERRUPTED.message);
      turn.progress({ phase: 'planning', total: app.resources.length });
      const { deep, terse } = options;
      return draft({ scene, app, look, neighbours: company.neighbours, earlier, deep, terse });
    });
    const { plan } = drafted;

    if (bringsNews(app, plan)) {
      const gate = await company.gate();
      if (gate.blocker)
        return resultFor(turn, look, plan, {
          state: 'blocked',
          reason: gate.blocker.message,
          errors: [gate.blocker, ...app.errors],
        });
      // What was planned before the wait is old by now.
      if (gate.waited && attempt === 0) continue;
    }
    const objections = (await options.review?.(plan)) ?? [];
    plan.errors.push(...objections);

    const work = plan.changes.some(
      ({ change, stuck }) => !change.error && !stuck && (plan.errors.length === 0 || change.action !== 'hook'),
    );
    if (plan.errors.length > 0 && !(work && app.policy.onError === 'continue' && objections.length === 0))
      return resultFor(turn, look, plan, {});
    if (!work) {
      const result = await withHealth(turn, resultFor(turn, look, plan, {}));
      if (!hasNews(plan)) await takeNotes(turn, plan);
      if (options.dryRun || !result.outcome.ok || !hasNews(plan)) return result;
    }
    if (options.dryRun) return withHealth(turn, resultFor(turn, look, plan, {}), false);

    const execution = await deliver(turn, drafted);
    if (!execution) continue;
    const { changes, errors, warnings, members, health } = execution;
    const fields = {
      changes,
      errors: [...plan.errors, ...errors],
      warnings: [...plan.warnings, ...warnings],
      lastSync: new Date().toISOString(),
      ...health,
    };
    const result = { ...resultFor(turn, look, plan, fields), members, recorded: true };
    return health ? result : withHealth(turn, result, false);
  }
  throw new TrueupError('conflict', `Other syncs keep changing ${turn.source.name}. Try again.`);
}

/** Repairing drift delivers nothing that its dependencies have not let through before. */
function bringsNews(app: App, plan: Plan): boolean {
  const { inventory } = plan;
  const repair = sameInput({ app, inventory }) && !inventory.record?.hooksOwed;
  const doomed = app.errors.length > 0 && app.policy.onError === 'stop';
  return !doomed && !repair && (plan.changes.length > 0 || plan.errors.length > 0);
}
