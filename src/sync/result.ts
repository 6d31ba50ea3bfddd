import type { Logger } from '../log/logger.js';
import { redactedFor } from '../log/secrets.js';
import type { AppDefinition, Resolved } from '../model/app.js';
import type { AppOutcome } from '../model/outcome.js';
import { mergePins, movedPins, type Pin } from '../model/pin.js';
import { type Problem, problemOf, TrueupError } from '../model/problem.js';
import { keyOf } from '../model/resource.js';
import {
  type AppRecord,
  type Execution,
  INTERRUPTED,
  type InventoryEntry,
  intendedEntries,
  isWanted,
  matchesFingerprint,
  type Observation,
  type ObservedMetadata,
  type Plan,
  type PlannedChange,
} from '../reconcile/index.js';
import { changesCrd } from './capabilities.js';
import { appOutcome, holdFields } from './outcome.js';
import { revisionsFor } from './record.js';
import { planDigest, waitingFields } from './stages/approval.js';
import type { ObservedState, StoredState } from './stages/observe.js';
import type { AppOptions } from './types.js';

/** How one app's sync ended: its report, and what the apps after it need to know. It keeps no rendering. */
export interface AppResult {
  app: AppDefinition;
  outcome: AppOutcome;
  /** As this sync last read or wrote it. */
  record?: AppRecord;
  /** The app's objects on the cluster. */
  entries: InventoryEntry[];
  /** The observed metadata of those that have not changed since. */
  live: Observation;
  /** Changes that the server does not show yet, and that the apps which follow are planned on top of. */
  pending: PlannedChange[];
  restarts: Plan['restarts'];
  /** It was not healthy at first, whatever its health is now. */
  waited?: boolean;
}

function storedFields({ holds, inventory }: StoredState): Partial<AppOutcome> {
  return { lastSync: inventory.record?.history[0]?.time, ...holdFields(holds) };
}

/** Without rendering, the kinds of input that only a rendering finds are known from the last delivery. */
function pinsAtRest({ pins = [] }: Resolved, record: AppRecord | undefined): Pin[] {
  const delivered = record?.revisions.delivered?.pins ?? [];
  return mergePins(
    delivered.filter(({ kind }) => !pins.some((pin) => pin.kind === kind)),
    pins,
  );
}

/** For an app that needed no plan: nothing has moved, or it is suspended and so has no `inputs`. */
export function restingResult(
  app: AppDefinition,
  inputs: Resolved | undefined,
  observed: ObservedState,
  warnings: Problem[],
): AppResult {
  const { record } = observed.inventory;
  const entries = [...observed.inventory.entries.values()];
  const fields = inputs
    ? {
        revision: inputs.revision,
        pins: pinsAtRest(inputs, record),
        unchanged: entries.filter(isWanted).length,
        warnings: [...(record?.settled?.warnings ?? []), ...warnings],
      }
    : { revision: record?.revision ?? '', pins: record?.revisions.wanted?.pins, warnings };
  const outcome = appOutcome(app, { ...fields, ...storedFields(observed) });
  return { app, outcome, record, entries, live: observed.live, pending: [], restarts: [] };
}

/** The objects before the plan runs. The inventory alone would lack those that another sync has just made. */
function entriesBefore({ entries, changes, inventory }: Plan): InventoryEntry[] {
  const changing = new Set(changes.map(({ key }) => inventory.entries.get(key)));
  return [...entries, ...[...changing].flatMap((entry) => entry ?? [])];
}

/** Metadata from before an object changed would make the health check reuse its old verdict. */
function unchangedSince(entries: InventoryEntry[], live: Observation): Observation {
  const unchanged = new Map<string, ObservedMetadata>();
  for (const entry of entries) {
    const key = keyOf(entry);
    const metadata = live.get(key);
    if (metadata && matchesFingerprint(entry, metadata)) unchanged.set(key, metadata);
  }
  return unchanged;
}

/** A tag such as `latest` is meant to move. A version number is not. */
function republished({ app, inventory }: Plan): Problem[] {
  const moved = movedPins(inventory.record?.revisions.delivered?.pins ?? [], app.pins ?? []);
  return moved.flatMap(({ name, version, from, digest, fromDigest }) => {
    if (version !== from || !/^v?\d+\.\d+\.\d+/.test(version)) return [];
    return {
      code: 'republished',
      message: `${name} ${version} was published again with other content: its digest was ${fromDigest}, and is ${digest}`,
    };
  });
}

function resultOfPlan(plan: Plan, live: Observation, dryRun: boolean, fields: Partial<AppOutcome>): AppResult {
  // The result lives as long as the pass does, so it lets go of the rendered objects.
  const { resources, absent, release, ...app } = plan.app;
  const errors = fields.errors ?? plan.errors;
  const isBehind = app.postponed || (dryRun && plan.changes.length + plan.restarts.length > 0);
  const outcome = appOutcome(app, {
    revision: app.revision,
    pins: app.pins,
    ...storedFields(plan),
    unchanged: plan.unchanged,
    changes: plan.changes.map(({ change }) => (dryRun ? change : { ...change, applied: false })),
    errors,
    ...(isBehind && errors.length === 0 && { state: 'out-of-sync', ...(app.postponed && { reason: app.postponed }) }),
    ...fields,
    warnings: [...(fields.warnings ?? plan.warnings), ...republished(plan)],
  });
  const entries = dryRun || !outcome.ok ? entriesBefore(plan) : intendedEntries(plan);
  return {
    app,
    outcome,
    record: plan.inventory.record,
    entries,
    live: unchangedSince(dryRun ? entries : plan.entries, live),
    // After a real run only a CRD is still pending: the server takes a moment to serve it.
    pending: outcome.ok ? plan.changes.filter((planned) => dryRun || changesCrd(planned)) : [],
    restarts: plan.restarts,
  };
}

/** For a plan that is not applied: a dry run, a plan with errors, or one with nothing to do. */
export function plannedResult(plan: Plan, live: Observation, { dryRun }: Pick<AppOptions, 'dryRun'>): AppResult {
  return resultOfPlan(plan, live, dryRun, {});
}

export function blockedResult(
  plan: Plan,
  live: Observation,
  { blocker, soakUntil }: { blocker: Problem; soakUntil?: string },
  { dryRun }: Pick<AppOptions, 'dryRun'>,
): AppResult {
  const errors = [blocker, ...plan.app.errors];
  return resultOfPlan(plan, live, dryRun, { state: 'blocked', reason: blocker.message, errors, soakUntil });
}

/** For a plan that waits for approval. It has not failed, and no app is planned on top of it. */
export function waitingResult(plan: Plan, live: Observation, { dryRun }: Pick<AppOptions, 'dryRun'>): AppResult {
  const fields = { ...waitingFields(plan.app.name, planDigest(plan)), errors: [] };
  return { ...resultOfPlan(plan, live, dryRun, fields), entries: entriesBefore(plan), pending: [], restarts: [] };
}

/** For drift that the daemon leaves as it is. */
export function driftedResult(plan: Plan, live: Observation): AppResult {
  const fields = {
    state: 'out-of-sync',
    reason: `self-heal is off: "trueup sync ${plan.app.name}" repairs it`,
  } as const;
  return { ...resultOfPlan(plan, live, false, fields), entries: entriesBefore(plan), pending: [], restarts: [] };
}

export function appliedResult(plan: Plan, live: Observation, execution: Execution): AppResult {
  const result = resultOfPlan(plan, live, false, {
    changes: execution.changes,
    errors: [...plan.errors, ...execution.errors],
    warnings: [...plan.warnings, ...execution.warnings],
    lastSync: new Date().toISOString(),
  });
  return { ...result, entries: execution.entries };
}

/** For a sync that a stage ended by throwing. */
export function failedResult(
  app: AppDefinition,
  inputs: Resolved | undefined,
  error: unknown,
  { signal }: Pick<AppOptions, 'signal'>,
  log: Logger,
): AppResult {
  if (!(error instanceof TrueupError)) log.debug({ app: app.name, stack: (error as Error).stack }, 'unexpected error');
  const errors = [signal?.aborted ? INTERRUPTED : problemOf(error)];
  const outcome = appOutcome(app, { revision: inputs?.revision ?? '', pins: inputs?.pins, errors });
  return { app, outcome, entries: [], live: new Map(), pending: [], restarts: [] };
}

/** The result with more errors, which fail it. */
export function withFailure(result: AppResult, errors: Problem[]): AppResult {
  if (errors.length === 0) return result;
  const { outcome } = result;
  return { ...result, outcome: { ...outcome, ok: false, state: 'failed', errors: [...outcome.errors, ...errors] } };
}

/** The outcome as users see it, with the app's three revisions. An app that is being removed has none. */
export function reportedOutcome({ app, outcome, record }: AppResult): AppOutcome {
  return redactedFor(app.name, app.ending ? outcome : { ...outcome, revisions: revisionsFor(outcome, record) });
}
