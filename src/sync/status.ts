import { declaredApps, isDeclared } from '../apps/index.js';
import type { Reader } from '../cluster/types.js';
import type { Logger } from '../log/logger.js';
import type { AppDefinition, AppRef } from '../model/app.js';
import type { ActionEntry, AppOutcome, HistoryEntry, Outcome } from '../model/outcome.js';
import { type Problem, problemOf, UsageError } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import { didYouMean } from '../model/suggest.js';
import {
  type HealthVerdict,
  holdsOn,
  type InventoryConfigMap,
  type InventoryEntry,
  isWanted,
  type Observation,
  parseHolder,
  readInventory,
  targetOf,
} from '../reconcile/index.js';
import { learnClusters } from './catalog.js';
import { definitionFrom, orphanWarning } from './orphans.js';
import { appOutcome, holdFields, outcomeOf, recordedFields } from './outcome.js';
import type { Session } from './session.js';
import { ClusterSnapshot } from './snapshot.js';
import { recordBreak } from './soak.js';
import { approvalFields } from './stages/approval.js';
import { healthOf } from './stages/health.js';
import { holdsInGit } from './stages/observe.js';
import { isUntouched, recordHealthy } from './stages/record.js';

/** An action in the history, and a warning's code. */
export const NO_ROLLBACK = 'no-rollback';

export interface StatusOptions {
  apps?: string[];
  clusters?: string[];
  select?(app: AppDefinition): boolean;
  /** Stores a delivered revision as healthy when it is first seen so. Without this nothing is written. */
  recordHealth?: { log: Logger; fence?: () => void };
}

/** The health check does not read objects of kinds that have no health, so it misses one that was deleted. */
async function findDeleted(
  reader: Reader,
  entries: InventoryEntry[],
  observed: Observation,
): Promise<HealthVerdict | undefined> {
  for (const entry of entries) {
    if (!isWanted(entry) || entry.expired || !entry.fingerprint || observed.has(keyOf(entry))) continue;
    const isGone = await reader.get(targetOf(entry)).then(
      (live) => !live,
      () => false,
    );
    if (isGone) return { health: 'progressing', reason: `${describe(entry)}: it does not exist` };
  }
  return undefined;
}

/** Why the daemon has not rolled back the release that failed. */
function refusedRollback({ record, actions }: InventoryConfigMap): Problem[] {
  const last = actions.find(({ action }) => action === NO_ROLLBACK || action === 'rollback');
  const stands = last?.action === NO_ROLLBACK && last.time > (record.revisions.healthy?.time ?? '');
  return stands && record.state === 'failed' ? [{ code: NO_ROLLBACK, message: last.summary }] : [];
}

async function statusOf(
  snapshot: ClusterSnapshot,
  configMap: InventoryConfigMap,
  orphaned: boolean,
  recordHealth: StatusOptions['recordHealth'],
): Promise<AppOutcome> {
  const { record } = configMap;
  const app = definitionFrom(record, snapshot.connection.settings.name);
  const holds = [...holdsInGit(app.name, record), ...holdsOn(snapshot.state.holds, [app.name])];
  const fields = recordedFields(record);
  try {
    await snapshot.connection.aliases.refuse(snapshot.connection.settings, record);
    const entries = await configMap.entries();
    const scoped = await snapshot.clientFor(app);
    const observed = await scoped.observe(entries);
    const found = await healthOf(scoped, { app, entries, live: observed, record });
    const { health, reason } =
      (found.health === 'healthy' && (await findDeleted(scoped.client, entries, observed))) || found;
    const { command, host } = parseHolder(configMap.lock);
    const underWay = configMap.lock && `a sync by trueup ${command} on ${host} is under way, or was cut short`;
    const outcome = appOutcome(app, {
      ...fields,
      state: orphaned ? 'orphaned' : record.state,
      health: entries.length > 0 ? health : 'unknown',
      healthReason: reason,
      reason: underWay || (record.errors[0]?.message ?? reason),
      unchanged: entries.filter(isWanted).length,
      errors: record.errors,
      warnings: orphaned
        ? [orphanWarning(app.name)]
        : [...(record.settled?.warnings ?? []), ...refusedRollback(configMap)],
      ...(!orphaned && !underWay && approvalFields(configMap)),
      ...holdFields(holds),
    });
    if (recordHealth) await recordBreak(snapshot, app.name, outcome, recordHealth.log);
    if (!recordHealth || outcome.health !== 'healthy' || configMap.migrated || configMap.lock) return outcome;
    const known = await readInventory(configMap, [], snapshot.fingerprints);
    if (!isUntouched(known.entries.values(), observed)) return outcome;
    const recorded = await recordHealthy(
      { app, outcome, record, entries },
      snapshot,
      { dryRun: false },
      recordHealth.log,
    );
    return { ...outcome, revisions: recordedFields(recorded.record).revisions };
  } catch (error) {
    return appOutcome(app, { ...fields, errors: [problemOf(error)] });
  }
}

/** What the clusters remember of their apps, with their health now. Git is not read. */
export async function readStatus(
  session: Session,
  { apps: names = [], clusters, select, recordHealth }: StatusOptions = {},
): Promise<Outcome> {
  await learnClusters(session);
  const errors: Problem[] = [];
  const known = new Set(session.settings.apps.map(({ name }) => name));
  const wanted = (name: string): boolean => names.length === 0 || names.includes(name);

  async function statusOn(cluster: string): Promise<AppOutcome[]> {
    const declared = declaredApps(session.settings, cluster);
    const listed = declared.filter(({ name }) => !select && wanted(name) && !name.includes('${'));
    try {
      const connection = await session.connection(cluster);
      const stateClient = connection.client.view({ fence: recordHealth?.fence });
      const snapshot = new ClusterSnapshot(connection, await connection.state(), stateClient);
      const { inventories, holds, unreadable } = snapshot.state;
      errors.push(...unreadable.map(problemOf));
      const stored = new Set(inventories.map(({ record }) => record.app));
      for (const name of stored) known.add(name);
      const inConfig = new Set(declared.flatMap(({ name, previousNames }) => [name, ...previousNames]));
      const shown = inventories.filter(
        ({ record }) => wanted(record.app) && (select?.(definitionFrom(record, cluster)) ?? true),
      );
      const found = shown.map((configMap) => {
        const { record } = configMap;
        // Only a sync can tell whether an app that was discovered in git is still there.
        const orphaned = isDeclared(record) && !record.origin.adHoc && !inConfig.has(record.app);
        return statusOf(snapshot, configMap, orphaned, recordHealth);
      });
      const fresh = listed.filter(({ name }) => !stored.has(name));
      return [
        ...(await Promise.all(found)),
        ...fresh.map((app) =>
          appOutcome(app, { state: 'out-of-sync', reason: 'never synced', ...holdFields(holdsOn(holds, [app.name])) }),
        ),
      ];
    } catch (error) {
      const problem = problemOf(error);
      if (listed.length === 0 && (names.length === 0 || names.some((name) => !known.has(name))))
        errors.push({ ...problem, message: `${cluster}: ${problem.message}` });
      return listed.map((app) => appOutcome(app, { errors: [problem], reason: problem.message }));
    }
  }

  const apps = (await Promise.all(session.clusterNames(clusters).map(statusOn)))
    .flat()
    .sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
  const missing = errors.length === 0 ? names.find((name) => !apps.some((app) => app.name === name)) : undefined;
  if (missing !== undefined) {
    throw new UsageError(
      'unknown-app',
      known.has(missing)
        ? `App "${missing}" is not on ${clusters?.join(' or ')}`
        : `There is no app "${missing}"${didYouMean(missing, known)}`,
    );
  }
  return outcomeOf(false, apps, errors);
}

async function readConfigMap(session: Session, { name, cluster }: AppRef): Promise<InventoryConfigMap | undefined> {
  return (await (await session.connection(cluster)).state()).inventoryOf(name);
}

/** Newest first. */
export async function readHistory(session: Session, app: AppRef): Promise<HistoryEntry[]> {
  return (await readConfigMap(session, app))?.record.history ?? [];
}

/** What people have done to an app, newest first. One whose push nobody has confirmed may not have happened. */
export async function readActions(session: Session, app: AppRef): Promise<ActionEntry[]> {
  return (await readConfigMap(session, app))?.actions.filter(({ status }) => status !== 'pushing') ?? [];
}

export async function readMembers(session: Session, app: AppRef): Promise<InventoryEntry[]> {
  return [...(await readInventory(await readConfigMap(session, app), [], session.fingerprints)).entries.values()];
}
