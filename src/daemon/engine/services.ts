import type { Logger } from '../../log/logger.js';
import type { Session } from '../../sync/session.js';
import type { Watches } from '../drift/watches.js';
import type { WritableStore } from '../memory-store.js';
import type { Metrics } from '../metrics.js';
import type { WorkQueue } from '../queue/work-queue.js';
import type { Shard } from '../shard.js';
import type { Calendar } from '../time/windows.js';
import type { BlockedApps } from './blocked-apps.js';
import type { InFlightWrites } from './in-flight-writes.js';

/** What an engine provides to its parts. Each part picks the ones that it uses. */
export interface Services {
  session: Session;
  watches: Watches;
  queue: WorkQueue;
  store: WritableStore;
  metrics: Metrics;
  writes: InFlightWrites;
  blocked: BlockedApps;
  calendar: Calendar;
  shard: Shard;
  dryRun: boolean;
  log: Logger;
  /** Aborted when the engine begins to stop. Waits end, and nothing new starts. */
  stopping: AbortSignal;
  /** Aborted when it has stopped. A pass that has not begun to write by then never may. */
  stopped: AbortSignal;
  /** Runs a task in the background, and logs what it throws. */
  spawn(task: () => Promise<unknown>): void;
}
