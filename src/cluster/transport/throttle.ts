/** One slow webhook must not make all requests go one by one. */
const FEWEST_WHEN_SLOW = 4;

/** Bounds one cluster's requests in flight. The bound falls on a 429 or a slow reply, and grows slowly while there is none. */
export class Throttle {
  // Not p-limit: its finished entries stay linked to later ones, which keeps every reply in memory for longer.
  private readonly waiting: (() => void)[] = [];
  private readonly waitingWithPriority: (() => void)[] = [];
  private running = 0;
  private current: number;
  private successes = 0;
  private cutAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly most: number) {
    this.current = most;
  }

  get bound(): number {
    return this.current;
  }

  /** First come, first served, after those with `priority`. */
  async run<T>(work: () => Promise<T>, priority = false): Promise<T> {
    await new Promise<void>((start) => {
      (priority ? this.waitingWithPriority : this.waiting).push(start);
      this.admit();
    });
    try {
      return await work();
    } finally {
      this.running--;
      this.admit();
    }
  }

  pushedBack(sentAt: number): void {
    this.cut(sentAt, 1);
  }

  slowed(sentAt: number): void {
    this.cut(sentAt, Math.min(this.current, FEWEST_WHEN_SLOW));
  }

  accepted(): void {
    // Each 429 costs a second or more, so a higher bound is tried only after several good rounds.
    if (this.current === this.most || ++this.successes < this.current * 4) return;
    this.successes = 0;
    this.current++;
    this.admit();
  }

  /** Requests that were sent before the last cut say nothing about the new bound. */
  private cut(sentAt: number, fewest: number): void {
    if (sentAt < this.cutAt) return;
    this.cutAt = performance.now();
    this.successes = 0;
    this.current = Math.max(Math.ceil(this.current / 2), fewest);
  }

  private admit(): void {
    for (; this.running < this.current; this.running++) {
      const start = this.waitingWithPriority.shift() ?? this.waiting.shift();
      if (!start) return;
      start();
    }
  }
}
