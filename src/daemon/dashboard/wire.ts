import type { AppRef } from '../../model/app.js';
import type { AppState, Health, Progress } from '../../model/outcome.js';
import type { DaemonInfo } from '../store.js';

// What the daemon sends its own page. The two ship together, so none of this is public.

/** An app in the overview. */
export interface Row extends AppRef {
  state: AppState;
  health: Health;
  revision: string;
  lastSync?: string;
  phase?: Progress['phase'];
  /** One line on what is wrong or pending. */
  remark: string;
}

/** One event of the stream. One with nothing in it shows that the connection is alive. */
export interface Update {
  /** The daemon's clock, so that ages are right on a laptop whose clock is not. */
  now: number;
  /** The rows are all that there are. */
  whole?: boolean;
  info?: DaemonInfo;
  rows: Row[];
  removed: AppRef[];
}

export const HEARTBEAT_MS = 15_000;
