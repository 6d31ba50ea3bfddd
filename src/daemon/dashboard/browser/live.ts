import { createContext } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { HEARTBEAT_MS, type Update } from '../wire.js';
import { endpoint } from './address.js';

const RETRY_MS = 2000;

export interface Live {
  connection: 'connecting' | 'live' | 'lost';
  /** Absent until the first event. */
  about?: Update['about'];
  /** Rises with each event. A pass that changes nothing sends none, so heartbeats count too. */
  version: number;
  /** The daemon's clock at its last event. */
  heardAt: number;
  /** How far the daemon's clock is ahead of ours. */
  skew: number;
}

const NOT_YET: Live = { connection: 'connecting', version: 0, heardAt: 0, skew: 0 };

export const LiveContext = createContext(NOT_YET);

/** Follows the daemon's stream, and reconnects for as long as the page is open. */
export function useLive(): Live {
  const [live, setLive] = useState(NOT_YET);
  useEffect(() => {
    let source: EventSource | undefined;
    let timer: number | undefined;
    const next = (step: () => void, delay: number): void => {
      clearTimeout(timer);
      timer = window.setTimeout(step, delay);
    };

    function lose(): void {
      source?.close();
      setLive((before) => ({ ...before, connection: 'lost' }));
      next(connect, RETRY_MS);
    }

    function receive({ data }: MessageEvent<string>): void {
      const { now, about }: Update = JSON.parse(data);
      const heard = { connection: 'live', heardAt: now, skew: now - Date.now() } as const;
      setLive((before) => ({ ...heard, about: about ?? before.about, version: before.version + 1 }));
      // A connection that died silently would leave old rows looking live.
      next(lose, HEARTBEAT_MS * 2.5);
    }

    function connect(): void {
      source?.close();
      clearTimeout(timer);
      // Browsers allow six connections to a host, so tabs in the background give theirs up.
      if (document.hidden) {
        setLive((before) => (before.connection === 'live' ? { ...before, connection: 'connecting' } : before));
        return;
      }
      source = new EventSource(endpoint('events'));
      source.onmessage = receive;
      source.onerror = lose;
      next(lose, HEARTBEAT_MS);
    }

    document.addEventListener('visibilitychange', connect);
    connect();
  }, []);
  return live;
}

/** Rises every so many milliseconds while the page can be seen. */
export function useTicks(ms: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((before) => before + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return ticks;
}
