// How a sync changes an app's record. These are pure functions; stages/record.ts writes what they give.

import { isDeepStrictEqual } from 'node:util';
import { redact, redactedFor } from '../log/secrets.js';
import { digest } from '../manifest/json.js';
import type { AppDefinition } from '../model/app.js';
import { groupBy } from '../model/memo.js';
import { mentionsOf } from '../model/mentions.js';
import type { AppOutcome, HistoryEntry, PinnedRevision, Revisions } from '../model/outcome.js';
import type { Pin } from '../model/pin.js';
import type { Problem } from '../model/problem.js';
import { describe } from '../model/resource.js';
import { VERSION } from '../model/version.js';
import { type AppRecord, type Execution, likeRevisions, type Plan } from '../reconcile/index.js';
import { countFailedRuns, inputsOf } from './retries.js';

// Bounds that keep a record far below the size of a ConfigMap.
const MAX_HISTORY = 20;
const MAX_LISTED = 10;
const MAX_MESSAGE_LENGTH = 1000;
const MAX_SETTLED_WARNINGS = 100;
const MAX_HOOK_REVISIONS = 50;
const MAX_HEALTHY_BEFORE = 5;
const MAX_PINS_OF_A_KIND = 30;

type Inputs = Pick<AppOutcome, 'revision' | 'pins'>;

/** How a sync ended. */
export type SyncSummary = Inputs &
  Pick<AppOutcome, 'state' | 'errors' | 'changes' | 'soakUntil'> &
  Pick<HistoryEntry, 'actor'>;

/** A hash of the settings under which fingerprints are taken. When it changes, the stored ones are void. */
export function rulesKeyOf({ name, integration, namespace, policy, origin }: AppDefinition): string {
  const { ignore, prune, allowNamespaces, serviceAccount, helm, healthChecks } = policy;
  const rules = [VERSION, name, integration, namespace, ignore, prune, allowNamespaces, serviceAccount];
  return digest(JSON.stringify([...rules, ...[helm, origin.unit, healthChecks].filter(Boolean)])).slice(0, 16);
}

function storedProblems(app: string, problems: Problem[]): Problem[] {
  return problems.map((problem) => ({
    ...problem,
    message: redact(redactedFor(app, problem.message)).slice(0, MAX_MESSAGE_LENGTH),
  }));
}

/** A kind with too many pins is stored as one pin, whose version is a hash of them all. */
function storedPins(pins: Pin[] = []): Pin[] {
  return [...groupBy(pins, ({ kind }) => kind).values()].flatMap((group) => {
    const [first] = group;
    if (!first || group.length <= MAX_PINS_OF_A_KIND) return group;
    return { kind: first.kind, name: `(${group.length} inputs)`, version: digest(JSON.stringify(group)).slice(0, 16) };
  });
}

export function isSameRevision(a: PinnedRevision | undefined, b: PinnedRevision | undefined): boolean {
  const essence = (of?: PinnedRevision): unknown =>
    of && [of.revision, of.pins.map((pin) => [pin.kind, pin.name, pin.digest ?? pin.version])];
  return isDeepStrictEqual(essence(a), essence(b));
}

/** Whether the delivered revision has been seen healthy. */
export function isDeliveredHealthy(record: AppRecord | undefined): boolean {
  return !!record?.revisions.delivered && !awaitsHealth(record);
}

/** `known` while it names the same inputs, so that its time stays the first. */
function pinnedRevision({ revision, pins }: Inputs, known: PinnedRevision | undefined, time?: string): PinnedRevision {
  const next = { revision, pins: storedPins(pins), time };
  return known && isSameRevision(known, next) ? known : next;
}

function withRevision(record: AppRecord, role: 'wanted' | 'delivered', inputs: Inputs): AppRecord {
  const revision = pinnedRevision(inputs, record.revisions[role], new Date().toISOString());
  return { ...record, revisions: { ...record.revisions, [role]: revision } };
}

/** A sync that failed before it pinned its inputs leaves the wanted revision as it was. */
export function withWanted(record: AppRecord, inputs: Inputs): AppRecord {
  const { revision, pins } = inputs;
  if (!revision || (!pins && revision === record.revision)) return record;
  return { ...withRevision(record, 'wanted', inputs), revision };
}

/** Whether the delivered revision has yet to be seen healthy. After a rollback, health from an earlier delivery does not count. */
export function awaitsHealth({ revisions: { delivered, healthy } }: AppRecord): boolean {
  return !!delivered && !(isSameRevision(healthy, delivered) && (healthy?.time ?? '') >= (delivered.time ?? ''));
}

/** The record with its delivered revision as the last healthy one. */
export function withHealthy(record: AppRecord): AppRecord {
  const { delivered } = record.revisions;
  if (!delivered || !awaitsHealth(record)) return record;
  // Never before the delivery, which a machine with a faster clock may have recorded.
  const now = new Date().toISOString();
  const time = delivered.time && delivered.time > now ? delivered.time : now;
  const earlier = [record.revisions.healthy ?? [], record.healthyBefore ?? []].flat();
  const healthyBefore = earlier.filter((old) => !isSameRevision(old, delivered)).slice(0, MAX_HEALTHY_BEFORE);
  return {
    ...record,
    revisions: { ...record.revisions, healthy: { ...delivered, time } },
    healthyBefore,
    lastBreak: undefined,
  };
}

/** The recorded revisions, with what git asks for now as the wanted one. */
export function revisionsFor(inputs: Inputs, record: AppRecord | undefined): Revisions {
  const recorded = record?.revisions ?? {};
  return inputs.revision ? { ...recorded, wanted: pinnedRevision(inputs, recorded.wanted) } : recorded;
}

/** Undefined when there are more warnings than a record should hold. Each pass then plans the app again. */
export function settledOf({ app, settled }: Plan): AppRecord['settled'] {
  const fits =
    settled &&
    settled.warnings.length <= MAX_SETTLED_WARNINGS &&
    settled.warnings.every(({ message }) => message.length <= MAX_MESSAGE_LENGTH);
  return fits ? { warnings: storedProblems(app.name, settled.warnings) } : undefined;
}

/** The record, or a new one, with the app's definition as the config has it today. */
export function withDefinition(record: AppRecord | undefined, app: AppDefinition): AppRecord {
  const { serviceAccount, admin, healthChecks, soakMs, suspendedBy } = app.policy;
  // A `--repo` sync of a configured app does not make it an ad hoc app.
  const origin = record && app.origin.adHoc && !record.origin.adHoc ? record.origin : app.origin;
  return {
    serial: 0,
    revision: '',
    revisions: {},
    state: 'out-of-sync',
    errors: [],
    history: [],
    ...record,
    app: app.name,
    cluster: app.cluster,
    integration: app.integration,
    origin,
    serviceAccount,
    admin,
    healthChecks,
    soakMs,
    suspendedBy,
    publishes: app.publishes,
  };
}

/** Numbers are left out of the comparison: ports, durations and counts differ from one try to the next. */
export function isSameEnding(a: AppRecord, b: Omit<SyncSummary, 'changes'>): boolean {
  const text = (errors: Problem[]): string =>
    JSON.stringify(storedProblems(a.app, errors.slice(0, MAX_LISTED))).replace(/\d+/g, '');
  return (
    !a.awaitedPlan &&
    a.soakUntil === b.soakUntil &&
    a.state === b.state &&
    a.revision === b.revision &&
    text(a.errors) === text(b.errors)
  );
}

/** The record with one more line of history. */
export function withHistory(record: AppRecord, sync: Omit<SyncSummary, 'state'>, command: string): AppRecord {
  const { revision, pins, errors, actor } = sync;
  const applied = sync.changes.filter((change) => change.applied);
  const counts: HistoryEntry['counts'] = {};
  for (const { action } of applied) counts[action] = (counts[action] ?? 0) + 1;
  const mentions = errors.slice(0, 1).flatMap(mentionsOf);
  const entry: HistoryEntry = {
    time: new Date().toISOString(),
    revision,
    pins: pins && storedPins(pins),
    by: command,
    actor,
    ok: errors.length === 0,
    counts,
    changes: applied.slice(0, MAX_LISTED).map((change) => `${change.action} ${describe(change)}`),
    error: storedProblems(record.app, errors)[0]?.message,
    ...(mentions.length > 0 && { mentions }),
  };
  return { ...record, history: [entry, ...record.history].slice(0, MAX_HISTORY) };
}

/** The record after a sync by `command`. It joins the history if it changed something, or failed unlike `previous`. */
export function withSync(
  record: AppRecord,
  sync: SyncSummary,
  command: string,
  previous: AppRecord = record,
): AppRecord {
  const { state, errors, changes } = sync;
  const isNew = changes.some(({ applied }) => applied) || (state === 'failed' && !isSameEnding(previous, sync));
  return {
    ...withWanted(isNew ? withHistory(record, sync, command) : record, sync),
    state,
    errors: storedProblems(record.app, errors.slice(0, MAX_LISTED)),
    soakUntil: sync.soakUntil,
    awaitedPlan: undefined,
  };
}

/** A chart with no memory cannot tell whether it renders anything new, so its revision moves only if the plan delivers. */
export function releaseAfter({ app, inventory, changes }: Plan): AppRecord['release'] {
  const next = app.release?.record;
  const moves = next?.secret || changes.some(({ change }) => change.cause !== 'drift');
  return next && moves ? next : inventory.record?.release;
}

/** All that decides which changes a plan may hold, apart from the state of the cluster. */
export function approvalScope(plan: Plan): string {
  return digest([inputsOf(plan), rulesKeyOf(plan.app), plan.holds.map(({ since }) => since)]).slice(0, 16);
}

function usedUp(record: AppRecord | undefined): AppRecord['approved'] {
  return record?.approved && { id: record.approved.id };
}

/** What is stored with the lock, before the first write. After a crash it tells the next sync what is still owed. */
export function recordBeforeApply(plan: Plan, current: AppRecord | undefined): AppRecord {
  const { app, hookEvent } = plan;
  const known = current ?? plan.inventory.record;
  const restarts = plan.restarts.map(({ restart }) => restart);
  const revisions = likeRevisions(plan).slice(-MAX_HOOK_REVISIONS);
  return {
    ...withWanted(withDefinition(known, app), app),
    movedAt: plan.inventory.record?.movedAt,
    contextNamespace: known?.contextNamespace ?? plan.defaultNamespace,
    state: 'out-of-sync',
    errors: [],
    settled: undefined,
    soakUntil: undefined,
    awaitedPlan: undefined,
    approved: app.action?.approval ? { id: app.action.approval, scope: approvalScope(plan) } : usedUp(known),
    release: releaseAfter(plan),
    deleteHooks: plan.keepsDeleteHooks || app.ending ? known?.deleteHooks : plan.deleteHooks?.name,
    hooksOwed: hookEvent,
    hooksTried: hookEvent && app.inputKey ? { inputKey: app.inputKey, revisions } : undefined,
    restartsOwed: restarts.length > 0 ? restarts : undefined,
  };
}

export function stateOnSuccess({ app }: Plan): 'synced' | 'out-of-sync' {
  return app.postponed ? 'out-of-sync' : 'synced';
}

/** What is stored as the lock is released. */
export function recordAfterApply(plan: Plan, execution: Execution, locked: AppRecord, command: string): AppRecord {
  const { app } = plan;
  const errors = [...plan.errors, ...execution.errors];
  const state = errors.length > 0 ? 'failed' : stateOnSuccess(plan);
  const sync = { revision: app.revision, pins: app.pins, state, errors, changes: execution.changes } as const;
  const actor = execution.changes.some(({ cause }) => cause !== 'drift') ? app.action?.by : undefined;
  const ended = withSync(locked, { ...sync, actor }, command, plan.inventory.record);
  const record = {
    ...(execution.delivered && !app.ending ? withRevision(ended, 'delivered', app) : ended),
    inputKey: execution.delivered ? app.inputKey : undefined,
    failedRuns: countFailedRuns(plan, execution),
  };
  if (errors.length > 0) return record;
  return {
    ...record,
    rulesKey: rulesKeyOf(app),
    settled: execution.warnings.length === 0 ? settledOf(plan) : undefined,
    installed: true,
    deleteHooks: app.ending && !plan.keepsDeleteHooks ? undefined : record.deleteHooks,
    hooksOwed: undefined,
    hooksTried: undefined,
    approved: usedUp(record),
  };
}
