import { remember } from './memo.js';

interface FairQueueOptions {
  /** The most turns at once, in all and for one lane. */
  most: number;
  mostEach: number;
  /** So many more of each are kept for rank 0, which therefore never waits for slow work to end. */
  reserve?: number;
  /** In place of `most` for the other ranks, for a second after a turn of rank 0 began. */
  mostWhenYielding?: number;
  /** A stalled lane's turns count against its own bound only, so that it cannot hold up the other lanes. */
  isStalled(lane: string): boolean;
}

/** Ends a turn. A second call does nothing. */
export type EndTurn = () => void;

/** Nothing tells of a stall, so a full queue looks for one this often. */
export const STALL_CHECK_MS = 250;

const YIELD_MS = 1000;

/** Bounds work that comes in lanes. A lower rank goes first, and within a rank the lanes take turns. */
export class FairQueue {
  /** For each rank, the lanes in the order of their next turn. */
  private readonly waiting: Map<string, ((end: EndTurn) => void)[]>[] = [];
  private readonly running = new Map<string, number>();
  private total = 0;
  private yieldsUntil = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly options: FairQueueOptions) {}

  take(lane: string, rank: number): Promise<EndTurn> {
    return new Promise((start) => {
      while (this.waiting.length <= rank) this.waiting.push(new Map());
      remember(this.waiting[rank] ?? new Map(), lane, () => []).push(start);
      this.admit();
    });
  }

  async run<T>(lane: string, rank: number, work: () => Promise<T>): Promise<T> {
    const end = await this.take(lane, rank);
    try {
      return await work();
    } finally {
      end();
    }
  }

  /** Whether the lane has a turn, or waits for one. */
  isBusy(lane: string): boolean {
    return this.running.has(lane) || this.waiting.some((lanes) => lanes.has(lane));
  }

  private admit(): void {
    while (this.startNext());
    if (this.waiting.every((lanes) => lanes.size === 0)) {
      clearInterval(this.timer);
      this.timer = undefined;
    } else this.timer ??= setInterval(() => this.admit(), STALL_CHECK_MS);
  }

  private startNext(): boolean {
    const { most, mostEach, reserve = 0, mostWhenYielding = most } = this.options;
    for (const [rank, lanes] of this.waiting.entries()) {
      const extra = rank === 0 ? reserve : 0;
      if (lanes.size === 0) continue;
      const yields = rank > 0 && performance.now() < this.yieldsUntil;
      if (!this.hasRoom(yields ? mostWhenYielding : most + extra)) return false;
      for (const [lane, starts] of lanes) {
        if ((this.running.get(lane) ?? 0) >= mostEach + extra) continue;
        if (rank === 0) this.yieldsUntil = performance.now() + YIELD_MS;
        lanes.delete(lane);
        starts.shift()?.(this.begin(lane));
        if (starts.length > 0) lanes.set(lane, starts);
        return true;
      }
    }
    return false;
  }

  private hasRoom(most: number): boolean {
    let counted = this.total;
    if (counted < most) return true;
    for (const [lane, turns] of this.running) if (this.options.isStalled(lane)) counted -= turns;
    return counted < most;
  }

  private begin(lane: string): EndTurn {
    let ended = false;
    this.count(lane, 1);
    return () => {
      if (ended) return;
      ended = true;
      this.count(lane, -1);
      this.admit();
    };
  }

  private count(lane: string, change: number): void {
    const turns = (this.running.get(lane) ?? 0) + change;
    if (turns > 0) this.running.set(lane, turns);
    else this.running.delete(lane);
    this.total += change;
  }
}
