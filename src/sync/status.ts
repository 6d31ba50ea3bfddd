import type { Reader } from '../cluster/types.js';
import type { AppDefinition, AppRef } from '../model/app.js';
import type { AppOutcome, HistoryEntry, Outcome } from '../model/outcome.js';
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
import { healthOf } from './health.js';
import { appOutcome, holdFields, outcomeOf } from './outcome.js';
import type { Session } from './session.js';
import { ClusterSnapshot } from './snapshot.js';
import { definitionFrom, orphanWarning } from './strays.js';

export interface StatusOptions {
  apps?: string[];
  clusters?: string[];
  select?(app: AppDefinition): boolean;
}

/** An object of a kind that has no health is never read for it, and may still have been deleted. */
async function absence(
  reader: Reader,
  members: InventoryEntry[],
  seen: Observation,
): Promise<HealthVerdict | undefined> {
  for (const member of members) {
    if (!isWanted(member) || member.expired || !member.fingerprint || seen.has(keyOf(member))) continue;
    const isGone = await reader.get(targetOf(member)).then(
      (live) => !live,
      () => false,
    );
    if (isGone) return { health: 'progressing', reason: `${describe(member)}: it does not exist` };
  }
  return undefined;
}

async function statusOf(scene: ClusterSnapshot, head: InventoryConfigMap, orphaned: boolean): Promise<AppOutcome> {
  const { record } = head;
  const app = definitionFrom(record, scene.link.settings.name);
  const holds = holdsOn(scene.state.holds, [app.name]);
  const fields = { revision: record.revision, lastSync: record.history[0]?.time };
  try {
    const members = await head.members();
    const vantage = await scene.vantage(app);
    const seen = await vantage.observe(members);
    const found = await healthOf(vantage, members, seen);
    const { health, reason } = (found.health === 'healthy' && (await absence(vantage.client, members, seen))) || found;
    const { command, host } = parseHolder(head.lock);
    const underWay = head.lock && `a sync by trueup ${command} on ${host} is under way, or was cut short`;
    return appOutcome(app, {
      ...fields,
      state: orphaned ? 'orphaned' : record.state,
      health: members.length > 0 ? health : 'unknown',
      reason: underWay || (record.errors[0]?.message ?? reason),
      unchanged: members.filter(isWanted).length,
      errors: record.errors,
      warnings: orphaned ? [orphanWarning(app.name)] : (record.settled?.warnings ?? []),
      ...holdFields(holds),
    });
  } catch (error) {
    return appOutcome(app, { ...fields, errors: [problemOf(error)] });
  }
}

/** What the clusters remember of their apps, with their health now. Git is not read. */
export async function readStatus(
  session: Session,
  { apps: names = [], clusters, select }: StatusOptions = {},
): Promise<Outcome> {
  await learnClusters(session);
  const errors: Problem[] = [];
  const known = new Set(session.settings.apps.map(({ name }) => name));
  const wanted = (name: string): boolean => names.length === 0 || names.includes(name);

  async function on(cluster: string): Promise<AppOutcome[]> {
    const configured = session.settings.apps.filter(({ stages }) => stages.flat().includes(cluster));
    const listed = configured
      .filter(({ name }) => !select && wanted(name) && !name.includes('${'))
      .map(({ name }) => ({ name, cluster, integration: 'manifests' }));
    try {
      const link = await session.connection(cluster);
      const scene = new ClusterSnapshot(link, await link.state(), link.client);
      const { heads, holds, unreadable } = scene.state;
      errors.push(...unreadable.map(problemOf));
      const stored = new Set(heads.map(({ record }) => record.app));
      for (const name of stored) known.add(name);
      const inConfig = new Set(configured.flatMap(({ name, policy }) => [name, ...policy.previousNames]));
      const shown = heads.filter(
        ({ record }) => wanted(record.app) && (select?.(definitionFrom(record, cluster)) ?? true),
      );
      const found = shown.map((head) => {
        const { app, integration, origin } = head.record;
        // Whether git still holds the others takes a sync to tell.
        return statusOf(scene, head, integration === 'manifests' && !origin.set && !origin.adHoc && !inConfig.has(app));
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

  const apps = (await Promise.all(session.clusterNames(clusters).map(on)))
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

async function headOf(session: Session, { name, cluster }: AppRef): Promise<InventoryConfigMap | undefined> {
  return (await (await session.connection(cluster)).state()).headOf(name);
}

/** Newest first. */
export async function readHistory(session: Session, app: AppRef): Promise<HistoryEntry[]> {
  return (await headOf(session, app))?.record.history ?? [];
}

export async function readMembers(session: Session, app: AppRef): Promise<InventoryEntry[]> {
  return [...(await readInventory(await headOf(session, app), [], session.notes)).members.values()];
}
