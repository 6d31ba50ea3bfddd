import type { Logger } from '../../log/logger.js';
import type { AppSource } from '../../model/app.js';
import type { Progress } from '../../model/outcome.js';
import type { Catalog } from '../../sync/catalog.js';
import type { Session } from '../../sync/session.js';
import type { WritableStore } from '../memory-store.js';
import type { Metrics } from '../metrics.js';
import type { Shard } from '../shard.js';
import type { Calendar } from '../time/windows.js';
import type { Flights } from './flights.js';

/** What started a pass. */
export type Trigger = 'start' | 'schedule' | 'webhook' | 'drift' | 'retry' | 'dependency' | 'window' | 'hold' | 'moved';

/** Git as the daemon last saw it. */
export interface Snapshot {
  catalog: Catalog;
  /** When each source's last good fetch began, on the steady clock. */
  fetchedAt: ReadonlyMap<string, number>;
  /** The sources whose last fetch failed. */
  failing: ReadonlySet<string>;
}

/** An app of this shard. */
export interface Slot {
  app: AppSource;
  /** Only its schedule or a webhook moves this on, so repairing drift never delivers a commit early. */
  snapshot: Snapshot;
  due?: Trigger;
  /** Passes in a row that failed or were blocked. */
  attempts: number;
  /** When to go again, on the wall clock. */
  alarm?: { at: number; trigger: Trigger };
  /** When its last pass began, if that found it blocked. */
  blockedAt?: number;
  /** Why its last pass could only report: a window or a freeze. */
  closed?: string;
}

/** An app's part in a pass that is running. */
export interface Run {
  abort: AbortController;
  /** Whether its pass has begun to write. */
  writes(): boolean;
  phase?: Progress['phase'];
  /** A newer commit changes the app. */
  outdated?: boolean;
  /** There is something newer to do, so it is not to wait. */
  superseded?: boolean;
}

/** What the parts of an engine share. */
export interface Context {
  session: Session;
  store: WritableStore;
  metrics: Metrics;
  flights: Flights;
  calendar: Calendar;
  shard: Shard;
  dryRun: boolean;
  log: Logger;
  /** Aborted when the engine stops. */
  signal: AbortSignal;
  /** It has stopped. A pass that has only read may no longer write. */
  stopped: boolean;
  /** Runs work in the background, and logs what it throws. */
  spawn(work: () => Promise<unknown>): void;
  /** Fetches sources (default: all), then makes due those of their apps that are wanted. */
  refresh(trigger: Trigger, wanted: (app: AppSource) => boolean, sources?: Iterable<string>): void;
  /** The same with what has been fetched already. */
  relist(trigger: Trigger, wanted: (app: AppSource) => boolean): Promise<void>;
}
