import type { Discovery } from '../cluster/types.js';
import { type App, type AppDefinition, type AppSource, fits } from '../model/app.js';
import { groupBy, once, remember } from '../model/memo.js';
import type { Hold } from '../model/outcome.js';
import { groupKind, type Identity, keyOf } from '../model/resource.js';
import {
  createLocator,
  holdsOn,
  type InventoryConfigMap,
  type InventoryEntry,
  inParallel,
  isAllowed,
  type Locator,
  namesOf,
  type Ownership,
  suspensionIn,
} from '../reconcile/index.js';
import { assemble, type Catalog } from './catalog.js';
import { inventoryOf, isSettled, keysHeldIn } from './look.js';
import type { Session } from './session.js';
import type { ClusterSnapshot } from './snapshot.js';

type Listed = { app: string; member: InventoryEntry };

async function listedIn(head: InventoryConfigMap | undefined): Promise<Listed[]> {
  if (!head) return [];
  return (await head.members()).filter(({ sharedAs }) => !sharedAs).map((member) => ({ app: head.record.app, member }));
}

function byKey(listed: Listed[]): Map<string, Listed[]> {
  return groupBy(listed, ({ member }) => keyOf(member));
}

function mightHold({ scope, policy }: AppDefinition, id: Identity): boolean {
  const { namespaces, kinds } = scope ?? {};
  const inNamespace = !namespaces || namespaces.some((pattern) => fits(pattern, id.namespace));
  return isAllowed(policy, id) && inNamespace && (!kinds || kinds.includes(id.kind) || kinds.includes(groupKind(id)));
}

/** Who holds and who wants what on one cluster. Other apps are rendered only when a question needs it. */
export class OwnershipIndex {
  private readonly wishes = new Map<string, Promise<Set<string> | undefined>>();
  // A damaged inventory fails only those who ask about an object that bears its app's name.
  private readonly everyone = once(async () =>
    (await inParallel(this.scene.state.heads, (head) => listedIn(head).catch(() => []))).flat(),
  );
  private readonly listed = once(async () => byKey(await this.everyone()));
  private readonly survey = once(() => this.renderAll());

  constructor(
    private readonly session: Session,
    private readonly scene: ClusterSnapshot,
    private readonly catalog: Catalog,
  ) {}

  /** The keys of what a rendered app asks for and is allowed to have. */
  async keysWantedBy(app: App): Promise<Set<string>> {
    const resources = app.resources.filter(({ sharedAs }) => !sharedAs).map(({ resource }) => resource);
    const { link } = this.scene;
    const locatorBy = (discovery: Discovery): Locator => createLocator(discovery, resources, link.namespaceOf(app));
    // Only each kind's scope matters here, and an app with no input key comes here on every pass.
    const earlier = app.inputKey === undefined && link.lastDiscovery && locatorBy(link.lastDiscovery);
    const locator = earlier && resources.every(earlier.knows) ? earlier : locatorBy(await this.scene.discovery());
    return new Set(
      resources
        .map(locator.identify)
        .filter((id) => isAllowed(app.policy, id))
        .map(keyOf),
    );
  }

  /** Leaves out tenants whose account could not write the object, or one could stall others by merely naming it. */
  async ableToHave(apps: AppDefinition[], id: Identity): Promise<AppDefinition[]> {
    const type = (await this.scene.discovery()).preferred(id.group, id.kind);
    const able = await inParallel(apps, async (app) => {
      if (!app.policy.serviceAccount || !type) return true;
      return (await this.scene.vantage(app)).ledger.mayWrite(type, id.namespace);
    });
    return apps.filter((_, i) => able[i]);
  }

  /** `contested` maps the keys that several apps of this pass want to those apps. */
  around(app: AppDefinition, contested: ReadonlyMap<string, string[]>): Ownership {
    const isOther = (name: string): boolean => !namesOf(app).includes(name);
    const freshHeads = new Map<string, Promise<InventoryConfigMap | undefined>>();
    const freshHead = (name: string): Promise<InventoryConfigMap | undefined> =>
      remember(freshHeads, name, () => this.scene.link.store.freshHead(name));
    const freshLists = new Map<string, Promise<Map<string, Listed[]>>>();
    return {
      rivals: (key) => contested.get(key)?.filter(isOther) ?? [],
      holders: async (key, named) => {
        const known = ((await this.listed()).get(key) ?? []).filter((entry) => isOther(entry.app));
        if (!named || known.some((entry) => entry.app === named)) return known;
        const fresh = remember(freshLists, named, async () => byKey(await listedIn(await freshHead(named))));
        return [...known, ...((await fresh).get(key) ?? [])];
      },
      hasInventory: async (name) => (await freshHead(name)) !== undefined,
      withholds: async (name, key) => {
        const cluster = this.scene.link.settings.name;
        const record = this.scene.state.heads.find((head) => head.record.app === name)?.record;
        const other =
          this.catalog.find({ name, cluster }) ??
          this.apps().find((candidate) => namesOf(candidate).includes(name)) ??
          (record && this.catalog.retire?.({ ...record, name, cluster }));
        if (!other) return 'which is not configured here';
        const holds = this.holdsOn(other);
        if (suspensionIn(holds)) return 'which is suspended';
        if (holds.some(({ object }) => object && keyOf(object) === key)) return 'where it is suspended';
        const wishes = await this.wishesOf(other);
        if (!wishes) return 'which does not render';
        return wishes.has(key) ? 'which still wants it' : undefined;
      },
      nextOwner: async (id) => {
        const wanting = (await this.survey()).wanted.get(keyOf(id))?.filter(({ name }) => isOther(name)) ?? [];
        return (await this.ableToHave(wanting, id))[0]?.name;
      },
      possibleHeir: async (id) => {
        const suspects = (await this.survey()).broken.filter((other) => isOther(other.name) && mightHold(other, id));
        const [broken] = await this.ableToHave(suspects, id);
        if (broken) return `app "${broken.name}", which does not render`;
        // The other integrations judge their own listing's faults, file by file.
        return app.integration === 'manifests' && this.catalog.errors.length > 0
          ? 'an app that could not be listed'
          : undefined;
      },
      occupant: async (test) => (await this.everyone()).find((entry) => test(entry.member) && isOther(entry.app))?.app,
    };
  }

  private apps(): AppSource[] {
    return this.catalog.apps.filter((app) => app.cluster === this.scene.link.settings.name);
  }

  private holdsOn(app: AppDefinition): Hold[] {
    return holdsOn(this.scene.state.holds, namesOf(app));
  }

  private pinOf(app: AppDefinition): string | undefined {
    return this.holdsOn(app).find(({ revision }) => revision)?.revision;
  }

  /** Undefined when the app does not render. */
  private wishesOf(app: AppSource): Promise<Set<string> | undefined> {
    return remember(this.wishes, app.name, async () => {
      try {
        const resolved = await this.catalog.resolve(app, { ref: this.pinOf(app) });
        const inventory = await inventoryOf(this.session, this.catalog, this.scene.state, app);
        if (isSettled({ ...app, inputKey: resolved.inputKey }, inventory)) return new Set(keysHeldIn(inventory));
        const loaded = assemble(app, resolved, await this.session.render(app, resolved));
        return loaded.errors.length === 0 ? await this.keysWantedBy(loaded) : undefined;
      } catch {
        return undefined;
      }
    });
  }

  /** An app that is held at an old commit will want what its newest one has, once it is resumed. */
  private async prospectsOf(app: AppSource): Promise<Set<string> | undefined> {
    const wishes = await this.wishesOf(app);
    if (!wishes || !this.pinOf(app)) return wishes;
    const newest = await this.catalog.load(app).catch(() => undefined);
    return newest?.errors.length === 0 ? new Set([...wishes, ...(await this.keysWantedBy(newest))]) : undefined;
  }

  private async renderAll(): Promise<{ wanted: Map<string, AppSource[]>; broken: AppSource[] }> {
    const wanted = new Map<string, AppSource[]>();
    const broken: AppSource[] = [];
    const apps = this.apps();
    const wishes = await inParallel(apps, (app) => this.prospectsOf(app));
    for (const [i, app] of apps.entries()) {
      if (!wishes[i]) broken.push(app);
      for (const key of wishes[i] ?? []) remember(wanted, key, (): AppSource[] => []).push(app);
    }
    return { wanted, broken };
  }
}
