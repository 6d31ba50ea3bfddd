import type { AppOutcome } from '../model/outcome.js';
import { groupKind, keyOf } from '../model/resource.js';
import {
  CRD,
  type HealthVerdict,
  healthProblem,
  INTERRUPTED,
  type InventoryEntry,
  intendedMembers,
  isWanted,
  matchesFingerprint,
  type Observation,
  type ObservedMetadata,
  type Plan,
} from '../reconcile/index.js';
import { healthOf } from './health.js';
import type { Look } from './look.js';
import { appOutcome, holdFields } from './outcome.js';
import type { Result, Turn } from './turn.js';

function common({ revision, holds, inventory }: Look): Partial<AppOutcome> {
  return { revision, lastSync: inventory.record?.history[0]?.time, ...holdFields(holds) };
}

/** The result of an app that needed no plan. */
export function atRest(turn: Turn, look: Look): Promise<Result> {
  const members = [...look.inventory.members.values()];
  const fields = common(look);
  const suspended = fields.state === 'suspended';
  const unchanged = suspended ? 0 : members.filter(isWanted).length;
  const outcome = appOutcome(turn.source, {
    ...fields,
    unchanged,
    warnings: [...((!suspended && look.inventory.record?.settled?.warnings) || [])],
  });
  return withHealth(turn, { outcome, turn, members, seen: look.seen, provides: [], restarts: [] }, !suspended);
}

/** What is on the cluster while the plan has not run. The inventory alone would lack what another sync has just made. */
function standingMembers({ members, changes, inventory }: Plan): InventoryEntry[] {
  const changing = new Set(changes.map(({ key }) => inventory.members.get(key)));
  return [...members, ...[...changing].flatMap((member) => member ?? [])];
}

/** A sighting from before an object changed would vouch for its old health. */
function stillSeen(members: InventoryEntry[], seen: Observation): Observation {
  const still = new Map<string, ObservedMetadata>();
  for (const member of members) {
    const key = keyOf(member);
    const sighting = seen.get(key);
    if (sighting && matchesFingerprint(member, sighting)) still.set(key, sighting);
  }
  return still;
}

export function resultFor(turn: Turn, look: Look, plan: Plan, fields: Partial<AppOutcome>): Result {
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
  const members = dryRun || !outcome.ok ? standingMembers(plan) : intendedMembers(plan);
  return {
    outcome,
    turn,
    members,
    seen: stillSeen(dryRun ? members : plan.members, look.seen),
    // After a real run only a CRD is still on its way: the server takes a moment to serve it.
    provides: outcome.ok ? plan.changes.filter(({ target }) => dryRun || groupKind(target.type) === CRD) : [],
    restarts: plan.restarts,
  };
}

/** With `wait`, an app that has nothing to change is still no success until it is healthy. */
export async function withHealth(turn: Turn, result: Result, mayWait = true): Promise<Result> {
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
