import pLimit from 'p-limit';
import type { Client, Discovery } from '../cluster/types.js';
import type { AppDefinition } from '../model/app.js';
import { once, remember } from '../model/memo.js';
import { type DigestKey, readKey, storeKey } from '../reconcile/inventory/key.js';
import type { State } from '../reconcile/inventory/state.js';
import { previewHead } from '../reconcile/inventory/writer.js';
import { createObserver, type Observer } from '../reconcile/observe/observe.js';
import { listingSpotter } from '../reconcile/observe/sighting.js';
import { Ledger } from '../reconcile/plan/across/ledger.js';
import type { Access, Link } from './link.js';

// Enough apps at once to keep the connection busy when each has only a few objects.
const PLANS_AT_ONCE = 32;

interface Vantage extends Access {
  observe: Observer;
  ledger: Ledger;
}

interface Reading {
  state: State;
  observers: Map<Access, Observer>;
}

/** One cluster during one pass: what all its apps share, each thing read once. */
export class Scene {
  readonly planning = pLimit(PLANS_AT_ONCE);
  readonly discovery = once((): Promise<Discovery> => this.link.client.discover({ fresh: true }));
  private readonly vantages = new Map<Access, Vantage>();
  private readonly previews = new Map<string, Promise<void>>();
  private lastReading: Promise<unknown> = Promise.resolve();
  private nextReading?: Promise<Reading>;
  private digestKey?: Promise<DigestKey>;
  private readonly storeKeyOnce = once(async (): Promise<void> => {
    await storeKey((write) => this.own.send(write), this.link.place, await this.key());
    this.digestKey = undefined;
  });

  constructor(
    readonly link: Link,
    /** As the pass began. */
    readonly state: State,
    /** trueup's own identity, which alone writes state. */
    readonly own: Client,
  ) {}

  async vantage({ policy }: Pick<AppDefinition, 'policy'>): Promise<Vantage> {
    const access = await this.link.access(policy);
    return remember(this.vantages, access, () => ({
      ...access,
      observe: createObserver(access.client, access.spotter, this.link.place.instance),
      ledger: new Ledger(access.client, this.link.settings.nodePortRange),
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
      createObserver(access.client, listingSpotter(access.client), this.link.place.instance);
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
    const ofHead = remember(this.previews, `head ${hasHead}`, () => previewHead(own, link.place, app, hasHead));
    const ofKey =
      key &&
      !key.stored &&
      remember(this.previews, 'key', () => storeKey((write) => own.dryRun(write), link.place, key));
    // In this order, so that the same refusal is told each time.
    for (const result of await Promise.allSettled([ofHead, ofKey]))
      if (result.status === 'rejected') throw result.reason;
  }
}
