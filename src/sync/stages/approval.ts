// With `approval = true` the daemon delivers a plan only once someone has approved its digest.
import type { Client } from '../../cluster/types.js';
import { digest } from '../../manifest/json.js';
import { at, type Json } from '../../model/json.js';
import type { ActionEntry, AppOutcome } from '../../model/outcome.js';
import { isFetched } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import {
  type ActionsChange,
  type InventoryConfigMap,
  openActions,
  type Plan,
  type PlannedChange,
  type StateStore,
  startingObject,
  touchesSecrets,
  writeInventory,
} from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import { approvalScope, withDefinition, withWanted } from '../record.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions } from '../types.js';
import { pinIn } from './observe.js';
import { refuseOlderRevision } from './older-revision.js';

const WRITE_ATTEMPTS = 20;

const isRelease = ({ change }: PlannedChange): boolean => change.cause !== 'drift';

/** A repair of drift needs none. Nor does a pin, which goes back to what was delivered before. */
export function needsApproval({ app, holds, changes }: Plan): boolean {
  return !!app.policy.approval && !pinIn(holds) && changes.some(isRelease);
}

/** The digest is shown and stored, so a secret's value goes into it only through the cluster's own key. */
function essenceOf(planned: PlannedChange, { app, keyed }: Plan): Json {
  const { change, key, item, changedPaths = [] } = planned;
  const live = startingObject(planned);
  const secret = touchesSecrets(planned);
  const wanted = item ? (keyed || !secret ? item.stableDigest : app.revision) : null;
  if (change.action === 'hook') return [change.action, key, wanted];
  const replaced = changedPaths.map((path) => [[...path], secret || !path.length ? null : (at(live, ...path) ?? null)]);
  return [change.action, key, wanted, live?.metadata.uid ?? null, replaced];
}

/** The same for every process that plans the same changes, and whatever a controller does to other fields. */
export function planDigest(plan: Plan): string {
  const pins = (plan.app.pins ?? []).filter((pin) => pin.kind === 'secret' || (isFetched(pin) && pin.kind !== 'git'));
  return digest([
    plan.changes.filter(isRelease).map((planned) => essenceOf(planned, plan)),
    plan.restarts.map(({ restart: { kind, namespace, name } }) => [kind, namespace, name]),
    pins.map(({ name, version, digest: content = null }) => [name, version, content]),
  ]).slice(0, 12);
}

function openApprovals(configMap: InventoryConfigMap | undefined): ActionEntry[] {
  return openActions(configMap).filter(({ plan }) => plan !== undefined);
}

/** The open approval that lets this plan out, if the inventory has one. */
export function approvalFor(plan: Plan, configMap = plan.inventory.configMap): ActionEntry | undefined {
  const { app } = plan;
  const used = configMap?.record.approved;
  return openApprovals(configMap).find((approval) => {
    // A sync that began under this approval and did not end may be finished, although less is left to do.
    if (used?.id === approval.id) return used.scope === approvalScope(plan);
    // The digest alone decides for an app with secrets, which may have no input key.
    const sameInputs = approval.revision === app.revision || approval.inputKey === app.inputKey;
    return sameInputs && approval.plan === planDigest(plan);
  });
}

export function waitingFields(app: string, plan: string): Partial<AppOutcome> {
  return { state: 'awaiting-approval', reason: `plan ${plan} waits for "trueup approve ${app}"`, approval: { plan } };
}

/** For a report from the inventory alone: the plan that waits, or the approval that the daemon has yet to use. */
export function approvalFields(configMap: InventoryConfigMap): Partial<AppOutcome> {
  const { app, awaitedPlan, approved } = configMap.record;
  const unused = openApprovals(configMap).find(({ id }) => id !== approved?.id);
  const approval = unused?.plan ? { plan: unused.plan, by: unused.by, time: unused.time } : undefined;
  if (!awaitedPlan) return { approval };
  // The record's errors and soak are those of an earlier sync.
  const fields = { errors: [], soakUntil: undefined };
  if (approval?.plan !== awaitedPlan) return { ...fields, ...waitingFields(app, awaitedPlan) };
  return { ...fields, state: 'out-of-sync', reason: `plan ${awaitedPlan} is approved by ${approval.by}`, approval };
}

/** Closes the open approvals. One that no sync has used is marked as lapsed. */
export function withoutApprovals(configMap: InventoryConfigMap | undefined): ActionsChange {
  const open = new Set(openApprovals(configMap).map(({ id }) => id));
  const suffix = ({ id }: ActionEntry): string => (id === configMap?.record.approved?.id ? '' : ' (lapsed)');
  return (actions) =>
    actions.map((each) =>
      open.has(each.id) ? { ...each, status: 'closed', summary: each.summary + suffix(each) } : each,
    );
}

/**
 * Stores that a plan waits, and changes the actions in the same write. `decide` sees the inventory as it is now, and may
 * call the write off. Gives the inventory as it then is, or undefined if a sync has come since the plan was made.
 * It takes no lock, since that of a crashed sync is broken only by the next delivery.
 */
export async function storeAwaitedPlan(
  { client, store }: { client: Client; store: StateStore },
  plan: Plan,
  decide: (configMap: InventoryConfigMap | undefined) => ActionsChange | undefined,
): Promise<InventoryConfigMap | undefined> {
  const { app, inventory } = plan;
  const plannedAt = (inventory.configMap?.record ?? inventory.record)?.serial ?? 0;
  for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
    const configMap = await store.fetch(app.name);
    if (configMap ? configMap.record.serial !== plannedAt : inventory.configMap) return undefined;
    const actions = decide(configMap);
    if (!actions) return configMap;
    // The state stays that of the last sync, which the next plan depends on.
    const known = configMap?.record ?? withDefinition(inventory.record, app);
    const record = { ...withWanted(known, app), awaitedPlan: planDigest(plan) };
    const written = await writeInventory(client, store, configMap, { record, actions });
    if (written) return written;
  }
  throw new TrueupError('conflict', `Others keep changing the inventory of ${app.name}. Try again.`);
}

/** Gives the plan if it may go out. Otherwise it stores that the plan waits, and that earlier approvals have lapsed. */
export async function checkApproval(
  plan: Plan,
  cluster: ClusterSnapshot,
  catalog: Pick<Catalog, 'isOvertaken'>,
  options: Pick<AppOptions, 'unattended' | 'dryRun' | 'mayFollow'>,
): Promise<Plan | undefined> {
  if (!options.unattended || !needsApproval(plan)) return plan;
  const { app, inventory } = plan;
  const approval = approvalFor(plan);
  if (approval) {
    const action = { action: 'approve', by: approval.by, ...app.action, approval: approval.id };
    return { ...plan, app: { ...app, action } };
  }
  if (options.dryRun) return undefined;
  // The approval may be of a commit that this process has yet to fetch.
  await refuseOlderRevision(plan, catalog, options);
  const seen = openApprovals(inventory.configMap).map(({ id }) => id);
  if (seen.length === 0 && inventory.configMap?.record.awaitedPlan === planDigest(plan)) return undefined;
  await storeAwaitedPlan({ client: cluster.stateClient, store: cluster.connection.store }, plan, (configMap) =>
    // An approval that has come meanwhile is for the next pass to judge.
    openApprovals(configMap).every(({ id }) => seen.includes(id)) ? withoutApprovals(configMap) : undefined,
  );
  return undefined;
}
