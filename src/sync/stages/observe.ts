// The first stages of a sync: read what the cluster has stored, pin the inputs, observe the objects, render.
import type { App, AppDefinition, AppSource, Resolved } from '../../model/app.js';
import type { Hold } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import {
  type FingerprintCache,
  holdsOn,
  type Inventory,
  matchesFingerprint,
  namesOf,
  type Observation,
  type Observer,
  type PlannedChange,
  readInventory,
  type State,
  sameInput,
  suspensionIn,
} from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import { rulesKeyOf } from '../record.js';
import type { AppOptions, Monitor } from '../types.js';

/** What trueup has stored on the cluster about one app. */
export interface StoredState {
  holds: Hold[];
  inventory: Inventory;
}

export interface ObservedState extends StoredState {
  /** The current metadata of the inventory's objects. */
  live: Observation;
}

/** The app's inventory, joined with those under its previous names. */
export async function readAppInventory(
  app: AppDefinition,
  state: State,
  catalog: Pick<Catalog, 'find'>,
  fingerprints: FingerprintCache,
): Promise<Inventory> {
  // A previous name that another app has taken belongs to that app.
  const previousNames = app.policy.previousNames.filter((name) => !catalog.find({ name, cluster: app.cluster }));
  const previous = previousNames.flatMap((name) => state.inventoryOf(name) ?? []);
  return readInventory(state.inventoryOf(app.name), previous, fingerprints);
}

/** A `--repo` sync under the name of an app from another source would prune all of that app's objects. */
function refuseOtherSource({ name, origin }: AppDefinition, { record, entries }: Inventory): void {
  if (!origin.adHoc || !record || entries.size === 0) return;
  const { url, path } = record.origin;
  if (url === origin.url && path === origin.path) return;
  throw new TrueupError(
    'other-source',
    `"${name}" was synced from another source (${url}${path && `, path ${path}`}). Choose another name, or uninstall it first`,
  );
}

/** A suspension that the app's own definition asks for. It is not among the stored holds, and has no start. */
export function holdsInGit(name: string, { suspendedBy }: { suspendedBy?: string }): Hold[] {
  return suspendedBy ? [{ app: name, by: suspendedBy, since: '' }] : [];
}

export async function readStoredState(
  app: AppDefinition,
  state: State,
  catalog: Pick<Catalog, 'find'>,
  fingerprints: FingerprintCache,
  options: Pick<AppOptions, 'holds'>,
): Promise<StoredState> {
  const stored = holdsOn(options.holds?.(state.holds, app.cluster) ?? state.holds, namesOf(app));
  const holds = [...holdsInGit(app.name, app.policy), ...stored];
  const inventory = await readAppInventory(app, state, catalog, fingerprints);
  if (!suspensionIn(holds)) refuseOtherSource(app, inventory);
  return { holds, inventory };
}

/** The hold by which a rollback keeps the app at an earlier commit. */
export function pinIn(holds: Hold[]): Hold | undefined {
  return holds.find(({ revision }) => revision);
}

/** Fixes each input at a version. Undefined for a suspended app, for which git is not read. */
export async function pinInputs(
  app: AppSource,
  { holds, inventory }: StoredState,
  catalog: Pick<Catalog, 'resolve'>,
  monitor: Monitor,
  pending?: PlannedChange[],
): Promise<Resolved | undefined> {
  const pin = pinIn(holds);
  const onProgress = (detail: string): void => monitor.onProgress({ phase: 'rendering', detail });
  return suspensionIn(holds)
    ? undefined
    : catalog.resolve(app, { inventory, pending, ref: pin?.revision, pins: pin?.pins, onProgress });
}

export async function observeObjects({ holds, inventory }: StoredState, observe: Observer): Promise<Observation> {
  return suspensionIn(holds) ? new Map() : observe([...inventory.entries.values()]);
}

/** Whether the inventory lists exactly the objects that rendering these inputs would give. */
export function matchesInventory(app: AppDefinition, inputs: Resolved, inventory: Inventory): boolean {
  const { record, previous } = inventory;
  return (
    !!record?.settled &&
    previous.length === 0 &&
    sameInput({ app: inputs, inventory }) &&
    record.rulesKey === rulesKeyOf(app)
  );
}

/** Whether neither the inputs nor any object has moved since the last sync, so that there is nothing to render or plan. */
export function isAtRest(
  app: AppDefinition,
  inputs: Resolved,
  { inventory, live, holds }: ObservedState,
  { deep }: Pick<AppOptions, 'deep'>,
): boolean {
  const { record, entries } = inventory;
  return (
    !deep &&
    matchesInventory(app, inputs, inventory) &&
    record?.state === 'synced' &&
    !record.restartsOwed &&
    !record.awaitedPlan &&
    record.soakMs === app.policy.soakMs &&
    !holds.some(({ object }) => object) &&
    [...entries].every(
      ([key, entry]) => entry.hook || (entry.expired && !live.has(key)) || matchesFingerprint(entry, live.get(key)),
    )
  );
}

export function render(
  app: AppSource,
  inputs: Resolved,
  catalog: Pick<Catalog, 'render'>,
  { onProgress, turns }: Pick<AppOptions, 'turns'> & Monitor,
): Promise<App> {
  onProgress({ phase: 'rendering' });
  return turns.during('render', () => catalog.render(app, inputs));
}
