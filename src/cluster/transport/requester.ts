import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../log/logger.js';
import type { JsonObject } from '../../model/json.js';
import type { TrueupError } from '../../model/problem.js';
import type { Access } from '../access/types.js';
import type { Traffic } from '../traffic.js';
import { ApiError, ClientClosed, type ClientView, hasStatus } from '../types.js';
import { Attempt } from './attempt.js';
import { NetworkError, readText } from './exchange.js';
import { interpret, warningsOf } from './reply.js';
import { attemptsFor, isOutage, pauseMs } from './retry.js';
import { type ApiRequest, type Expectation, RoundTripper } from './round-tripper.js';
import { Throttle } from './throttle.js';
import type { Timing } from './timing.js';

interface Reply {
  value: JsonObject;
  warnings: string[];
}

type Call = ApiRequest & { expected: Expectation };

type Result = { reply: Reply } | { failure: unknown; retryAfter?: string };

interface RequesterOptions {
  name: string;
  log: Logger;
  concurrency: number;
  timing: Timing;
  traffic: Traffic;
}

/** Queues and retries the requests to one cluster. Every view of a client shares it. */
export class Requester {
  readonly roundTripper: RoundTripper;
  readonly timing: Timing;
  private readonly log: Logger;
  private readonly throttle: Throttle;
  private readonly traffic: Traffic;
  private readonly name: string;
  private answeredAt?: number;
  /** Set when a request gave up and no other was answered meanwhile. Requests queued before then fail with it. */
  private outage?: { at: number; error: TrueupError };
  /** Set while every reply says that the server is away or too busy. */
  private trouble?: { since: number; told?: boolean };
  private closed = false;

  constructor(access: Access, options: RequesterOptions) {
    this.roundTripper = new RoundTripper(access, options.name, options.timing);
    this.timing = options.timing;
    this.log = options.log;
    this.name = options.name;
    this.traffic = options.traffic;
    this.throttle = new Throttle(options.concurrency);
  }

  /** Rejects with an ApiError for the server's own refusal. */
  request(call: Call, view: ClientView): Promise<Reply> {
    const queuedAt = performance.now();
    // No timeout runs while it is queued. It keeps its slot while it waits to retry, so retries lower the load on the server.
    const send = (): Promise<Reply> => this.withRetries(call, view, queuedAt);
    if (view.urgent) return send();
    return this.throttle.run(() => this.traffic.run(this.name, !!view.priority, send), view.priority);
  }

  close(): void {
    this.closed = true;
    this.roundTripper.close();
  }

  checkOpen(): void {
    if (this.closed) throw new ClientClosed(this.roundTripper.server);
  }

  private async withRetries(call: Call, view: ClientView, queuedAt: number): Promise<Reply> {
    const startedAt = performance.now();
    const deadline = startedAt + (view.timeoutMs ?? Number.POSITIVE_INFINITY);
    for (let attempt = 1; ; attempt++) {
      this.checkOpen();
      if (this.outage && queuedAt <= this.outage.at && this.patienceLeft(view, startedAt) <= 0) throw this.outage.error;
      const result = await this.attempt(call, view, Math.min(this.timing.requestMs, deadline - performance.now()));
      if ('reply' in result) return result.reply;

      const { failure } = result;
      const expected = this.answeredAt !== undefined && !this.outage;
      const pause = pauseMs(attempt, this.timing.backoffMs, result.retryAfter);
      const why = failure instanceof NetworkError ? failure.message : failure instanceof ApiError && failure.status;
      if (
        attempt < attemptsFor(failure, { repeatable: !call.once, expected }) &&
        performance.now() + pause < deadline
      ) {
        this.log.debug({ method: call.method, path: call.path, attempt, why, pauseMs: Math.round(pause) }, 'retrying');
        await sleep(pause);
        continue;
      }
      const left = isOutage(failure, !call.once) ? this.patienceLeft(this.viewAfter(failure, view), startedAt) : 0;
      if (left > 0 && !(hasStatus(failure, 503) && (await call.expected.isApiDown?.()))) {
        if (this.trouble && !this.trouble.told) {
          this.trouble.told = true;
          this.log.warn(
            { server: this.roundTripper.server, why },
            "waiting for the API server, up to the app's timeout",
          );
        }
        await sleep(Math.min(pause, left), undefined, { signal: view.patience?.signal }).catch(() => {});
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

  /** A server that sheds load is alive, so even a request that would not wait for a dead one waits for it. */
  private viewAfter(failure: unknown, view: ClientView): ClientView {
    const waits = hasStatus(failure, 429) && !view.patience && !view.timeoutMs;
    return waits ? { patience: { ms: this.timing.busyMs } } : view;
  }

  /** Counted from when the trouble began, so that the requests of one app do not each wait their full time. */
  private patienceLeft({ patience }: ClientView, startedAt: number): number {
    if (!patience || patience.signal?.aborted) return 0;
    return Math.min(startedAt, this.trouble?.since ?? startedAt) + patience.ms - performance.now();
  }

  /** Since when the server must have been silent for this failure to count as an outage. */
  private silentSince(failure: NetworkError, startedAt: number): number {
    if (failure.kind === 'connect' || failure.kind === 'trust') return performance.now();
    return Math.max(startedAt, performance.now() - this.timing.requestMs);
  }

  private async attempt(call: Call, view: ClientView, timeoutMs: number): Promise<Result> {
    const attempt = new Attempt(call.real ? view.fence : undefined);
    let served = false;
    this.traffic.sent(this.name);
    try {
      const response = await this.roundTripper.open(call, view, attempt, timeoutMs);
      const text = await attempt.during(readText(response));
      const { status, headers } = response;
      attempt.finish();
      const ms = Math.round(performance.now() - attempt.startedAt);
      this.log.trace({ method: call.method, path: call.path, status, ms }, 'request');

      const value = await interpret(response, text, call.expected);
      if (value instanceof NetworkError) return this.failed(value);
      [this.answeredAt, this.outage] = [performance.now(), undefined];
      if (status === 429) this.throttle.pushedBack(attempt.startedAt);
      else if (performance.now() - attempt.sentAt > this.timing.slowMs) this.throttle.slowed(attempt.startedAt);
      else this.throttle.accepted();
      served = !isOutage(value, true);
      if (served) this.trouble = undefined;
      if (value instanceof ApiError) return this.failed(value, headers['retry-after']);
      return { reply: { value, warnings: warningsOf(headers) } };
    } catch (failure) {
      if (failure instanceof NetworkError && failure.kind === 'timeout') this.throttle.slowed(attempt.startedAt);
      return this.failed(failure);
    } finally {
      attempt.finish();
      this.traffic.ended(this.name, served);
    }
  }

  private failed(failure: unknown, retryAfter?: string): Result {
    if (isOutage(failure, true)) this.trouble ??= { since: performance.now() };
    return { failure, retryAfter };
  }
}
