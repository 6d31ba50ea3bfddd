import type { App } from '../model/app.js';
import type { Hold } from '../model/outcome.js';
import { type Problem, problemOf, TrueupError } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import {
  type AppRecord,
  applyPlan,
  assess,
  assessHook,
  awaitHealthy,
  deleteInventory,
  describeHold,
  type Execution,
  fetchHolds,
  holdsOn,
  INTERRUPTED,
  intendedMembers,
  likeRevisions,
  namesOf,
  type Plan,
  takeLock,
} from '../reconcile/index.js';
import { concluded, restated, settledOf } from './bookkeeping.js';
import type { Draft } from './draft.js';
import { rulesKeyOf } from './look.js';
import type { Turn } from './turn.js';

// Keeps the record small.
const MOST_TRIES = 50;

function intentOf(plan: Plan, record: AppRecord | undefined): AppRecord {
  const restarts = plan.restarts.map(({ restart }) => restart);
  const known = record ?? plan.inventory.record;
  const [{ inputKey }, revisions] = [plan.app, likeRevisions(plan)];
  return {
    ...restated(plan.app, known),
    contextNamespace: known?.contextNamespace ?? plan.defaultNamespace,
    revision: plan.app.revision,
    state: 'out-of-sync',
    errors: [],
    settled: undefined,
    hooksOwed: plan.hookEvent,
    hooksTried: plan.hookEvent && inputKey ? { inputKey, revisions: revisions.slice(-MOST_TRIES) } : undefined,
    restartsOwed: restarts.length > 0 ? restarts : undefined,
  };
}

function resultOf(plan: Plan, execution: Execution, locked: AppRecord, command: string): AppRecord {
  const { app } = plan;
  const errors = [...plan.errors, ...execution.errors];
  const state = errors.length > 0 ? 'failed' : 'synced';
  const record = concluded(
    locked,
    { revision: app.revision, state, errors, changes: execution.changes, command },
    plan.inventory.record,
  );
  const inputKey = execution.delivered ? app.inputKey : undefined;
  if (errors.length > 0) return { ...record, inputKey };
  const settled = execution.warnings.length === 0 ? settledOf(plan) : undefined;
  return {
    ...record,
    inputKey,
    rulesKey: rulesKeyOf(app),
    settled,
    installed: true,
    hooksOwed: undefined,
    hooksTried: undefined,
  };
}

/** Another process may have delivered a newer commit since this one read git, and that must not be undone. */
async function mayFollow({ options, catalog }: Turn, app: App, revision: string): Promise<boolean> {
  return options.mayFollow?.(app, revision) ?? !(await catalog.isOvertaken(app, revision));
}

/** Executes a plan under the app's lock. Undefined means that the cluster's state has moved: plan again. */
export async function deliver(turn: Turn, { plan, planner, key }: Draft): Promise<Execution | undefined> {
  const { scene, options, signal, progress } = turn;
  const { command } = turn.session;
  const { app } = plan;
  const { store, place } = scene.link;
  const { head, former, record } = plan.inventory;
  if (record && !(await mayFollow(turn, app, record.revision))) {
    throw new TrueupError(
      'moved',
      `${app.name} was last synced at ${record.revision.slice(0, 12)}, which may be newer than ${app.revision.slice(0, 12)}`,
    );
  }
  // A suspend that came while this was being planned must still stop it.
  const holdsNow = async (): Promise<Hold[]> => holdsOn(await fetchHolds(scene.own, place), namesOf(app));
  const [holds, secured] = await Promise.all([holdsNow(), !key || scene.secure(key)]);
  if (!secured || JSON.stringify(holds) !== JSON.stringify(plan.holds)) return undefined;

  const intended = intendedMembers(plan);
  const adds =
    !head ||
    intended.some((member) => !plan.inventory.members.has(keyOf(member)) || member.secretAt) ||
    former.length > 0;
  const { timeoutMs } = app.policy;
  const lock = await takeLock({
    client: scene.own,
    store,
    app: app.name,
    base: head,
    intent: (current) => ({ record: intentOf(plan, current), members: adds ? intended : undefined }),
    command,
    timeoutMs,
    signal,
    onWait: (detail) => progress({ phase: 'waiting', detail }),
  });
  if (!lock) return undefined;

  const vantage = await scene.vantage(app);
  const client = vantage.client.view({
    fence: () => {
      options.fence?.();
      lock.fence();
    },
  });
  const execution = await applyPlan(plan, {
    client,
    planner,
    awaitHealthy: (targets, hooks) => {
      const onProgress = (state: { done: number; total: number; detail?: string }): void =>
        progress({ phase: 'waiting', ...state });
      return awaitHealthy(client, targets, {
        cache: vantage.health,
        timeoutMs,
        signal,
        judge: hooks ? assessHook : assess,
        onProgress,
      });
    },
    checkHolds: async () => {
      const known = new Set(holds.map((hold) => JSON.stringify(hold)));
      const hold = (await holdsNow()).find((other) => !known.has(JSON.stringify(other)));
      if (!hold) return;
      const what = hold.object ? describe(hold.object) : 'the app';
      throw new TrueupError(INTERRUPTED.code, `${INTERRUPTED.message}: ${what} is now ${describeHold(hold)}`);
    },
    signal,
    onProgress: progress,
  });
  const unrecorded: Problem[] = [];
  try {
    const result = resultOf(plan, execution, lock.record, command);
    if (app.ending && result.state === 'synced' && execution.members.length === 0) await lock.dissolve();
    else await lock.release(result, execution.members);
    for (const old of former) await deleteInventory(scene.own, place, old);
  } catch (error) {
    const { code, message } = problemOf(error);
    unrecorded.push({ code, message: `The result could not be recorded: ${message}` });
  }
  return { ...execution, errors: [...execution.errors, ...unrecorded] };
}
