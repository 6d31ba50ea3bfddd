import { redact } from '../log/secrets.js';
import type { AppDefinition } from '../model/app.js';
import type { AppState, Change, HistoryEntry } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import { type AppRecord, type InventoryEntry, intendedMembers, type Plan, writeInventory } from '../reconcile/index.js';
import { rulesKeyOf } from './look.js';
import type { ClusterSnapshot } from './snapshot.js';
import type { Turn } from './turn.js';

// Bounds that keep a record far below the size of a ConfigMap.
const HISTORY = 20;
const LISTED = 10;
const MESSAGE = 1000;
const SETTLED_WARNINGS = 100;

function stored(problems: Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, message: redact(problem.message).slice(0, MESSAGE) }));
}

/** With more warnings than a record should hold, each pass finds them anew. */
export function settledOf({ settled }: Plan): AppRecord['settled'] {
  const fits =
    settled &&
    settled.warnings.length <= SETTLED_WARNINGS &&
    settled.warnings.every(({ message }) => message.length <= MESSAGE);
  return fits ? { warnings: stored(settled.warnings) } : undefined;
}

/** The record with what the config says today. */
export function restated(app: AppDefinition, record: AppRecord | undefined): AppRecord {
  const { serviceAccount, admin } = app.policy;
  // A `--repo` sync of a configured app does not take it out of the config's care.
  const origin = record && app.origin.adHoc && !record.origin.adHoc ? record.origin : app.origin;
  return {
    serial: 0,
    revision: '',
    state: 'out-of-sync',
    errors: [],
    history: [],
    ...record,
    app: app.name,
    integration: app.integration,
    origin,
    serviceAccount,
    admin,
  };
}

interface Ending {
  revision: string;
  state: AppState;
  errors: Problem[];
  changes: Change[];
  command: string;
}

// Ports, durations and counts differ from one try to the next.
function gist({ state, revision, errors }: Pick<Ending, 'state' | 'revision' | 'errors'>): string {
  return `${state} ${revision} ${JSON.stringify(stored(errors.slice(0, LISTED))).replace(/\d+/g, '')}`;
}

/** The record after a sync. The same failure again adds nothing to the history. */
export function concluded(record: AppRecord, ending: Ending, before: AppRecord | undefined = record): AppRecord {
  const { revision, state, errors, command } = ending;
  const applied = ending.changes.filter((change) => change.applied);
  const counts: HistoryEntry['counts'] = {};
  for (const { action } of applied) counts[action] = (counts[action] ?? 0) + 1;
  const entry: HistoryEntry = {
    time: new Date().toISOString(),
    revision,
    by: command,
    ok: errors.length === 0,
    counts,
    changes: applied.slice(0, LISTED).map((change) => `${change.action} ${describe(change)}`),
    error: stored(errors)[0]?.message,
  };
  const news = applied.length > 0 || (state === 'failed' && (!before || gist(before) !== gist(ending)));
  return {
    ...record,
    revision,
    state,
    errors: stored(errors.slice(0, LISTED)),
    history: news ? [entry, ...record.history].slice(0, HISTORY) : record.history,
  };
}

/** Changes a record outside any sync, unless one holds the lock: that one will have the last word. */
export async function amend(
  scene: ClusterSnapshot,
  app: string,
  change: (record: AppRecord | undefined) => AppRecord | undefined,
): Promise<void> {
  for (let attempt = 0; attempt < 5; attempt++) {
    const head = await scene.link.store.freshHead(app);
    const record = head?.lock === undefined && change(head?.record);
    if (!record || (await writeInventory(scene.own, scene.link.store, head, { record }))) return;
  }
}

/** So that `status` can tell of a sync that failed before it wrote anything. The same failure is written once. */
export async function recordFailure({ scene, source: app, options }: Turn, ending: Ending): Promise<void> {
  const known = scene.link.store.known(app.name)?.record;
  const failure = { ...ending, revision: ending.revision || (known?.revision ?? '') };
  if (known && (gist(known) === gist(failure) || options.mayFollow?.(app, known.revision) === false)) return;
  // A first sync that fails leaves no trace: no state namespace, and no inventory to hide a former one.
  if (!known && (scene.state.heads.length === 0 || app.origin.adHoc || app.policy.previousNames.length > 0)) return;
  await amend(scene, app.name, (record) => {
    // Another sync may have come between, and an older commit must not be written over its record.
    if (record && options.mayFollow?.(app, record.revision) === false) return undefined;
    return concluded(record ?? restated(app, undefined), failure);
  });
}

function provenance({ origin, serviceAccount, admin }: AppRecord): string {
  // Not the URL, which differs between those who fetch by ssh and by https.
  return JSON.stringify([origin.path, origin.set, origin.folder, origin.adHoc, serviceAccount, !!admin]);
}

function essence({ uid, digest, left, expired, prune, source }: InventoryEntry, withSource: boolean): string {
  return `${uid} ${digest} ${left} ${expired} ${prune} ${withSource && source}`;
}

/** Whether a plan with no changes still has something to tell the inventory. Fresh fingerprints alone are not enough. */
export function hasNews(plan: Plan): boolean {
  const { app } = plan;
  const { record, former, members } = plan.inventory;
  const after = intendedMembers(plan);
  if (!record) return after.length > 0;
  const moved = (member: InventoryEntry): boolean => {
    const known = members.get(keyOf(member));
    return !known || essence(known, plan.prunesBySource) !== essence(member, plan.prunesBySource);
  };
  return (
    record.state !== 'synced' ||
    former.length > 0 ||
    (!!app.ending && after.length === 0) ||
    provenance(record) !== provenance(restated(app, record)) ||
    after.length !== members.size ||
    after.some(moved)
  );
}

/** Keeps what a plan with nothing to do has learnt, so that the next pass need not ask again. */
export async function takeNotes({ session }: Turn, plan: Plan): Promise<void> {
  const { head, record, members } = plan.inventory;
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
