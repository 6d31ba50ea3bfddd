import pLimit from 'p-limit';
import type { Client, Discovery } from '../cluster/types.js';
import type { AppDefinition } from '../model/app.js';
import { once, remember } from '../model/memo.js';
import {
  AllocationTracker,
  createObserver,
  type DigestKey,
  metadataLister,
  type Observer,
  previewInventory,
  readKey,
  type State,
  storeKey,
} from '../reconcile/index.js';
import type { Access, ClusterConnection } from './connection.js';

// Enough apps at once to keep the connection busy when each has only a few objects.
const PLANS_AT_ONCE = 32;

interface ScopedClient extends Access {
  observe: Observer;
  ledger: AllocationTracker;
}

interface Reading {
  state: State;
  observers: Map<Access, Observer>;
}

/** One cluster during one pass: what all its apps share, each thing read once. */
export class ClusterSnapshot {
  readonly planning = pLimit(PLANS_AT_ONCE);
  readonly discovery = once((): Promise<Discovery> => this.link.client.discover({ fresh: true }));
  private readonly vantages = new Map<Access, ScopedClient>();
  private readonly previews = new Map<string, Promise<void>>();
  private lastReading: Promise<unknown> = Promise.resolve();
  private nextReading?: Promise<Reading>;
  private digestKey?: Promise<DigestKey>;
  private readonly storeKeyOnce = once(async (): Promise<void> => {
    await storeKey((write) => this.own.send(write), this.link.place, await this.key());
    this.digestKey = undefined;
  });

  constructor(
    readonly link: ClusterConnection,
    /** As the pass began. */
    readonly state: State,
    /** trueup's own identity, which alone writes state. */
    readonly own: Client,
  ) {}

  async vantage({ policy }: Pick<AppDefinition, 'policy'>): Promise<ScopedClient> {
    const access = await this.link.access(policy);
    return remember(this.vantages, access, () => ({
      ...access,
      observe: createObserver(access.client, access.metadataLister, this.link.place.instance),
      ledger: new AllocationTracker(access.client, this.link.settings.nodePortRange),
    }));
  }

  /** The cluster as it is now, past every cache. Apps that ask at about the same time share the lists. */
  async afresh({ policy }: Pick<AppDefinition, 'policy'>): Promise<{ state: State; observe: Observer }> {
    const access = await this.link.access(policy);
    this.nextReading ??= this.lastReading.then(async () => {
      this.nextReading = undefined;
      return { state: await this.link.state(true), observers: new Map() };
    });
    this.lastReading = this.nextReading.catch(() => {});
    const { state, observers } = await this.nextReading;
    const observer = (): Observer =>
      createObserver(access.client, metadataLister(access.client), this.link.place.instance);
    return { state, observe: remember(observers, access, observer) };
  }

  key(): Promise<DigestKey> {
    this.digestKey ??= readKey(this.own, this.link.place, this.link.spareKey);
    return this.digestKey;
  }

  /** False when another process stored its key first, so that digests made with `key` are void. */
  async secure(key: DigestKey): Promise<boolean> {
    if (!key.stored) await this.storeKeyOnce();
    return key.stored || (await this.key()).bytes.equals(key.bytes);
  }

  /** Throws where the real run could not keep its state. */
  async previewState(app: string, hasHead: boolean, key: DigestKey | undefined): Promise<void> {
    const { own, link } = this;
    const ofHead = remember(this.previews, `head ${hasHead}`, () => previewInventory(own, link.place, app, hasHead));
    const ofKey =
      key &&
      !key.stored &&
      remember(this.previews, 'key', () => storeKey((write) => own.dryRun(write), link.place, key));
    // In this order, so that the same refusal is told each time.
    for (const result of await Promise.allSettled([ofHead, ofKey]))
      if (result.status === 'rejected') throw result.reason;
  }
}
