export interface Timing {
  /** For TCP, a proxy and TLS together. */
  connectMs: number;
  /** For one attempt. A little over the minute after which the server gives up by itself. */
  requestMs: number;
  /** A connection that says nothing for this long is pinged, and after as long again is dead. */
  pingMs: number;
  /** The first pause before a retry. Each later one is twice as long. */
  backoffMs: number;
  /** A reply that takes longer means that the server has too much to do. */
  slowMs: number;
  /** For how long a request with no patience of its own waits for a server that sheds load. */
  busyMs: number;
  /** A connection with no request and no watch is closed after this long. */
  idleMs: number;
}

export const TIMING: Timing = {
  connectMs: 10_000,
  requestMs: 65_000,
  pingMs: 10_000,
  backoffMs: 200,
  slowMs: 2000,
  busyMs: 300_000,
  idleMs: 30_000,
};
