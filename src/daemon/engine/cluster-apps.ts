import type { Term } from '../../cluster/lease.js';
import type { AppDefinition, AppRef, AppSource } from '../../model/app.js';
import type { QueueItem, Trigger } from '../queue/item.js';
import type { Services } from './services.js';
import type { GitSnapshot } from './sources.js';
import { StaleRevisionGuard } from './stale-revision-guard.js';

export interface ListedApp {
  app: AppSource;
  /** What the app is synced from. A drift repair or a retry keeps it, and so never delivers a commit early. */
  snapshot: GitSnapshot;
  /** Set when a sync window or a freeze made its last sync a dry run. */
  closedReason?: string;
}

/** This shard's apps on one cluster, by name, and whether this process may write them. */
export class ClusterApps {
  readonly listed = new Map<string, ListedApp>();
  readonly guard = new StaleRevisionGuard();
  /** Set while this process leads the cluster. */
  term?: Term;
  /** When this term had read the inventories, on the steady clock. An older fetch may lack the last leader's commit. */
  inventoriesReadAt?: number;

  constructor(
    readonly cluster: string,
    private readonly services: Pick<Services, 'queue' | 'stopping'>,
    /** Fetches one source, or all, and then enqueues the app. */
    private readonly fetchAndEnqueue: (app: AppRef, source?: string) => void,
  ) {}

  ref(name: string): AppRef {
    return { name, cluster: this.cluster };
  }

  queueItem(name: string): QueueItem {
    return this.services.queue.get(this.ref(name));
  }

  isRunning(name: string): boolean {
    return this.queueItem(name).running !== undefined;
  }

  enqueue(name: string, trigger: Trigger): void {
    // The queue outlives this engine, and may be serving the next one.
    if (!this.services.stopping.aborted) this.services.queue.enqueue(this.ref(name), trigger);
  }

  /** Enqueues the app once git has been fetched again. An app that has left the config may be back in any source. */
  refetch(name: string): void {
    this.fetchAndEnqueue(this.ref(name), this.listed.get(name)?.app.source);
  }

  /** The same, and until then the app is not synced at all. */
  refetchBeforeSync(name: string): void {
    this.guard.requireFetch(name);
    this.refetch(name);
  }

  /** The term under which a pass may start now. */
  activeTerm(): Term | undefined {
    const ended = this.term?.signal.aborted || this.services.stopping.aborted;
    return this.inventoriesReadAt === undefined || ended ? undefined : this.term;
  }

  /** Whether a snapshot is new enough to write the app from. */
  isFresh({ name, source }: AppDefinition, snapshot: GitSnapshot): boolean {
    const fetchedAt = snapshot.fetchedAt.get(source) ?? 0;
    return fetchedAt > (this.inventoriesReadAt ?? Number.POSITIVE_INFINITY) && this.guard.allows(name, fetchedAt);
  }
}
