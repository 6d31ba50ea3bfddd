import type { Discovery } from '../cluster/types.js';
import { type App, type AppDefinition, type AppSource, isSameObject } from '../model/app.js';
import { groupBy, once, remember } from '../model/memo.js';
import type { Hold } from '../model/outcome.js';
import { groupKind, type Identity, keyOf } from '../model/resource.js';
import { fits } from '../model/wildcard.js';
import {
  createLocator,
  holdsOn,
  type Inventory,
  type InventoryConfigMap,
  type InventoryEntry,
  inParallel,
  isAllowed,
  type Locator,
  namesOf,
  type Ownership,
  suspensionIn,
} from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import type { ClusterSnapshot } from './snapshot.js';
import { matchesInventory, pinIn, readAppInventory } from './stages/observe.js';

/** The keys of the objects that more than one app of a pass wants, each with the names of those apps. */
export type OwnershipConflicts = ReadonlyMap<string, string[]>;

type OwnedEntry = { app: string; entry: InventoryEntry };

async function entriesOwnedIn(configMap: InventoryConfigMap | undefined): Promise<OwnedEntry[]> {
  if (!configMap) return [];
  const entries = await configMap.entries();
  return entries.filter(({ sharedAs }) => !sharedAs).map((entry) => ({ app: configMap.record.app, entry }));
}

function byKey(owned: OwnedEntry[]): Map<string, OwnedEntry[]> {
  return groupBy(owned, ({ entry }) => keyOf(entry));
}

/** The keys of the objects that an app owns and that are still in git, going by its inventory. */
export function keysOwnedIn({ entries }: Inventory): string[] {
  return [...entries].filter(([, { left, sharedAs, chartCrd }]) => !left && !sharedAs && !chartCrd).map(([key]) => key);
}

function isInScope({ scope, policy }: AppDefinition, id: Identity): boolean {
  const { namespaces, kinds } = scope ?? {};
  const inNamespace = !namespaces || namespaces.some((pattern) => fits(pattern, id.namespace));
  return isAllowed(policy, id) && inNamespace && (!kinds || kinds.includes(id.kind) || kinds.includes(groupKind(id)));
}

/** Which app owns and which app wants each object of one cluster. Other apps are rendered only when a question needs it. */
export class OwnershipIndex {
  private readonly wantedKeys = new Map<string, Promise<Set<string> | undefined>>();
  // A damaged inventory is skipped here. It fails only an app that asks about an object marked with its name.
  private readonly allOwned = once(async () =>
    (await inParallel(this.cluster.state.inventories, (each) => entriesOwnedIn(each).catch(() => []))).flat(),
  );
  private readonly ownedByKey = once(async () => byKey(await this.allOwned()));
  private readonly allWanted = once(() => this.renderAll());

  constructor(
    private readonly cluster: ClusterSnapshot,
    private readonly catalog: Catalog,
  ) {}

  /** The keys of the objects that a rendered app asks for and is allowed to have. */
  async keysWantedBy(app: App): Promise<Set<string>> {
    const resources = app.resources.filter(({ sharedAs }) => !sharedAs).map(({ resource }) => resource);
    const { connection } = this.cluster;
    const locatorBy = (discovery: Discovery): Locator =>
      createLocator(discovery, resources, connection.namespaceOf(app));
    // An app with no input key comes here on every pass. Only each kind's scope matters, so an old discovery will do.
    const cached = app.inputKey === undefined && connection.lastDiscovery && locatorBy(connection.lastDiscovery);
    const locator = cached && resources.every(cached.knows) ? cached : locatorBy(await this.cluster.discovery());
    // Several apps may bring the same `crds/`.
    const own = app.resources.filter(({ sharedAs, chartCrd }) => !sharedAs && !chartCrd);
    const allowed = own.map(({ resource }) => locator.identify(resource)).filter((id) => isAllowed(app.policy, id));
    return new Set(allowed.map(keyOf));
  }

  /** Leaves out apps whose service account may not write the object. Otherwise a tenant could block others by naming it. */
  async thatMayWrite(apps: AppDefinition[], id: Identity): Promise<AppDefinition[]> {
    const type = (await this.cluster.discovery()).preferred(id.group, id.kind);
    const allowed = await inParallel(apps, async (app) => {
      if (!app.policy.serviceAccount || !type) return true;
      return (await this.cluster.clientFor(app)).allocations.mayWrite(type, id.namespace);
    });
    return apps.filter((_, i) => allowed[i]);
  }

  /** The answers to the planner's questions about apps other than `app`. */
  forApp(app: AppDefinition, conflicts: OwnershipConflicts): Ownership {
    const isOther = (name: string): boolean => !namesOf(app).includes(name);
    const fetched = new Map<string, Promise<InventoryConfigMap | undefined>>();
    const fetchInventory = (name: string): Promise<InventoryConfigMap | undefined> =>
      remember(fetched, name, () => this.cluster.connection.store.fetch(name));
    const fetchedEntries = new Map<string, Promise<Map<string, OwnedEntry[]>>>();
    return {
      rivals: (key) => conflicts.get(key)?.filter(isOther) ?? [],
      holders: async (key, named) => {
        const known = ((await this.ownedByKey()).get(key) ?? []).filter((entry) => isOther(entry.app));
        if (!named || known.some((entry) => entry.app === named)) return known;
        const fresh = remember(fetchedEntries, named, async () =>
          byKey(await entriesOwnedIn(await fetchInventory(named))),
        );
        return [...known, ...((await fresh).get(key) ?? [])];
      },
      hasInventory: async (name) => (await fetchInventory(name)) !== undefined,
      withholds: (name, key) => this.whyKeeps(name, key),
      nextOwner: async (id) => {
        const applying = (await this.allWanted()).wanted.get(keyOf(id)) ?? [];
        // The app that they leave it to may be held at a commit without it, or be uninstalled.
        const sharing = this.apps().filter(({ leftToOthers }) => leftToOthers?.some((left) => isSameObject(left, id)));
        const wanting = [...applying, ...sharing].filter(({ name }) => isOther(name));
        return (await this.thatMayWrite(wanting, id))[0]?.name;
      },
      possibleHeir: async (id) => {
        const candidates = (await this.allWanted()).broken.filter(
          (other) => isOther(other.name) && isInScope(other, id),
        );
        const [broken] = await this.thatMayWrite(candidates, id);
        if (broken) return { name: broken.name };
        return !app.sparesUnlisted && this.catalog.errors.length > 0 ? {} : undefined;
      },
      occupant: async (test) => (await this.allOwned()).find(({ app, entry }) => test(entry) && isOther(app))?.app,
    };
  }

  /** Why the named app does not hand an object over, as words to follow its name. Undefined when it does. */
  private async whyKeeps(name: string, key: string): Promise<string | undefined> {
    const cluster = this.cluster.connection.settings.name;
    const record = this.cluster.state.inventories.find((each) => each.record.app === name)?.record;
    const owner =
      this.catalog.find({ name, cluster }) ??
      this.apps().find((candidate) => namesOf(candidate).includes(name)) ??
      (record && this.catalog.retire?.({ ...record, name, cluster }));
    if (!owner) {
      const isRemoved = record && this.catalog.whyUnlisted?.({ ...record, name, cluster }) === 'removed';
      return isRemoved ? undefined : 'which is not configured here';
    }
    const holds = this.holdsOn(owner);
    if (suspensionIn(holds)) return 'which is suspended';
    if (holds.some(({ object }) => object && keyOf(object) === key)) return 'where it is suspended';
    const wanted = await this.keysWantedNow(owner);
    if (!wanted) return 'which does not render';
    return wanted.has(key) ? 'which still wants it' : undefined;
  }

  private apps(): AppSource[] {
    return this.catalog.on(this.cluster.connection.settings.name);
  }

  private holdsOn(app: AppDefinition): Hold[] {
    return holdsOn(this.cluster.state.holds, namesOf(app));
  }

  /** Undefined when the app does not render. */
  private keysWantedNow(app: AppSource): Promise<Set<string> | undefined> {
    const { catalog, cluster } = this;
    return remember(this.wantedKeys, app.name, async () => {
      try {
        const inventory = await readAppInventory(app, cluster.state, catalog, cluster.fingerprints);
        const pin = pinIn(this.holdsOn(app));
        const inputs = await catalog.resolve(app, { inventory, ref: pin?.revision, pins: pin?.pins });
        if (matchesInventory(app, inputs, inventory)) return new Set(keysOwnedIn(inventory));
        const desired = await catalog.render(app, inputs);
        return desired.errors.length === 0 ? await this.keysWantedBy(desired) : undefined;
      } catch {
        return undefined;
      }
    });
  }

  /** An app that is held at an old commit will also want the objects of its newest one, once it is resumed. */
  private async keysWantedNowOrOnResume(app: AppSource): Promise<Set<string> | undefined> {
    const now = await this.keysWantedNow(app);
    if (!now || !pinIn(this.holdsOn(app))) return now;
    const newest = await this.catalog.load(app).catch(() => undefined);
    return newest?.errors.length === 0 ? new Set([...now, ...(await this.keysWantedBy(newest))]) : undefined;
  }

  private async renderAll(): Promise<{ wanted: Map<string, AppSource[]>; broken: AppSource[] }> {
    const wanted = new Map<string, AppSource[]>();
    const broken: AppSource[] = [];
    const apps = this.apps();
    const keys = await inParallel(apps, (app) => this.keysWantedNowOrOnResume(app));
    for (const [i, app] of apps.entries()) {
      if (!keys[i]) broken.push(app);
      for (const key of keys[i] ?? []) remember(wanted, key, (): AppSource[] => []).push(app);
    }
    return { wanted, broken };
  }
}
