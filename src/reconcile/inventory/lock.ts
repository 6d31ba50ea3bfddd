import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import type { InventoryConfigMap } from './config-map.js';
import type { InventoryEntry } from './entry.js';
import { type Holder, isDead, LOCK_SECONDS, newHolder, parseHolder } from './holder.js';
import type { AppRecord } from './record.js';
import type { StateStore } from './state.js';
import { deleteInventory, type InventoryChange, sweepShards, writeInventory } from './writer.js';

const RENEW_MS = (LOCK_SECONDS * 1000) / 5;
// Writes stop well before anyone may break the lock, so that those in flight have landed by then.
const TRUST_MS = LOCK_SECONDS * 1000 * 0.7;
const POLL_MS = 250;
const ATTEMPTS = 20;

interface LockRequest {
  client: Client;
  store: StateStore;
  app: string;
  /** The head that the plan was made from. */
  base: InventoryConfigMap | undefined;
  /** What to store with the lock, given the record as it stands. */
  intent(record: AppRecord | undefined): { record: AppRecord; members?: InventoryEntry[] };
  command: string;
  timeoutMs: number;
  signal?: AbortSignal;
  onWait?(detail: string): void;
}

function contended(app: string): TrueupError {
  return new TrueupError('conflict', `Others keep changing the inventory of ${app}. Try again.`);
}

/**
 * Takes the app's lock and records the intent, in one conditional write.
 * Undefined means that the inventory has moved since `base`: plan again.
 */
export async function takeLock(request: LockRequest): Promise<Lock | undefined> {
  const { client, store, app, base } = request;
  const holder = newHolder(request.command);
  let head = base;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (head?.lock !== undefined) head = await outwait(head, request);
    if (head?.uid !== base?.uid || head?.record.serial !== base?.record.serial) return undefined;
    const { record, members } = request.intent(head?.record);
    const change = {
      record: { ...record, serial: (head?.record.serial ?? 0) + 1 },
      members,
      lock: JSON.stringify(holder),
    };
    const asked = performance.now();
    head = (await writeInventory(client, store, head, change)) ?? (await store.freshHead(app));
    // This also knows a write of ours whose reply was lost.
    if (head && parseHolder(head.lock).id === holder.id)
      return new Lock(client, store, holder, head, asked, !!base?.shards.length);
  }
  throw contended(app);
}

/** Waits until the lock is free. One that nobody renews is broken, which counts as a move of the inventory. */
async function outwait(locked: InventoryConfigMap, request: LockRequest): Promise<InventoryConfigMap | undefined> {
  const { client, store, app, signal } = request;
  const start = performance.now();
  let head: InventoryConfigMap | undefined = locked;
  let seen = { lock: head.lock, at: start };
  while (head?.lock !== undefined) {
    const holder = parseHolder(head.lock);
    const who = `trueup ${holder.command} on ${holder.host} (pid ${holder.pid})`;
    const now = performance.now();
    if (head.lock !== seen.lock) seen = { lock: head.lock, at: now };
    if (isDead(holder) || now - seen.at > (holder.seconds ?? LOCK_SECONDS) * 1000) {
      await writeInventory(client, store, head, {
        record: { ...head.record, serial: head.record.serial + 1 },
        lock: null,
      });
    } else {
      const patience = Math.max(request.timeoutMs, LOCK_SECONDS * 1500);
      if (signal?.aborted || now - start > patience)
        throw new TrueupError('locked', `${app} is locked by ${who}. Nothing was changed.`);
      request.onWait?.(`locked by ${who}`);
      await sleep(POLL_MS);
    }
    head = await store.freshHead(app);
  }
  return head;
}

export class Lock {
  private readonly timer = setInterval(() => this.renew(), RENEW_MS).unref();
  private turn: Promise<unknown> = Promise.resolve();
  private lost = false;

  constructor(
    private readonly client: Client,
    private readonly store: StateStore,
    private readonly holder: Holder,
    private head: InventoryConfigMap,
    private renewedAt: number,
    private sharded: boolean,
  ) {}

  get record(): AppRecord {
    return this.head.record;
  }

  /** Throws unless the lock is surely still ours. */
  readonly fence = (): void => {
    if (this.lost || performance.now() - this.renewedAt > TRUST_MS) throw this.loss();
  };

  /** Stores the result and lets go. */
  async release(record: AppRecord, members?: InventoryEntry[]): Promise<void> {
    await this.stopRenewing();
    const final = { ...record, serial: this.head.record.serial + 1, writer: this.holder.id };
    this.sharded ||= this.head.shards.length > 0;
    if (this.sharded) {
      // Swept under the lock, or the next holder's new shards could go too.
      await this.write({ record: final, members });
      await sweepShards(this.client, this.store.place, this.head.name, this.head.shards);
    }
    await this.write({ record: final, members: this.sharded ? undefined : members, lock: null });
  }

  /** Deletes the inventory, and the lock with it. */
  async dissolve(): Promise<void> {
    await this.stopRenewing();
    while (!(await deleteInventory(this.client, this.store.place, this.head))) await this.reread();
  }

  private async stopRenewing(): Promise<void> {
    clearInterval(this.timer);
    await this.turn;
  }

  private renew(): void {
    this.turn = this.turn.then(async () => {
      const asked = performance.now();
      const lock = JSON.stringify({ ...this.holder, beat: ++this.holder.beat });
      try {
        await this.write({ record: this.head.record, lock }, this.client.view({ urgent: true }));
        this.renewedAt = asked;
      } catch {
        // The fence stops the writes if this goes on.
      }
    });
  }

  private async write(change: InventoryChange, client = this.client): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const written = await writeInventory(client, this.store, this.head, change);
      if (written) this.head = written;
      if (written || (await this.reread())) return;
    }
    throw contended(this.record.app);
  }

  /** True when our release has landed after all, its reply having been lost. */
  private async reread(): Promise<boolean> {
    const head = await this.store.freshHead(this.record.app);
    const ours = parseHolder(head?.lock).id === this.holder.id;
    if (!head || !(ours || head.record.writer === this.holder.id)) {
      this.lost = true;
      throw this.loss();
    }
    this.head = head;
    return !ours;
  }

  private loss(): TrueupError {
    return new TrueupError(
      'lock-lost',
      `The lock on ${this.record.app} could not be renewed, so the sync stopped. Run it again.`,
    );
  }
}
