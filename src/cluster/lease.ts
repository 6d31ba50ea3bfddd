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
  /** Throws unless it still runs. It reads the clock itself, since timers are late in a process that was paused. */
  fence(): void;
}

interface CandidateOptions {
  target: Target;
  /** No other process may have it. */
  identity: string;
  seconds: number;
  onTerm(term: Term): void;
  /** After each round: what kept it from reading or writing the Lease, if anything did. */
  onRound(error?: unknown): void;
}

/** The part of a lease in which its holder writes. The rest is for writes in flight to land. */
const WRITING_PART = 2 / 3;
const ROUNDS_IN_A_LEASE = 5;
const TRIES_IN_A_ROUND = 5;

/** Stands for leader until it is stopped. Every time is measured on this machine; those in the Lease are only compared. */
export class Candidate {
  private lease?: Resource;
  private term?: AbortController;
  private renewedAt = { steady: 0, wall: 0 };
  private expiry?: NodeJS.Timeout;
  private rival?: { record: string; since: number; seconds: number };
  private pause = new AbortController();
  private stopped = false;
  private readonly running: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly options: CandidateOptions,
  ) {
    this.running = this.run();
  }

  /** Look now, because the Lease may have been given up. */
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
    await this.racing(async () => {
      if (holderOf(this.lease) === identity) await writeLease(this.client, target, this.lease, { holder: '', seconds });
    });
  }

  private async run(): Promise<void> {
    while (!this.stopped) {
      this.pause = new AbortController();
      try {
        if (!this.term) this.lease = await this.client.get(this.options.target);
        await this.racing(() => this.claim());
        this.options.onRound();
      } catch (error) {
        this.options.onRound(error);
      }
      const round = (this.options.seconds * 1000) / ROUNDS_IN_A_LEASE;
      const wait = this.rivalLeft() > 0 ? Math.min(round, this.rivalLeft() + 1) : round;
      await sleep(wait, undefined, { signal: this.pause.signal }).catch(() => {});
    }
  }

  /** Losing a race for the object is no error: read it again and think again. */
  private async racing(write: () => Promise<void>): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await write();
      } catch (error) {
        if (!hasStatus(error, 404, 409) || tries === TRIES_IN_A_ROUND) throw error;
        this.lease = await this.client.get(this.options.target);
      }
    }
  }

  private rivalLeft(): number {
    return this.rival ? this.rival.since + this.rival.seconds * 1000 - performance.now() : 0;
  }

  /** A Lease that was deleted is waited out as well: its holder does not know yet. */
  private observe(): void {
    const holder = holderOf(this.lease);
    const record = `${holder}\n${stringAt(this.lease, 'spec', 'renewTime')}`;
    if (holder && holder !== this.options.identity) {
      this.endTerm();
      const seconds = numberAt(this.lease, 'spec', 'leaseDurationSeconds') ?? this.options.seconds;
      if (record !== this.rival?.record) this.rival = { record, since: performance.now(), seconds };
    } else if (this.lease) this.rival = undefined;
    else if (this.rival && record !== this.rival.record)
      this.rival = { ...this.rival, record, since: performance.now() };
  }

  private async claim(): Promise<void> {
    this.observe();
    if (this.stopped || this.rivalLeft() > 0) return;
    const { target, identity, seconds } = this.options;
    // A rival counts from when it sees this write, which is later than it was sent.
    const sentAt = { steady: performance.now(), wall: Date.now() };
    this.lease = await writeLease(this.client, target, this.lease, { holder: identity, seconds });
    if (this.timeLeft() <= 0) this.endTerm();
    this.rival = undefined;
    this.renewedAt = sentAt;
    if (this.timeLeft() <= 0 || this.stopped) return;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.endTerm(), this.timeLeft());
    if (!this.term) this.beginTerm();
  }

  /** The steady clock stands still while the machine sleeps, and the wall clock can be set back: the worse one counts. */
  private timeLeft(): number {
    const spent = Math.max(performance.now() - this.renewedAt.steady, Date.now() - this.renewedAt.wall);
    return this.options.seconds * 1000 * WRITING_PART - spent;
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
