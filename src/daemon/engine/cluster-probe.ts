import { hasStatus } from '../../cluster/types.js';
import { type Problem, problemOf } from '../../model/problem.js';
import type { Services } from './services.js';

const INTERVAL_MS = 5000;
const TIMEOUT_MS = 4000;
/** One silence may be this process's own, when it is busy. */
const FAILURES_TO_REPORT = 2;

/** Asks a cluster whether it is there. Only a daemon with no Lease needs this: renewing one asks the same. */
export class ClusterProbe {
  problem?: Problem;
  private failures = 0;
  private dueAt = performance.now() + INTERVAL_MS;

  constructor(
    private readonly cluster: string,
    private readonly services: Pick<Services, 'session' | 'log' | 'spawn' | 'stopping'>,
    private readonly onChange: () => void,
  ) {}

  onTick(): void {
    if (performance.now() < this.dueAt) return;
    this.dueAt = Number.POSITIVE_INFINITY;
    this.services.spawn(() => this.probe());
  }

  private async probe(): Promise<void> {
    const failure = await this.ask();
    if (this.services.stopping.aborted) return;
    this.failures = failure ? this.failures + 1 : 0;
    this.dueAt = performance.now() + (this.failures === 1 ? 0 : INTERVAL_MS);
    const problem = this.failures >= FAILURES_TO_REPORT ? failure : undefined;
    if (!problem === !this.problem) return;
    this.problem = problem;
    const { cluster } = this;
    if (problem) this.services.log.error({ cluster, error: problem.message }, 'the cluster does not answer');
    else this.services.log.info({ cluster }, 'the cluster answers again');
    this.onChange();
  }

  private async ask(): Promise<Problem | undefined> {
    try {
      const client = await this.services.session.client(this.cluster);
      await client.view({ agent: 'cluster-probe', urgent: true, timeoutMs: TIMEOUT_MS }).serverVersion();
      return undefined;
    } catch (error) {
      // These are answers too.
      return hasStatus(error, 403, 429) ? undefined : problemOf(error);
    }
  }
}
