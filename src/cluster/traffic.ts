import { FairQueue } from '../model/fair-queue.js';

/** Enough to keep one process busy over links of 100 ms. More would only wait in its own sockets. */
const REQUESTS_AT_ONCE = 128;
const RESERVE = 16;
/** Each request of a repair would otherwise wait behind a sweep's, in the server and in this process's event loop. */
const BESIDE_A_REPAIR = 16;
const SILENCE_MS = 1000;

/** The requests of one process to all its clusters, which take turns. A cluster that does not answer takes no room. */
export class Traffic {
  private readonly queue: FairQueue;
  /** For each cluster that owes an answer, since when. A request that fails does not end that. */
  private readonly askedAt = new Map<string, number>();
  private readonly inFlight = new Map<string, number>();

  constructor(most = REQUESTS_AT_ONCE) {
    this.queue = new FairQueue({
      most,
      mostEach: most,
      reserve: RESERVE,
      mostWhenYielding: Math.min(most, BESIDE_A_REPAIR),
      isStalled: (name) => this.isSilent(name),
    });
  }

  run<T>(cluster: string, priority: boolean, request: () => Promise<T>): Promise<T> {
    return this.queue.run(cluster, priority ? 0 : 1, request);
  }

  sent(cluster: string): void {
    this.inFlight.set(cluster, (this.inFlight.get(cluster) ?? 0) + 1);
    if (!this.askedAt.has(cluster)) this.askedAt.set(cluster, performance.now());
  }

  /** `served` is false when no answer came, or one that says that the server is away or too busy. */
  ended(cluster: string, served: boolean): void {
    const left = (this.inFlight.get(cluster) ?? 1) - 1;
    this.inFlight.set(cluster, left);
    if (!served) return;
    if (left > 0) this.askedAt.set(cluster, performance.now());
    else this.askedAt.delete(cluster);
  }

  isSilent(cluster: string): boolean {
    const since = this.askedAt.get(cluster);
    return since !== undefined && performance.now() - since > SILENCE_MS;
  }

  isBusy(cluster: string): boolean {
    return this.queue.isBusy(cluster);
  }
}
