import { randomBytes } from 'node:crypto';
import type { Client, Discovery } from '../cluster/types.js';
import type { ClusterSettings } from '../config/settings.js';
import type { AppDefinition } from '../model/app.js';
import { remember } from '../model/memo.js';
import type { Policy } from '../model/policy.js';
import type { Metadata } from '../model/resource.js';
import {
  createObserver,
  type DigestCache,
  type DigestKey,
  type FingerprintCache,
  HealthCache,
  type HoldMemory,
  type JobResults,
  type MetadataLister,
  metadataLister,
  type Observer,
  type State,
  type StateLocation,
  StateStore,
} from '../reconcile/index.js';
import type { ClusterAliases } from './cluster-aliases.js';
import type { SessionOptions } from './types.js';

export interface KnownList {
  /** Undefined when the identity may not list the whole cluster. */
  byNamespace: Promise<Map<string, Metadata[]> | undefined>;
  until: number;
}

/** A client with one identity, and the caches that belong to that identity. */
export interface ScopedClient {
  client: Client;
  metadataLister: MetadataLister;
  /** An observer remembers its lists, so each pass makes its own. */
  newObserver(lister?: MetadataLister): Observer;
  health: HealthCache;
  /** For `ClusterReader.find`. */
  lists: Map<string, KnownList>;
}

/** A session's connection to one cluster. It lasts from pass to pass. */
export class ClusterConnection {
  readonly location: StateLocation;
  readonly store: StateStore;
  /** Keys the digests until the cluster has a key; the first real sync stores it. */
  readonly provisionalKey = randomBytes(32);
  /** As the latest pass that needed them read them. */
  lastDiscovery?: Discovery;
  lastKey?: DigestKey;
  private readonly scopedClients = new Map<string, Promise<ScopedClient>>();

  constructor(
    readonly settings: ClusterSettings,
    instance: string,
    readonly client: Client,
    readonly fingerprints: FingerprintCache,
    readonly digests: DigestCache,
    private readonly jobResults: JobResults,
    holdMemory: HoldMemory,
    readonly aliases: ClusterAliases,
    private readonly connectAsAdmin: () => Promise<Client>,
    private readonly metadataLister: SessionOptions['metadataLister'],
  ) {
    this.location = { instance, namespace: settings.stateNamespace };
    this.store = new StateStore(client, this.location, holdMemory);
  }

  scopedClient({ serviceAccount, admin }: Pick<Policy, 'serviceAccount' | 'admin'> = {}): Promise<ScopedClient> {
    const asAdmin = !serviceAccount && admin && this.settings.direct;
    return remember(this.scopedClients, serviceAccount ?? (asAdmin ? 'admin' : ''), async () => {
      let client = asAdmin ? await this.connectAsAdmin() : this.client;
      if (serviceAccount) client = client.view({ as: `system:serviceaccount:${serviceAccount.replace('/', ':')}` });
      const ownLister = this.metadataLister?.(this.settings.name, client) ?? metadataLister(client);
      // A list of the whole server would give each entry the objects of all.
      const byNamespace = await this.aliases.sharesServer(this.settings);
      return {
        client,
        metadataLister: ownLister,
        newObserver: (lister = ownLister) => createObserver(client, lister, this.location.instance, { byNamespace }),
        health: new HealthCache(this.jobResults),
        lists: new Map(),
      };
    });
  }

  /** Where an app's objects that name no namespace go. It is the recorded one, or a change of kubeconfig would move them. */
  namespaceOf({ name, namespace, policy }: Pick<AppDefinition, 'name' | 'namespace' | 'policy'>): string {
    const records = [name, ...policy.previousNames].map((each) => this.store.known(each)?.record);
    return (
      namespace ?? records.find((record) => record?.contextNamespace)?.contextNamespace ?? this.client.defaultNamespace
    );
  }

  /** The inventories and holds. With `fresh`, from the server even where there is a watch cache. */
  async state(fresh = false): Promise<State> {
    return this.store.read(fresh || !this.metadataLister ? undefined : (await this.scopedClient()).metadataLister);
  }

  /** Lets go of the inventories, unless a watch keeps them current. The next read lists them again. */
  release(): void {
    if (!this.metadataLister) this.store.clear();
  }

  async close(): Promise<void> {
    await this.client.close();
    await (await this.scopedClients.get('admin'))?.client.close();
  }
}
