import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WriteHeldBack } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import { type ActionsChange, openActions } from './actions.js';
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
  /** The inventory that the plan was made from. */
  base: InventoryConfigMap | undefined;
  /** What to store with the lock, given the record as it stands. */
  intent(record: AppRecord | undefined): { record: AppRecord; entries?: InventoryEntry[] };
  command: string;
  /** Given the record of a sync that holds the lock, says whether to ask that sync to stop waiting. */
  preempts?(record: AppRecord): boolean;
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
  const { store, app, base } = request;
  const client = request.client.view({ patience: { ms: request.timeoutMs, signal: request.signal } });
  const holder = newHolder(request.command);
  let configMap = base;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (configMap?.lock !== undefined) configMap = await awaitUnlock(configMap, request);
    if (configMap?.uid !== base?.uid || configMap?.record.serial !== base?.record.serial) return undefined;
    // Someone has asked for something that the plan does not know of.
    const known = new Set(base?.actions.map(({ id }) => id));
    if (openActions(configMap).some(({ id }) => !known.has(id))) return undefined;
    const { record, entries } = request.intent(configMap?.record);
    const change = {
      record: { ...record, serial: (configMap?.record.serial ?? 0) + 1 },
      entries,
      lock: JSON.stringify(holder),
    };
    const asked = performance.now();
    configMap = (await writeInventory(client, store, configMap, change)) ?? (await store.fetch(app));
    // This also knows a write of ours whose reply was lost.
    if (configMap && parseHolder(configMap.lock).id === holder.id)
      return new Lock(client, store, holder, configMap, asked, !!base?.shards.length);
  }
  throw contended(app);
}

/** Waits until the lock is free. One that nobody renews is broken, which counts as a move of the inventory. */
async function awaitUnlock(locked: InventoryConfigMap, request: LockRequest): Promise<InventoryConfigMap | undefined> {
  const { client, store, app, signal } = request;
  const start = performance.now();
  let configMap: InventoryConfigMap | undefined = locked;
  let seen = { lock: configMap.lock, at: start };
  while (configMap?.lock !== undefined) {
    const holder = parseHolder(configMap.lock);
    const who = `trueup ${holder.command} on ${holder.host} (pid ${holder.pid})`;
    const now = performance.now();
    if (configMap.lock !== seen.lock) seen = { lock: configMap.lock, at: now };
    if (isDead(holder) || now - seen.at > (holder.seconds ?? LOCK_SECONDS) * 1000) {
      await writeInventory(client, store, configMap, {
        record: { ...configMap.record, serial: configMap.record.serial + 1 },
        lock: null,
      });
    } else {
      const maxWaitMs = Math.max(request.timeoutMs, LOCK_SECONDS * 1500);
      if (signal?.aborted || now - start > maxWaitMs)
        throw new TrueupError('locked', `${app} is locked by ${who}. Nothing was changed.`);
      if (configMap.lockWanted !== holder.id && request.preempts?.(configMap.record))
        await writeInventory(client, store, configMap, { record: configMap.record, lockWanted: holder.id });
      request.onWait?.(`locked by ${who}`);
      await sleep(POLL_MS);
    }
    configMap = await store.fetch(app);
  }
  return configMap;
}

export class Lock {
  private readonly timer = setInterval(() => this.renew(), RENEW_MS).unref();
  private renewal?: Promise<void>;
  private lost = false;

  constructor(
    private readonly client: Client,
    private readonly store: StateStore,
    private readonly holder: Holder,
    private configMap: InventoryConfigMap,
    private renewedAt: number,
    private sharded: boolean,
  ) {}

  get record(): AppRecord {
    return this.configMap.record;
  }

  /** Whether a rollback has asked for the lock. Each renewal finds out. */
  get isWanted(): boolean {
    return this.configMap.lockWanted === this.holder.id;
  }

  /** Throws unless the lock is surely still ours. */
  readonly fence = (): void => {
    if (this.lost) throw this.lostError();
    if (performance.now() - this.renewedAt <= TRUST_MS) return;
    // The server may have been away. A renewal that succeeds now proves that nobody broke the lock meanwhile.
    const { code, message } = this.lostError();
    throw new WriteHeldBack(code, message);
  };

  /** Stores the result and lets go. */
  async release(record: AppRecord, entries?: InventoryEntry[], actions?: ActionsChange): Promise<void> {
    await this.stopRenewing();
    const final = { ...record, serial: this.configMap.record.serial + 1, writer: this.holder.id };
    this.sharded ||= this.configMap.shards.length > 0;
    if (this.sharded) {
      // Swept under the lock, or the next holder's new shards could go too.
      await this.write({ record: final, entries });
      await sweepShards(this.client, this.store.location, this.configMap.name, this.configMap.shards);
    }
    await this.write({
      record: final,
      entries: this.sharded ? undefined : entries,
      actions,
      lock: null,
      lockWanted: null,
    });
  }

  /** Deletes the inventory, and the lock with it. */
  async deleteInventory(): Promise<void> {
    await this.stopRenewing();
    while (!(await deleteInventory(this.client, this.store.location, this.configMap))) await this.reread();
  }

  private async stopRenewing(): Promise<void> {
    clearInterval(this.timer);
    await this.renewal;
  }

  private renew(): void {
    if (this.renewal || this.lost) return;
    const asked = performance.now();
    const lock = JSON.stringify({ ...this.holder, beat: ++this.holder.beat });
    // With no patience, since the timer tries again sooner than a long backoff would.
    const client = this.client.view({ urgent: true, patience: { ms: 0 } });
    this.renewal = this.write({ record: this.configMap.record, lock }, client)
      .then(() => {
        this.renewedAt = asked;
      })
      // The fence stops the writes if this goes on.
      .catch(() => {})
      .finally(() => {
        this.renewal = undefined;
      });
  }

  private async write(change: InventoryChange, client = this.client): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const written = await writeInventory(client, this.store, this.configMap, change);
      if (written) this.configMap = written;
      if (written || (await this.reread())) return;
    }
    throw contended(this.record.app);
  }

  /** True when our release has landed after all, its reply having been lost. */
  private async reread(): Promise<boolean> {
    const configMap = await this.store.fetch(this.record.app);
    const ours = parseHolder(configMap?.lock).id === this.holder.id;
    if (!configMap || !(ours || configMap.record.writer === this.holder.id)) {
      this.lost = true;
      throw this.lostError();
    }
    this.configMap = configMap;
    return !ours;
  }

  private lostError(): TrueupError {
    return new TrueupError(
      'lock-lost',
      `The lock on ${this.record.app} could not be renewed, so the sync stopped. Run it again.`,
    );
  }
}
