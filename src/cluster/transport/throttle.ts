import pLimit, { type LimitFunction } from 'p-limit';

/** Bounds the requests in flight. The bound halves when the server pushes back, and creeps up while it does not. */
export class Throttle {
  readonly run: LimitFunction;
  private successes = 0;
  private cutAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly most: number) {
    this.run = pLimit(most);
  }

  /** Requests that were sent before the last cut say nothing about the new bound. */
  pushedBack(sentAt: number): void {
    if (sentAt < this.cutAt) return;
    this.cutAt = performance.now();
    this.successes = 0;
    this.run.concurrency = Math.ceil(this.run.concurrency / 2);
  }

  accepted(): void {
    const bound = this.run.concurrency;
    // Each 429 costs a second or more, so a higher bound is tried only after several good rounds.
    if (bound === this.most || ++this.successes < bound * 4) return;
    this.successes = 0;
    this.run.concurrency = bound + 1;
  }
}
