import { setTimeout as sleep } from 'node:timers/promises';
import { numberAt, stringAt } from '../model/json.js';
import { TrueupError } from '../model/problem.js';
import type { Resource } from '../model/resource.js';
import { holderOf, writeLease } from './lease-record.js';
import { type Client, hasStatus, type Target } from './types.js';

/** One unbroken time as leader. */
export interface Term {
  /** Aborted when it is over. */
  signal: AbortSignal;
  /** Throws once the term is over. It reads the clock itself, since timers are late in a process that was paused. */
  fence(): void;
}

interface LeaderElectorOptions {
  target: Target;
  /** No other process may have it. */
  identity: string;
  seconds: number;
  onTerm(term: Term): void;
  /** After each round: what kept it from reading or writing the Lease, if anything did. */
  onRound(error?: unknown): void;
}

/** The leader may write for this part of the lease duration. The rest lets writes in flight finish. */
const RENEW_DEADLINE_FRACTION = 2 / 3;
const RENEWALS_PER_LEASE = 5;
const MAX_CONFLICT_RETRIES = 5;

/** Runs leader election until stopped. It uses only the local clock: the Lease's renewTime is just checked for change. */
export class LeaderElector {
  private lease?: Resource;
  private term?: AbortController;
  private renewedAt = { monotonic: 0, wall: 0 };
  private expiry?: NodeJS.Timeout;
  private otherHolder?: { record: string; since: number; seconds: number };
  private pause = new AbortController();
  private stopped = false;
  private readonly running: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly options: LeaderElectorOptions,
  ) {
    this.running = this.run();
  }

  /** Reads the Lease now, because it may have been released. */
  nudge(): void {
    if (!this.term) this.pause.abort();
  }

  /** Ends the term and gives the Lease up. Call it once every write has landed. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.pause.abort();
    await this.running;
    this.endTerm();
    const { target, identity, seconds } = this.options;
    if (holderOf(this.lease) !== identity) return;
    await this.retryOnConflict(async () => {
      if (holderOf(this.lease) === identity) await writeLease(this.client, target, this.lease, { holder: '', seconds });
    });
  }

  private async run(): Promise<void> {
    while (!this.stopped) {
      this.pause = new AbortController();
      try {
        if (!this.term) this.lease = await this.client.get(this.options.target);
        await this.retryOnConflict(() => this.claim());
        this.options.onRound();
      } catch (error) {
        this.options.onRound(error);
      }
      const round = (this.options.seconds * 1000) / RENEWALS_PER_LEASE;
      const wait = this.otherHolderTimeLeft() > 0 ? Math.min(round, this.otherHolderTimeLeft() + 1) : round;
      await sleep(wait, undefined, { signal: this.pause.signal }).catch(() => {});
    }
  }

  /** On a conflict, reads the Lease again and repeats the decision. */
  private async retryOnConflict(write: () => Promise<void>): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await write();
      } catch (error) {
        if (!hasStatus(error, 404, 409) || tries === MAX_CONFLICT_RETRIES) throw error;
        this.lease = await this.client.get(this.options.target);
      }
    }
  }

  private otherHolderTimeLeft(): number {
    return this.otherHolder ? this.otherHolder.since + this.otherHolder.seconds * 1000 - performance.now() : 0;
  }

  /** Tracks the other holder. After a Lease is deleted we still wait out its duration, since its holder does not know yet. */
  private observe(): void {
    const holder = holderOf(this.lease);
    const record = `${holder}\n${stringAt(this.lease, 'spec', 'renewTime')}`;
    if (holder && holder !== this.options.identity) {
      this.endTerm();
      const seconds = numberAt(this.lease, 'spec', 'leaseDurationSeconds') ?? this.options.seconds;
      if (record !== this.otherHolder?.record) this.otherHolder = { record, since: performance.now(), seconds };
    } else if (this.lease) this.otherHolder = undefined;
    else if (this.otherHolder && record !== this.otherHolder.record)
      this.otherHolder = { ...this.otherHolder, record, since: performance.now() };
  }

  private async claim(): Promise<void> {
    this.observe();
    if (this.stopped || this.otherHolderTimeLeft() > 0) return;
    const { target, identity, seconds } = this.options;
    // Count from before the write. Others count from when they see it, so our term always ends first.
    const sentAt = { monotonic: performance.now(), wall: Date.now() };
    this.lease = await writeLease(this.client, target, this.lease, { holder: identity, seconds });
    if (this.timeLeft() <= 0) this.endTerm();
    this.otherHolder = undefined;
    this.renewedAt = sentAt;
    if (this.timeLeft() <= 0 || this.stopped) return;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.endTerm(), this.timeLeft());
    if (!this.term) this.beginTerm();
  }

  /** The monotonic clock stops while the machine sleeps, and the wall clock can be set back: use whichever ran further. */
  private timeLeft(): number {
    const spent = Math.max(performance.now() - this.renewedAt.monotonic, Date.now() - this.renewedAt.wall);
    return this.options.seconds * 1000 * RENEW_DEADLINE_FRACTION - spent;
  }

  private beginTerm(): void {
    this.term = new AbortController();
    const { signal } = this.term;
    const fence = (): void => {
      if (this.timeLeft() <= 0) this.endTerm();
      if (signal.aborted) throw new TrueupError('not-leader', 'this process no longer holds the Lease');
    };
    this.options.onTerm({ signal, fence });
  }

  private endTerm(): void {
    clearTimeout(this.expiry);
    const { term } = this;
    this.term = undefined;
    term?.abort();
  }
}
