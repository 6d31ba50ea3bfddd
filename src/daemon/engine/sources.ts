import type { Settings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import { remember } from '../../model/memo.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import { openCatalog } from '../../sync/catalog.js';
import type { Session } from '../../sync/session.js';
import type { Metrics } from '../metrics.js';
import { backoffMs } from '../time/backoff.js';
import { coalesce } from '../time/coalesce.js';
import type { Snapshot } from './types.js';

const FETCH_GAP_MS = 250;
export const NOT_FETCHED = 'not-fetched';

function sourcesInUse({ apps, appSets, appInterface }: Settings): string[] {
  const users = [...apps, ...appSets.map(({ app }) => app), ...(appInterface ? [appInterface] : [])];
  return [...new Set(users.map(({ source }) => source))];
}

/** Fetches each source by itself, so that one that hangs delays no other. One that fails stays at its last commit. */
export class Sources {
  readonly names: string[];
  private readonly fetchedAt = new Map<string, number>();
  private readonly failures = new Map<string, { problem: Problem; attempts: number; retryAt: number }>();
  private readonly fetchers = new Map<string, () => Promise<void>>();

  constructor(
    private readonly session: Session,
    private readonly context: { metrics: Metrics; log: Logger; signal: AbortSignal },
  ) {
    this.names = sourcesInUse(session.settings);
  }

  fetch(source: string): Promise<void> {
    return remember(this.fetchers, source, () => coalesce(() => this.fetchNow(source), FETCH_GAP_MS))();
  }

  readonly snapshot = coalesce(async (): Promise<Snapshot> => {
    const [fetchedAt, failing] = [new Map(this.fetchedAt), new Set(this.failures.keys())];
    // Asked for a tree before its first fetch, a repository would fetch, and hold up the listing of every other app.
    const fetch = (source: string): boolean => {
      if (this.fetchedAt.has(source)) return false;
      throw new TrueupError(NOT_FETCHED, `source ${source} is not fetched yet`);
    };
    return { catalog: await openCatalog(this.session, { fetch, signal: this.context.signal }), fetchedAt, failing };
  });

  problemOf(source: string): Problem | undefined {
    return this.failures.get(source)?.problem;
  }

  /** The failed sources whose next try has come. Each is named once. */
  takeRetries(now: number): string[] {
    const due = [...this.failures].filter(([, { retryAt }]) => retryAt <= now);
    for (const [, failure] of due) failure.retryAt = Number.POSITIVE_INFINITY;
    return due.map(([source]) => source);
  }

  private async fetchNow(source: string): Promise<void> {
    const { metrics, log, signal } = this.context;
    const began = performance.now();
    try {
      signal.throwIfAborted();
      await this.session.repository(source).fetch(signal);
      this.fetchedAt.set(source, began);
      this.failures.delete(source);
    } catch (error) {
      if (signal.aborted) return;
      const { code, message } = problemOf(error);
      const attempts = (this.failures.get(source)?.attempts ?? 0) + 1;
      const problem = { code, message: `cannot fetch source ${source}: ${message}` };
      this.failures.set(source, { problem, attempts, retryAt: Date.now() + backoffMs(attempts) });
      log.error({ source, code, error: message }, 'cannot fetch');
    }
    metrics.fetched(source, !this.failures.has(source));
  }
}
