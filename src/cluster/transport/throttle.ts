/** Bounds the requests in flight. The bound halves on a 429, and grows slowly while there is none. */
export class Throttle {
  // Not p-limit: its finished entries stay linked to later ones, which keeps every reply in memory for longer.
  private readonly waiting: (() => void)[] = [];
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

  /** First come, first served. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    await new Promise<void>((start) => {
      this.waiting.push(start);
      this.admit();
    });
    try {
      return await work();
    } finally {
      this.running--;
      this.admit();
    }
  }

  /** Requests that were sent before the last cut say nothing about the new bound. */
  pushedBack(sentAt: number): void {
    if (sentAt < this.cutAt) return;
    this.cutAt = performance.now();
    this.successes = 0;
    this.current = Math.ceil(this.current / 2);
  }

  accepted(): void {
    // Each 429 costs a second or more, so a higher bound is tried only after several good rounds.
    if (this.current === this.most || ++this.successes < this.current * 4) return;
    this.successes = 0;
    this.current++;
    this.admit();
  }

  private admit(): void {
    for (; this.running < this.current && this.waiting.length > 0; this.running++) this.waiting.shift()?.();
  }
}
