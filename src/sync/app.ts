import type { App } from '../model/app.js';
import type { AppOutcome } from '../model/outcome.js';
import { TrueupError } from '../model/problem.js';
import { groupKind, keyOf } from '../model/resource.js';
import { healthProblem, INTERRUPTED, intendedMembers } from '../reconcile/execute/execute.js';
import type { HealthVerdict } from '../reconcile/execute/types.js';
import { sameInput } from '../reconcile/inventory/inventory.js';
import { createObserver } from '../reconcile/observe/observe.js';
import { listingSpotter } from '../reconcile/observe/sighting.js';
import { CRD } from '../reconcile/plan/kinds.js';
import type { Neighbours, Plan, PlannedChange } from '../reconcile/plan/types.js';
import { hasNews, settledOf } from './bookkeeping.js';
import { deliver } from './deliver.js';
import { draft } from './draft.js';
import type { Gate } from './gates.js';
import { healthOf } from './health.js';
import { type Look, lookAt, rulesKeyOf } from './look.js';
import { appOutcome, holdFields } from './outcome.js';
import type { Result, Turn } from './turn.js';

const MOST_PLANS = 6;

export interface Company {
  neighbours: Neighbours;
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
    if (attempt > 0) look = await lookAgain(turn);
    const { app } = look;
    if (!app) return atRest(turn, look);

    const earlier = await company.earlier();
    const drafted = await scene.planning(() => {
      if (signal?.aborted) throw new TrueupError(INTERRUPTED.code, INTERRUPTED.message);
      turn.progress({ phase: 'planning', total: app.resources.length });
      return draft({ scene, app, look, neighbours: company.neighbours, earlier, deep: options.deep });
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
      ({ change }) => !change.error && (plan.errors.length === 0 || change.action !== 'hook'),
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

/** Past every cache, since something has just been seen to move. */
async function lookAgain(turn: Turn): Promise<Look> {
  const { link } = turn.scene;
  const { client } = await link.access(turn.source.policy);
  const observe = createObserver(client, listingSpotter(client), link.place.instance);
  return lookAt(turn.source, { ...turn, state: await link.state(true), observe });
}

/** Repairing drift delivers nothing that its dependencies have not let through before. */
function bringsNews(app: App, plan: Plan): boolean {
  const { inventory } = plan.context;
  const repair = sameInput({ app, inventory }) && !inventory.record?.hooksOwed;
  return app.errors.length === 0 && !repair && (plan.changes.length > 0 || plan.errors.length > 0);
}

function common({ revision, holds, inventory }: Look): Partial<AppOutcome> {
  return { revision, lastSync: inventory.record?.history[0]?.time, ...holdFields(holds) };
}

function atRest(turn: Turn, look: Look): Promise<Result> {
  const members = [...look.inventory.members.values()];
  const fields = common(look);
  const suspended = fields.state === 'suspended';
  const unchanged = suspended ? 0 : members.filter(({ hook, left }) => !hook && !left).length;
  const outcome = appOutcome(turn.source, {
    ...fields,
    unchanged,
    warnings: [...((!suspended && look.inventory.record?.settled?.warnings) || [])],
  });
  return withHealth(turn, { outcome, turn, members, seen: look.seen, provides: [], restarts: [] }, !suspended);
}

function resultFor(turn: Turn, look: Look, plan: Plan, fields: Partial<AppOutcome>): Result {
  const { dryRun } = turn.options;
  const errors = fields.errors ?? plan.errors;
  const pending = dryRun && errors.length === 0 && plan.changes.length + plan.restarts.length > 0;
  const changes = plan.changes.map(({ change }) => (dryRun ? change : { ...change, applied: false }));
  const outcome = appOutcome(turn.source, {
    ...common(look),
    unchanged: plan.unchanged,
    warnings: plan.warnings,
    changes,
    errors,
    ...(pending && { state: 'out-of-sync' }),
    ...fields,
  });
  const touched = new Set(dryRun ? [] : plan.changes.map(({ key }) => key));
  return {
    outcome,
    turn,
    members: dryRun || !outcome.ok ? [...look.inventory.members.values()] : intendedMembers(plan),
    seen: touched.size > 0 ? new Map([...look.seen].filter(([key]) => !touched.has(key))) : look.seen,
    // After a real run only a CRD is still on its way: the server takes a moment to serve it.
    provides: outcome.ok ? plan.changes.filter(({ target }) => dryRun || groupKind(target.type) === CRD) : [],
    restarts: plan.restarts,
  };
}

/** With `wait`, an app that has nothing to change is still no success until it is healthy. */
async function withHealth(turn: Turn, result: Result, mayWait = true): Promise<Result> {
  const { options, source, signal, progress } = turn;
  if (!options.health && !source.policy.wait) return result;
  const waits = mayWait && source.policy.wait && !options.dryRun;
  const patience = {
    timeoutMs: source.policy.timeoutMs,
    signal,
    onProgress: (state: { detail?: string }) => progress({ phase: 'waiting', ...state }),
  };
  const { health, reason }: HealthVerdict = await healthOf(
    await turn.scene.vantage(source),
    result.members,
    result.seen,
    waits ? patience : undefined,
  );
  const problem = waits ? healthProblem({ health, reason }) : undefined;
  const failure = problem && {
    ok: false,
    state: 'failed' as const,
    errors: signal?.aborted ? [INTERRUPTED, problem] : [problem],
  };
  return { ...result, outcome: { ...result.outcome, health, reason: result.outcome.reason ?? reason, ...failure } };
}

/** Keeps what a plan with nothing to do has learnt, so that the next pass need not ask again. */
async function takeNotes({ session }: Turn, plan: Plan): Promise<void> {
  const { head, record, members } = plan.context.inventory;
  if (!head || !record) return;
  const notes = { inputKey: plan.app.inputKey, rulesKey: rulesKeyOf(plan.app), settled: settledOf(plan) };
  const same =
    JSON.stringify(notes) ===
    JSON.stringify({ inputKey: record.inputKey, rulesKey: record.rulesKey, settled: record.settled });
  if (same && plan.members.every((member) => member.fingerprint === members.get(keyOf(member))?.fingerprint)) return;
  const fingerprints = Object.fromEntries(
    plan.members.flatMap((member) => (member.fingerprint ? [[keyOf(member), member.fingerprint]] : [])),
  );
  await session.notes.write(head, { ...notes, fingerprints });
}
