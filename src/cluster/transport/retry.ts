import { hasCause } from '../causes.js';
import { ApiError, WriteHeldBack } from '../types.js';
import { NetworkError } from './exchange.js';

const MAX_BACKOFF_MS = 8000;
const MAX_RETRY_AFTER_MS = 60_000;

interface Circumstances {
  /** Sending it twice does no harm. */
  repeatable: boolean;
  /** The server has answered before and has not been given up on, so it is probably restarting. */
  expected: boolean;
}

/** The total number of attempts allowed for a request that failed in this way. */
export function attemptsFor(failure: unknown, { repeatable, expected }: Circumstances): number {
  if (failure instanceof NetworkError) {
    if (failure.kind === 'trust') return 1;
    if (failure.kind === 'connect') return expected ? 6 : 2;
    if (!repeatable) return 1;
    return failure.kind === 'timeout' ? (expected ? 2 : 1) : 6;
  }
  if (!(failure instanceof ApiError)) return 1;
  const { status, reason } = failure;
  if (status === 429) return 12;
  if (!repeatable) return 1;
  if (status === 500) {
    if (hasCause(failure, 'webhook-failed', 'conversion-failed')) return 2;
    // The server answers 500 to bad input as well as to its own troubles. Bad input comes without a reason.
    return reason || hasCause(failure, 'storage-failed') ? 5 : 1;
  }
  if (status === 504) return 3;
  return [408, 502, 503].includes(status) ? 5 : 1;
}

/** Whether the failure says nothing about the request, and will end once the server is back or less busy. */
export function isOutage(failure: unknown, repeatable: boolean): boolean {
  if (failure instanceof WriteHeldBack) return true;
  if (failure instanceof NetworkError) return failure.kind === 'connect' || (repeatable && failure.kind !== 'trust');
  if (!(failure instanceof ApiError)) return false;
  const unavailable = [408, 502, 503, 504].includes(failure.status) || hasCause(failure, 'storage-failed');
  return failure.status === 429 || (repeatable && unavailable);
}

/** Never sooner than Retry-After says, and spread out, so that requests which failed together do not return together. */
export function pauseMs(attempt: number, backoffMs: number, retryAfter = ''): number {
  const backoff = Math.min(backoffMs * 2 ** (attempt - 1), MAX_BACKOFF_MS);
  const asked = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now() || 0;
  return Math.max(backoff, Math.min(asked, MAX_RETRY_AFTER_MS)) + Math.random() * backoff * 0.25;
}
