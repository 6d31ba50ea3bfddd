import type { Client, Discovery } from '../cluster/types.js';
import type { AppDefinition } from '../model/app.js';
import { once, remember } from '../model/memo.js';
import {
  AllocationTracker,
  createMarkedFinder,
  type DigestKey,
  type FingerprintCache,
  inventoryName,
  listStateEverywhere,
  type MarkedFinder,
  metadataLister,
  NewNamespaces,
  type Observer,
  previewInventory,
  readKey,
  type State,
  storeKey,
} from '../reconcile/index.js';
import type { ClusterConnection, ScopedClient } from './connection.js';

/** A ScopedClient with what it has listed and allocated during this pass. */
interface PassClient extends ScopedClient {
  observe: Observer;
  findMarked: MarkedFinder;
  allocations: AllocationTracker;
}

/** The stored state and the objects' metadata, as of about one moment. */
interface ClusterView {
  state: State;
  observe: Observer;
}

/** One cluster during one pass. What its apps share is read once. */
export class ClusterSnapshot {
  readonly discovery = once((): Promise<Discovery> => this.connection.client.discover({ fresh: true }));
  readonly newNamespaces = new NewNamespaces();
  private readonly clients = new Map<ScopedClient, PassClient>();
  private readonly statePreviews = new Map<string, Promise<void>>();
  private readonly stateEverywhere = once(() =>
    listStateEverywhere(this.stateClient, this.connection.location.instance),
  );
  private runningRead: Promise<unknown> = Promise.resolve();
  private queuedRead?: Promise<{ state: State; observers: Map<ScopedClient, Observer> }>;
  private key?: Promise<DigestKey>;
  private readonly storeKeyOnce = once(async (): Promise<void> => {
    await storeKey((write) => this.stateClient.send(write), this.connection.location, await this.digestKey());
    this.key = undefined;
  });

  constructor(
    readonly connection: ClusterConnection,
    /** The inventories and holds as the pass began. */
    readonly state: State,
    /** Has trueup's own identity, which alone writes state. */
    readonly stateClient: Client,
    /** The apps' requests go before those of other passes. */
    private readonly priority = false,
  ) {}

  get fingerprints(): FingerprintCache {
    return this.connection.fingerprints;
  }

  /** With the identity that the app's objects are read and written with. */
  async clientFor({ policy }: Pick<AppDefinition, 'policy'>): Promise<PassClient> {
    const { location, settings } = this.connection;
    const scoped = await this.connection.scopedClient(policy);
    return remember(this.clients, scoped, () => ({
      ...scoped,
      client: this.priority ? scoped.client.view({ priority: true }) : scoped.client,
      observe: scoped.newObserver(),
      findMarked: createMarkedFinder(scoped.client, location.instance),
      allocations: new AllocationTracker(scoped.client, settings.nodePortRange),
    }));
  }

  /** The cluster as the pass began or, with `fresh`, as the server has it now, past every cache. */
  async view(app: Pick<AppDefinition, 'policy'>, { fresh }: { fresh: boolean }): Promise<ClusterView> {
    if (!fresh) return { state: this.state, observe: (await this.clientFor(app)).observe };
    const scoped = await this.connection.scopedClient(app.policy);
    // A read that is already running may be too old. All apps that ask during it share the next one.
    this.queuedRead ??= this.runningRead.then(async () => {
      this.queuedRead = undefined;
      return { state: await this.connection.state(true), observers: new Map() };
    });
    this.runningRead = this.queuedRead.catch(() => {});
    const { state, observers } = await this.queuedRead;
    const create = (): Observer => scoped.newObserver(metadataLister(scoped.client));
    return { state, observe: remember(observers, scoped, create) };
  }

  /** The other namespaces in which this instance has an inventory for the app. */
  async otherStateNamespaces(app: string): Promise<string[]> {
    const { location } = this.connection;
    const name = inventoryName(location, app);
    const found = (await this.stateEverywhere()).filter((each) => each.name === name);
    return found.flatMap(({ namespace }) => (namespace && namespace !== location.namespace ? namespace : []));
  }

  digestKey(): Promise<DigestKey> {
    this.key ??= readKey(this.stateClient, this.connection.location, this.connection.provisionalKey);
    return this.key;
  }

  /** Stores the key if the cluster has none. False when another process stored a different one first. */
  async storeDigestKey(key: DigestKey): Promise<boolean> {
    if (key.stored) return true;
    await this.storeKeyOnce();
    return (await this.digestKey()).bytes.equals(key.bytes);
  }

  /** Dry-runs the writes of the inventory and the digest key, and throws where the real run would be refused. */
  async previewStateWrites(app: string, hasInventory: boolean, key: DigestKey | undefined): Promise<void> {
    const { stateClient: client, statePreviews: previews } = this;
    const { location } = this.connection;
    const results = await Promise.allSettled([
      remember(previews, `inventory ${hasInventory}`, async () => {
        const { createsNamespace } = await previewInventory(client, location, app, hasInventory);
        if (createsNamespace) this.newNamespaces.noteStateNamespace(location.namespace);
      }),
      key && !key.stored && remember(previews, 'key', () => storeKey((write) => client.dryRun(write), location, key)),
    ]);
    // In a fixed order, so that the same refusal is reported each time.
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }
}
