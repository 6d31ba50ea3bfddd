import { digest } from '../manifest/json.js';
import type { App, AppDefinition, AppSource } from '../model/app.js';
import type { Hold } from '../model/outcome.js';
import { TrueupError } from '../model/problem.js';
import { VERSION } from '../model/version.js';
import {
  holdsOn,
  type Inventory,
  matchesFingerprint,
  namesOf,
  type Observation,
  type Observer,
  readInventory,
  type State,
  sameInput,
  suspensionIn,
} from '../reconcile/index.js';
import { assemble, type Catalog } from './catalog.js';
import type { Session } from './session.js';
import type { PassOptions } from './types.js';

/** An app as git and the cluster have it, before any planning. */
export interface Look {
  revision: string;
  holds: Hold[];
  inventory: Inventory;
  seen: Observation;
  /** Absent when there is nothing to plan: the app is suspended, or nothing has moved. */
  app?: App;
}

/** When this changes, old fingerprints no longer vouch for anything. */
export function rulesKeyOf({ name, integration, namespace, policy }: AppDefinition): string {
  const { ignore, prune, allowNamespaces, serviceAccount } = policy;
  return digest(
    JSON.stringify([VERSION, name, integration, namespace, ignore, prune, allowNamespaces, serviceAccount]),
  ).slice(0, 16);
}

export async function inventoryOf(
  session: Session,
  catalog: Catalog | undefined,
  state: State,
  app: AppDefinition,
): Promise<Inventory> {
  // A name that is in use again is no longer a former one.
  const formerNames = app.policy.previousNames.filter((name) => !catalog?.find({ name, cluster: app.cluster }));
  return readInventory(
    state.headOf(app.name),
    formerNames.flatMap((name) => state.headOf(name) ?? []),
    session.notes,
  );
}

function checkOrigin({ name, origin }: AppDefinition, { record, members }: Inventory): void {
  if (
    !origin.adHoc ||
    !record ||
    members.size === 0 ||
    (record.origin.url === origin.url && record.origin.path === origin.path)
  )
    return;
  const { url, path } = record.origin;
  throw new TrueupError(
    'other-source',
    `"${name}" was synced from another source (${url}${path && `, path ${path}`}). Choose another name, or uninstall it first`,
  );
}

type Input = AppDefinition & { inputKey?: string };

/** Whether the inventory lists exactly what rendering the app would give. */
export function isSettled(app: Input, inventory: Inventory): boolean {
  const { record, former } = inventory;
  return (
    !!record?.settled && former.length === 0 && sameInput({ app, inventory }) && record.rulesKey === rulesKeyOf(app)
  );
}

/** The objects that a settled app wants. */
export function keysHeldIn({ members }: Inventory): string[] {
  return [...members].filter(([, { left, sharedAs }]) => !left && !sharedAs).map(([key]) => key);
}

function isQuiet(app: Input, { inventory, seen, holds }: Look): boolean {
  const { record, members } = inventory;
  return (
    isSettled(app, inventory) &&
    record?.state === 'synced' &&
    !record.restartsOwed &&
    !holds.some(({ object }) => object) &&
    [...members].every(
      ([key, member]) => member.hook || (member.expired && !seen.has(key)) || matchesFingerprint(member, seen.get(key)),
    )
  );
}

interface Viewpoint {
  session: Session;
  catalog: Catalog;
  options: PassOptions;
  state: State;
  observe: Observer;
}

/** Renders the app only when its input or one of its objects has moved. */
export async function lookAt(
  source: AppSource,
  { session, catalog, options, state, observe }: Viewpoint,
): Promise<Look> {
  const holds = holdsOn(options.holds?.(state.holds, source.cluster) ?? state.holds, namesOf(source));
  const inventory = await inventoryOf(session, catalog, state, source);
  if (suspensionIn(holds)) return { revision: inventory.record?.revision ?? '', holds, inventory, seen: new Map() };
  checkOrigin(source, inventory);
  const pin = holds.find(({ revision }) => revision);
  const [resolved, seen] = await Promise.all([
    catalog.resolve(source, { ref: pin?.revision }),
    observe([...inventory.members.values()]),
  ]);
  const look = { revision: resolved.revision, holds, inventory, seen };
  if (!options.deep && isQuiet({ ...source, inputKey: resolved.inputKey }, look)) return look;
  options.onProgress?.({ app: source.name, cluster: source.cluster, phase: 'rendering' });
  return { ...look, app: assemble(source, resolved, await session.render(source, resolved)) };
}
