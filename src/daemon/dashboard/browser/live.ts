import { appKey } from '../../../model/app.js';
import type { DaemonInfo } from '../../store.js';
import { HEARTBEAT_MS, type Row, type Update } from '../wire.js';
import { endpoint } from './address.js';

const RETRY_MS = 2000;

export interface Live {
  connection: 'connecting' | 'live' | 'lost';
  /** Absent until the first event. */
  info?: DaemonInfo;
  /** By `appKey`. A row is replaced whenever anything about its app changes. */
  rows: Map<string, Row>;
  /** The daemon's clock at its last event. */
  heardAt: number;
  /** The daemon's clock. */
  now(): number;
}

/** Mirrors the daemon's rows, and reconnects for as long as the page is open. */
export function follow(changed: () => void): Live {
  let skew = 0;
  const live: Live = { connection: 'connecting', rows: new Map(), heardAt: 0, now: () => Date.now() + skew };
  let source: EventSource | undefined;
  let timer: number | undefined;

  const next = (step: () => void, delay: number): void => {
    clearTimeout(timer);
    timer = window.setTimeout(step, delay);
  };

  function lose(): void {
    source?.close();
    live.connection = 'lost';
    next(connect, RETRY_MS);
    changed();
  }

  function receive({ data }: MessageEvent<string>): void {
    const update: Update = JSON.parse(data);
    if (update.whole) live.rows.clear();
    for (const row of update.rows) live.rows.set(appKey(row), row);
    for (const app of update.removed) live.rows.delete(appKey(app));
    skew = update.now - Date.now();
    Object.assign(live, { connection: 'live', info: update.info ?? live.info, heardAt: update.now });
    // A connection that died silently would leave old rows looking live.
    next(lose, HEARTBEAT_MS * 2.5);
    changed();
  }

  function connect(): void {
    source?.close();
    clearTimeout(timer);
    // Browsers allow six connections to a host, so tabs in the background give theirs up.
    if (document.hidden) {
      if (live.connection === 'live') live.connection = 'connecting';
      return;
    }
    source = new EventSource(endpoint('events'));
    source.onmessage = receive;
    source.onerror = lose;
    next(lose, HEARTBEAT_MS);
  }

  document.addEventListener('visibilitychange', () => {
    connect();
    changed();
  });
  connect();
  return live;
}
