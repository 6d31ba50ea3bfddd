import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../log/logger.js';
import { messageOf } from '../../model/problem.js';
import { mergeSignOuts, readSignOuts, type SignOuts, unexpired } from '../../reconcile/index.js';
import type { ClusterConnection } from '../../sync/connection.js';
import { coalesce } from '../time/coalesce.js';

const FRESH_MS = 2000;
const REQUEST_MS = 5000;

interface SignOutOptions {
  /** To the cluster that holds the list. */
  connect(): Promise<ClusterConnection>;
  /** Such a daemon writes nothing, so it keeps its own sign-outs in memory. */
  dryRun: boolean;
  log: Logger;
}

/**
 * The sessions that were ended early, on any replica. While the cluster cannot be read the last list counts, since that
 * is when people need the page most.
 */
export class SignOutList {
  private known: SignOuts = {};
  private askedAt = Number.NEGATIVE_INFINITY;
  private latest: Promise<unknown> = Promise.resolve();
  private isFailing = false;
  private readonly exchange = coalesce(() => this.exchangeNow());

  constructor(private readonly options: SignOutOptions) {}

  /** With `fresh` it knows of every sign-out so far, and otherwise of those up to two seconds ago. */
  async has(id: string, { fresh = false } = {}): Promise<boolean> {
    if (fresh || performance.now() - this.askedAt > FRESH_MS) {
      this.askedAt = performance.now();
      const patience = sleep(fresh ? REQUEST_MS : FRESH_MS, undefined, { ref: false });
      this.latest = Promise.race([this.exchange(), patience]);
    }
    if (fresh || !this.isFailing) await this.latest;
    return id in this.known;
  }

  /** False when the other replicas cannot know of it yet. Each later exchange tries to tell them. */
  async add(id: string, expiresAt: number): Promise<boolean> {
    this.known[id] = expiresAt;
    await this.exchange();
    return !this.isFailing && !this.options.dryRun;
  }

  private async exchangeNow(): Promise<void> {
    const { connect, dryRun, log } = this.options;
    try {
      const { client, location } = await connect();
      const quick = client.view({ urgent: true, timeoutMs: REQUEST_MS });
      const stored = await (dryRun ? readSignOuts(quick, location) : mergeSignOuts(quick, location, this.known));
      this.known = unexpired({ ...stored, ...this.known });
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing) log.warn({ error: messageOf(error) }, 'cannot share sign-outs with other replicas');
      this.isFailing = true;
    }
  }
}
