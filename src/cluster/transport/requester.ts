import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../log/logger.js';
import type { JsonObject } from '../../model/json.js';
import type { TrueupError } from '../../model/problem.js';
import type { Access } from '../access/types.js';
import { ApiError, ClientClosed, type ClientView } from '../types.js';
import { Attempt } from './attempt.js';
import { NetworkError, readText } from './exchange.js';
import { errorOfReply, objectIn, warningsOf } from './reply.js';
import { attemptsFor, pauseMs } from './retry.js';
import { type ApiRequest, RoundTripper } from './round-tripper.js';
import { Throttle } from './throttle.js';
import type { Timing } from './timing.js';

interface Reply {
  value: JsonObject;
  warnings: string[];
}

type Result = { reply: Reply } | { failure: unknown; retryAfter?: string };

/** Queues and retries the requests to one cluster. Every view of a client shares it. */
export class Requester {
  readonly roundTripper: RoundTripper;
  readonly timing: Timing;
  private readonly log: Logger;
  private readonly throttle: Throttle;
  private answeredAt?: number;
  /** Set when a request gave up and no other was answered meanwhile. Requests queued before then fail with it. */
  private outage?: { at: number; error: TrueupError };
  private closed = false;

  constructor(access: Access, options: { name: string; log: Logger; concurrency: number; timing: Timing }) {
    this.roundTripper = new RoundTripper(access, options.name, options.timing);
    this.timing = options.timing;
    this.log = options.log;
    this.throttle = new Throttle(options.concurrency);
  }

  /** Rejects with an ApiError for any status but 2xx. */
  request(call: ApiRequest, view: ClientView): Promise<Reply> {
    const queuedAt = performance.now();
    // A request keeps its slot while it waits to retry, so retries lower the load on the server.
    return view.urgent
      ? this.withRetries(call, view, queuedAt)
      : this.throttle.run(() => this.withRetries(call, view, queuedAt));
  }

  close(): void {
    this.closed = true;
    this.roundTripper.close();
  }

  checkOpen(): void {
    if (this.closed) throw new ClientClosed(this.roundTripper.server);
  }

  private async withRetries(call: ApiRequest, view: ClientView, queuedAt: number): Promise<Reply> {
    const startedAt = performance.now();
    const deadline = startedAt + (view.timeoutMs ?? Number.POSITIVE_INFINITY);
    for (let attempt = 1; ; attempt++) {
      this.checkOpen();
      if (this.outage && queuedAt <= this.outage.at) throw this.outage.error;
      const result = await this.attempt(call, view, Math.min(this.timing.requestMs, deadline - performance.now()));
      if ('reply' in result) return result.reply;

      const { failure } = result;
      const expected = this.answeredAt !== undefined && !this.outage;
      const pause = pauseMs(attempt, this.timing.backoffMs, result.retryAfter);
      if (
        attempt < attemptsFor(failure, { repeatable: !call.once, expected }) &&
        performance.now() + pause < deadline
      ) {
        const why = failure instanceof NetworkError ? failure.message : failure instanceof ApiError && failure.status;
        this.log.debug({ method: call.method, path: call.path, attempt, why, pauseMs: Math.round(pause) }, 'retrying');
        await sleep(pause);
        continue;
      }
      if (!(failure instanceof NetworkError)) throw failure;
      const error = this.roundTripper.unreachable(failure);
      // A request with its own timeout, or with no retries, does not prove an outage.
      const triedInFull = !view.timeoutMs && !call.once;
      if (triedInFull && (this.answeredAt ?? 0) < this.silentSince(failure, startedAt)) {
        this.outage = { at: performance.now(), error };
      }
      throw error;
    }
  }

  /** Since when the server must have been silent for this failure to count as an outage. */
  private silentSince(failure: NetworkError, startedAt: number): number {
    if (failure.kind === 'connect' || failure.kind === 'trust') return performance.now();
    return Math.max(startedAt, performance.now() - this.timing.requestMs);
  }

  private async attempt(call: ApiRequest, view: ClientView, timeoutMs: number): Promise<Result> {
    const attempt = new Attempt(call.real ? view.fence : undefined);
    try {
      const response = await this.roundTripper.open(call, view, attempt, timeoutMs);
      const text = await attempt.during(readText(response));
      const { status, headers } = response;
      [this.answeredAt, this.outage] = [performance.now(), undefined];
      const ms = Math.round(this.answeredAt - attempt.startedAt);
      this.log.trace({ method: call.method, path: call.path, status, ms }, 'request');

      if (status === 429) this.throttle.pushedBack(attempt.startedAt);
      else this.throttle.accepted();
      if (status >= 300) return { failure: errorOfReply(status, text), retryAfter: headers['retry-after'] };
      const value = objectIn(text);
      if (value) return { reply: { value, warnings: warningsOf(headers) } };
      return { failure: new NetworkError('broken', 'its reply is not JSON; is this a Kubernetes API server?') };
    } catch (failure) {
      return { failure };
    } finally {
      attempt.finish();
    }
  }
}
