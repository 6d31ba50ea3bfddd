import type { Traffic } from '../cluster/traffic.js';
import { type EndTurn, FairQueue, STALL_CHECK_MS } from '../model/fair-queue.js';

/** In order of precedence. A plan that waits holds memory and grows stale, and a cluster's plans wait for all its renderings. */
const STAGES = ['apply', 'render', 'plan'] as const;
export type Stage = (typeof STAGES)[number];

export const TURN_LIMITS = {
  /** Apps that render, plan or apply at once: in all, and on one cluster. */
  apps: 128,
  appsEach: 40,
  /** The clusters under way: this many whatever their size, and up to `mostClusters` while they have fewer apps than `heldApps`. */
  clusters: 4,
  mostClusters: 64,
  heldApps: 500,
};

/** Turns that only a drift repair or a person's action may take. */
const RESERVE = 8;
/** A cluster whose apps have had no turn for this long is waiting, as for health or for an earlier stage. */
const IDLE_MS = 1000;
/** For this long, requests count as work too: the first lists come before any turn. */
const OPENING_MS = 10_000;

/** A pass's work on one cluster. */
interface Place {
  cluster: string;
  apps: number;
  priority: boolean;
  since: number;
}

/**
 * Bounds the work of all the passes of a session. The apps of a cluster start together, since the ownership check
 * compares them, so memory is bounded by admitting a few clusters at a time. Their apps then take a turn for each stage.
 * Whatever only waits, for health, another app or a dead cluster, takes no room.
 */
export class Turns {
  private readonly queue: FairQueue;
  private readonly places = new Set<Place>();
  private readonly entrants: (() => void)[] = [];
  private readonly lastTurnAt = new Map<string, number>();
  private timer?: NodeJS.Timeout;
  private nextLook?: NodeJS.Immediate;

  constructor(
    private readonly traffic: Pick<Traffic, 'isSilent' | 'isBusy'>,
    private readonly limits = TURN_LIMITS,
  ) {
    const isStalled = (cluster: string): boolean => traffic.isSilent(cluster);
    this.queue = new FairQueue({ most: limits.apps, mostEach: limits.appsEach, reserve: RESERVE, isStalled });
  }

  /** Waits until a pass may start so many apps on a cluster. First come, first served, but `priority` never waits. */
  admit(cluster: string, apps: number, priority = false): Promise<EndTurn> {
    return new Promise((resolve) => {
      const enter = (): void => {
        const place = { cluster, apps, priority, since: performance.now() };
        this.places.add(place);
        resolve(() => {
          this.places.delete(place);
          this.lookSoon();
        });
      };
      if (priority) return enter();
      this.entrants.push(enter);
      this.timer ??= setInterval(() => this.admitNext(), STALL_CHECK_MS);
      this.lookSoon();
    });
  }

  async take(cluster: string, stage: Stage, priority = false): Promise<EndTurn> {
    const end = await this.queue.take(cluster, priority ? 0 : 1 + STAGES.indexOf(stage));
    return () => {
      this.lastTurnAt.set(cluster, performance.now());
      end();
    };
  }

  /** One cluster in each turn of the event loop, so that replies and watch events are read in between. */
  private lookSoon(): void {
    if (this.entrants.length === 0) return;
    this.nextLook ??= setImmediate(() => {
      this.nextLook = undefined;
      // Beside work with priority, only the timer admits. That slows a sweep down, and never stops it.
      if (!this.working().some(({ priority }) => priority)) this.admitNext();
    });
  }

  private admitNext(): void {
    const { clusters, mostClusters, heldApps } = this.limits;
    const working = this.working();
    const held = working.reduce((sum, { apps }) => sum + apps, 0);
    if (working.length >= clusters && (working.length >= mostClusters || held >= heldApps)) return;
    this.entrants.shift()?.();
    this.lookSoon();
    if (this.entrants.length > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private working(): Place[] {
    const { traffic, queue, lastTurnAt } = this;
    const now = performance.now();
    return [...this.places].filter(({ cluster, since }) => {
      if (traffic.isSilent(cluster)) return false;
      const isOpening = now - since < OPENING_MS && traffic.isBusy(cluster);
      return isOpening || queue.isBusy(cluster) || now - Math.max(since, lastTurnAt.get(cluster) ?? 0) < IDLE_MS;
    });
  }
}

/** One app's turns. It has one at a time, and gives it up when it begins to wait. */
export class AppTurns {
  private endTurn?: EndTurn;

  constructor(
    private readonly turns: Turns,
    private readonly cluster: string,
    private readonly priority?: boolean,
  ) {}

  async during<T>(stage: Stage, work: () => Promise<T>): Promise<T> {
    this.endTurn = await this.turns.take(this.cluster, stage, this.priority);
    try {
      return await work();
    } finally {
      this.end();
    }
  }

  end(): void {
    this.endTurn?.();
    this.endTurn = undefined;
  }
}
