import { randomBytes } from 'node:crypto';
import type { Client, Discovery } from '../cluster/types.js';
import type { ClusterSettings } from '../config/settings.js';
import type { AppDefinition, Policy } from '../model/app.js';
import { remember } from '../model/memo.js';
import {
  type DigestKey,
  HealthCache,
  type MetadataLister,
  metadataLister,
  type State,
  type StateLocation,
  StateStore,
} from '../reconcile/index.js';
import type { SessionOptions } from './types.js';

/** One identity's way into a cluster. */
export interface Access {
  client: Client;
  metadataLister: MetadataLister;
  health: HealthCache;
}

/** A session's standing connection to one cluster. */
export class ClusterConnection {
  readonly place: StateLocation;
  readonly store: StateStore;
  /** Keys the digests until the cluster has a key; the first real sync stores it. */
  readonly spareKey = randomBytes(32);
  /** As some pass last read them. */
  lastDiscovery?: Discovery;
  lastKey?: DigestKey;
  private readonly accesses = new Map<string, Promise<Access>>();

  constructor(
    readonly settings: ClusterSettings,
    instance: string,
    readonly client: Client,
    private readonly connectAsAdmin: () => Promise<Client>,
    private readonly metadataLister: SessionOptions['metadataLister'],
  ) {
    this.place = { instance, namespace: settings.stateNamespace };
    this.store = new StateStore(client, this.place);
  }

  access({ serviceAccount, admin }: Pick<Policy, 'serviceAccount' | 'admin'> = {}): Promise<Access> {
    const asAdmin = !serviceAccount && admin && this.settings.direct;
    return remember(this.accesses, serviceAccount ?? (asAdmin ? 'admin' : ''), async () => {
      let client = asAdmin ? await this.connectAsAdmin() : this.client;
      if (serviceAccount) client = client.view({ as: `system:serviceaccount:${serviceAccount.replace('/', ':')}` });
      return {
        client,
        metadataLister: this.metadataLister?.(this.settings.name, client) ?? metadataLister(client),
        health: new HealthCache(),
      };
    });
  }

  /** Where an app's objects that name no namespace go. Another kubeconfig must not move them, and prune the old ones. */
  namespaceOf({ name, namespace, policy }: Pick<AppDefinition, 'name' | 'namespace' | 'policy'>): string {
    const records = [name, ...policy.previousNames].map((each) => this.store.known(each)?.record);
    return (
      namespace ?? records.find((record) => record?.contextNamespace)?.contextNamespace ?? this.client.defaultNamespace
    );
  }

  /** With `fresh`, from the server even where a watch cache stands in for it. */
  async state(fresh = false): Promise<State> {
    return this.store.read(fresh || !this.metadataLister ? undefined : (await this.access()).metadataLister);
  }

  async close(): Promise<void> {
    await this.client.close();
    await (await this.accesses.get('admin'))?.client.close();
  }
}
