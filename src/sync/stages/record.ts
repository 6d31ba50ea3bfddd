import type { Logger } from '../../log/logger.js';
import type { ActionEntry, AppOutcome } from '../../model/outcome.js';
import { fetchedKey } from '../../model/pin.js';
import { messageOf, problemOf } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import {
  type AppRecord,
  deleteInventory,
  type Execution,
  type FingerprintCache,
  hasHealth,
  type InventoryConfigMap,
  type InventoryEntry,
  intendedEntries,
  isCustom,
  isWanted,
  type Lock,
  matchesFingerprint,
  type Observation,
  type Plan,
} from '../../reconcile/index.js';
import { writeActionEvent } from '../action-event.js';
import { deliveredCommit, followedCommit, withPublished } from '../published.js';
import {
  awaitsHealth,
  isSameEnding,
  recordAfterApply,
  releaseAfter,
  rulesKeyOf,
  settledOf,
  stateOnSuccess,
  withDefinition,
  withHealthy,
  withSync,
} from '../record.js';
import { type AppResult, withFailure } from '../result.js';
import type { ClusterSnapshot } from '../snapshot.js';
import { recordBreak, withHealthSeen } from '../soak.js';
import type { AppOptions } from '../types.js';
import { updateRecord } from '../update-record.js';
import { settleActions } from './actions.js';
import { dropOldDeleteHooks } from './delete-hooks.js';
import { forgetRelease } from './release.js';

// These are failures of the attempt rather than of the app, or of the stored state that would record them.
const UNRECORDED_CODES = new Set([
  'unreachable',
  'unauthorized',
  'interrupted',
  'locked',
  'moved',
  'other-source',
  'plan-moved',
  'same-cluster',
  'state-damaged',
  'state-elsewhere',
  'state-too-new',
]);

export function isFailureOfAttempt({ errors }: Pick<AppOutcome, 'errors'>): boolean {
  return UNRECORDED_CODES.has(errors[0]?.code ?? '');
}

/** Stores how the apply went, and releases the lock in the same write. */
export async function recordApplied(
  result: AppResult,
  plan: Plan,
  execution: Execution,
  actions: ActionEntry[],
  lock: Lock,
  cluster: ClusterSnapshot,
  { command }: Pick<AppOptions, 'command'>,
  log: Logger,
): Promise<AppResult> {
  const ended = withPublished(lock.record, recordAfterApply(plan, execution, lock.record, command));
  // Objects such as ConfigMaps are healthy once they exist, so an app of only those needs no check and no second write.
  const healthy =
    result.outcome.health === 'healthy' ||
    !result.entries.some((entry) => isWanted(entry) && hasHealth(entry, plan.app.policy.healthChecks));
  // A workload that had to be repaired was not running the release meanwhile.
  const waited = plan.changes.some(({ entry }) => hasHealth(entry, plan.app.policy.healthChecks));
  const seen = withHealthSeen(ended, { health: result.outcome.health, waited }) ?? ended;
  const record = healthy && runsDeliveredRevision({ ...result, record: seen }) ? withHealthy(seen) : seen;
  try {
    if (plan.app.ending && record.state === 'synced' && result.entries.length === 0) {
      await forgetRelease(plan, cluster);
      await lock.deleteInventory();
    } else await lock.release(record, result.entries, settleActions(actions, plan.app, record.state === 'synced'));
    await dropOldDeleteHooks(plan, record.deleteHooks, cluster);
    // The command that pushed these did not live to say so.
    for (const action of actions.filter(({ status }) => status === 'pushing')) {
      const inventory = { ...(plan.inventory.configMap as InventoryConfigMap), namespace: plan.location.namespace };
      await writeActionEvent(cluster.stateClient, inventory, plan.app.name, action, log);
    }
    for (const old of plan.inventory.previous) await deleteInventory(cluster.stateClient, plan.location, old);
    return { ...result, record: lock.record };
  } catch (error) {
    const { code, message } = problemOf(error);
    const problem = { code, message: `The result could not be recorded: ${message}` };
    return withFailure({ ...result, record: lock.record, pending: [] }, [problem]);
  }
}

/** So that `status` can tell of a suspension in git. It writes when one begins or ends, and never fails the sync. */
async function recordSuspension({ app }: AppResult, cluster: ClusterSnapshot, log: Logger): Promise<void> {
  const { suspendedBy } = app.policy;
  const known = cluster.connection.store.known(app.name)?.record;
  if (!known || known.suspendedBy === suspendedBy || app.ending) return;
  await updateRecord(cluster, app.name, (record) => record && { ...record, suspendedBy }).catch((error: unknown) =>
    log.warn({ app: app.name, cluster: app.cluster, error: messageOf(error) }, 'could not record the suspension'),
  );
}

/** A real run that applied nothing writes only what is news: a failure, a healthy revision, or a suspension in git. */
export async function recordUnapplied(
  result: AppResult,
  cluster: ClusterSnapshot,
  options: Pick<AppOptions, 'dryRun' | 'command' | 'mayFollow'>,
  log: Logger,
): Promise<AppResult> {
  const { app, outcome } = result;
  if (!options.dryRun) {
    await recordSuspension(result, cluster, log);
    await recordBreak(cluster, app.name, { health: outcome.health, waited: result.waited }, log);
  }
  if (outcome.ok) return outcome.health === 'healthy' ? recordHealthy(result, cluster, options, log) : result;
  const record = result.record ?? cluster.connection.store.known(app.name)?.record;
  if (options.dryRun || app.ending || isFailureOfAttempt(outcome)) return { ...result, record };
  const written = await recordFailure(result, cluster, options).catch((error: unknown) => {
    log.warn({ app: app.name, cluster: app.cluster, error: messageOf(error) }, 'could not record the failure');
  });
  return { ...result, record: written ?? record };
}

/** So that `status` can tell of a sync that failed before it wrote anything. The same failure is written once. */
async function recordFailure(
  { app, outcome }: AppResult,
  cluster: ClusterSnapshot,
  { command, mayFollow }: Pick<AppOptions, 'command' | 'mayFollow'>,
): Promise<AppRecord | undefined> {
  const known = cluster.connection.store.known(app.name)?.record;
  const failure = { ...outcome, revision: outcome.revision || (known?.revision ?? '') };
  // An older commit must not be written over the record of a sync that came between.
  const isOvertaken = (record?: AppRecord): boolean => !!record && mayFollow?.(app, fetchedKey(record)) === false;
  if (known && (isSameEnding(known, failure) || isOvertaken(known))) return undefined;
  // A first sync that fails creates no state namespace, and no inventory that would hide one under a previous name.
  // A soak is no failure, and `status` must be able to say how long is left.
  const isFirstHere = cluster.state.inventories.length === 0 && !outcome.soakUntil;
  const leavesNoTrace = isFirstHere || app.origin.adHoc || app.policy.previousNames.length;
  if (!known && leavesNoTrace) return undefined;
  return updateRecord(cluster, app.name, (record) =>
    isOvertaken(record) ? undefined : withSync(record ?? withDefinition(undefined, app), failure, command),
  );
}

/** Whether the app's health is that of its delivered revision. A suspended object or an owed restart still runs an older one. */
export function runsDeliveredRevision({
  outcome,
  record,
  entries,
}: {
  outcome: Pick<AppOutcome, 'state' | 'holds'>;
  record?: AppRecord;
  entries: InventoryEntry[];
}): boolean {
  // If all that has a health is Jobs which their TTL has removed, nothing is left to show that the revision works.
  const checked = entries.filter((entry) => isWanted(entry) && hasHealth(entry));
  if (checked.length > 0 && checked.every(({ expired }) => expired)) return false;
  const synced = ['synced', 'awaiting-approval'].includes(outcome.state) && record?.state === 'synced';
  return synced && !record.restartsOwed && !outcome.holds?.some(({ object }) => object);
}

/**
 * The same, for a caller that has no plan to tell it of drift. A hand edit of a workload or of its config may be what
 * made a bad revision healthy. Other built-in kinds are left out, since their status alone moves their fingerprint.
 */
export function isUntouched(entries: Iterable<InventoryEntry>, live: Observation): boolean {
  const matters = (entry: InventoryEntry): boolean =>
    entry.group === 'apps' || isCustom(entry) || entry.kind === 'ConfigMap' || entry.kind === 'Secret';
  return [...entries].every(
    (entry) => !isWanted(entry) || !matters(entry) || matchesFingerprint(entry, live.get(keyOf(entry))),
  );
}

/** For an app that was just seen healthy. It writes once for each delivered revision, and never fails the sync. */
export async function recordHealthy<Result extends Pick<AppResult, 'app' | 'outcome' | 'record' | 'entries'>>(
  result: Result,
  cluster: ClusterSnapshot,
  { dryRun }: Pick<AppOptions, 'dryRun'>,
  log: Logger,
): Promise<Result> {
  const { app, record } = result;
  if (dryRun || !record || !runsDeliveredRevision(result) || !awaitsHealth(record)) return result;
  // With another serial, some other sync has changed the objects since their health was read.
  const written = await updateRecord(cluster, app.name, (current) =>
    current?.serial === record.serial && awaitsHealth(current) ? withHealthy(current) : undefined,
  ).catch((error: unknown) => {
    log.warn({ app: app.name, cluster: app.cluster, error: messageOf(error) }, 'could not record the healthy revision');
  });
  return { ...result, record: written ?? record };
}

/** Whether a plan with no changes must still be recorded. New fingerprints alone go to the local cache instead. */
export function changesInventory(plan: Plan): boolean {
  const { record, previous } = plan.inventory;
  const entries = intendedEntries(plan);
  if (!record) return entries.length > 0;
  // Not the URL, which differs between those who fetch by ssh and by https.
  const definition = ({ origin, serviceAccount, admin, healthChecks, soakMs, publishes }: AppRecord): string =>
    JSON.stringify([
      origin.path,
      origin.set,
      origin.folder,
      origin.adHoc,
      serviceAccount,
      !!admin,
      healthChecks,
      origin.unit,
      soakMs,
      publishes,
    ]);
  const content = ({ uid, digest, left, expired, prune, source, mapKeys = {} }: InventoryEntry): string =>
    `${uid} ${digest} ${left} ${expired} ${prune} ${Object.values(mapKeys).flatMap(({ added = [] }) => added)} ${plan.prunesBySource && source}`;
  const differs = (entry: InventoryEntry): boolean => {
    const stored = plan.inventory.entries.get(keyOf(entry));
    return !stored || content(stored) !== content(entry);
  };
  const release = (of: AppRecord['release']): string => JSON.stringify([of?.revision, of?.lookups, of?.secret]);
  return (
    record.state !== stateOnSuccess(plan) ||
    !!record.awaitedPlan ||
    // Promotion goes by commits, so one counts even if it changes no object.
    (!!(plan.app.publishes || plan.app.subscription) && followedCommit(plan.app.pins) !== deliveredCommit(record)) ||
    !!plan.app.release?.isNew ||
    release(record.release) !== release(releaseAfter(plan)) ||
    previous.length > 0 ||
    (!plan.keepsDeleteHooks && record.deleteHooks !== plan.deleteHooks?.name) ||
    (!!plan.app.ending && entries.length === 0) ||
    definition(record) !== definition(withDefinition(record, plan.app)) ||
    entries.length !== plan.inventory.entries.size ||
    entries.some(differs)
  );
}

/** Keeps on local disk what a plan with nothing to do has found out, so that the next pass need not plan again. */
export async function cacheFingerprints(plan: Plan, cache: FingerprintCache): Promise<void> {
  const { configMap, record, entries } = plan.inventory;
  if (!configMap || !record) return;
  const keys = { inputKey: plan.app.inputKey, rulesKey: rulesKeyOf(plan.app), settled: settledOf(plan) };
  const storedKeys = { inputKey: record.inputKey, rulesKey: record.rulesKey, settled: record.settled };
  const isKnown = (entry: InventoryEntry): boolean => entry.fingerprint === entries.get(keyOf(entry))?.fingerprint;
  if (JSON.stringify(keys) === JSON.stringify(storedKeys) && plan.entries.every(isKnown)) return;
  const fingerprints = Object.fromEntries(
    plan.entries.flatMap((entry) => (entry.fingerprint ? [[keyOf(entry), entry.fingerprint]] : [])),
  );
  await cache.write(configMap, { ...keys, fingerprints });
}
