import { providerUse } from '../../apps/index.js';
import type { AppDefinition } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import { type Catalog, openCatalog } from '../../sync/catalog.js';
import { backoffMs } from '../time/backoff.js';
import { coalesce } from '../time/coalesce.js';
import type { Services } from './services.js';

/** The apps in git, as of the last fetch of each source. */
export interface GitSnapshot {
  catalog: Catalog;
  /** When each source's last successful fetch began, on the steady clock. */
  fetchedAt: ReadonlyMap<string, number>;
  /** The sources whose last fetch failed. */
  failing: ReadonlySet<string>;
}

/** When the snapshot's commit of a source was fetched, by the wall clock. */
export function fetchTimeOf(snapshot: GitSnapshot | undefined, source: string): string | undefined {
  const steady = snapshot?.fetchedAt.get(source);
  return steady === undefined ? undefined : new Date(Date.now() - (performance.now() - steady)).toISOString();
}

const FETCH_GAP_MS = 250;
export const NOT_FETCHED = 'not-fetched';

/** Fetches each source by itself, so that one that hangs delays no other. One that fails stays at its last commit. */
export class Sources {
  readonly names: string[];
  private readonly fetchedAt = new Map<string, number>();
  private readonly failures = new Map<string, { problem: Problem; attempts: number; retryAt: number }>();
  private readonly fetchers = new Map<string, () => Promise<void>>();

  private earlier: AppDefinition[] = [];

  constructor(private readonly services: Pick<Services, 'session' | 'metrics' | 'log' | 'stopping'>) {
    this.names = providerUse(services.session.settings).sources;
  }

  fetch(source: string): Promise<void> {
    return remember(this.fetchers, source, () => coalesce(() => this.fetchNow(source), FETCH_GAP_MS))();
  }

  readonly snapshot = coalesce(async (): Promise<GitSnapshot> => {
    const [fetchedAt, failing] = [new Map(this.fetchedAt), new Set(this.failures.keys())];
    // The listing must not wait for a source's first fetch, which would delay the apps of every other source.
    const fetch = (source: string): boolean => {
      if (this.fetchedAt.has(source)) return false;
      // No app follows this source, and a file names it by its address.
      if (!this.names.includes(source)) return true;
      throw new TrueupError(NOT_FETCHED, `source ${source} is not fetched yet`);
    };
    const { session, stopping: signal } = this.services;
    const catalog = await openCatalog(session, { fetch, signal, earlier: this.earlier });
    // Without `resolve`, which would keep each listing alive through the next.
    this.earlier = catalog.apps.filter(({ parent }) => parent).map(({ resolve, ...definition }) => definition);
    return { catalog, fetchedAt, failing };
  });

  problemOf(source: string): Problem | undefined {
    return this.failures.get(source)?.problem;
  }

  /** The failed sources that are due for a retry. Each is returned once for each failure. */
  takeRetries(now: number): string[] {
    const due = [...this.failures].filter(([, { retryAt }]) => retryAt <= now);
    for (const [, failure] of due) failure.retryAt = Number.POSITIVE_INFINITY;
    return due.map(([source]) => source);
  }

  private async fetchNow(source: string): Promise<void> {
    const { metrics, log, stopping: signal } = this.services;
    const began = performance.now();
    try {
      signal.throwIfAborted();
      await this.services.session.repository(source).fetch(signal);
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
