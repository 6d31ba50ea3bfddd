export interface Timing {
  /** For TCP, a proxy and TLS together. */
  connectMs: number;
  /** For one attempt. A little over the minute after which the server gives up by itself. */
  requestMs: number;
  /** A connection that says nothing for this long is pinged, and after as long again is dead. */
  pingMs: number;
  /** The first pause before a retry. Each later one is twice as long. */
  backoffMs: number;
}

export const TIMING: Timing = { connectMs: 10_000, requestMs: 65_000, pingMs: 10_000, backoffMs: 200 };
