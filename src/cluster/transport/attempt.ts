import { messageOf, TrueupError } from '../../model/problem.js';
import { NetworkError } from './exchange.js';

/** One try at a request: its deadline, and the way to break it off whether or not it has a connection yet. */
export class Attempt {
  readonly startedAt = performance.now();
  /** Later than `startedAt` by the time that logging in and connecting took. */
  sentAt = this.startedAt;
  private cancel?: (reason: Error) => void;
  private interrupt?: (reason: unknown) => void;
  private stopped?: { reason: unknown };
  private timer?: NodeJS.Timeout;

  constructor(private readonly fence?: () => void) {}

  /** For `Exchange.onSend`. */
  readonly onSend = (cancel: (reason: Error) => void): void => {
    try {
      if (!this.stopped) this.fence?.();
    } catch (reason) {
      this.stopped = { reason };
    }
    if (this.stopped) throw this.stopped.reason;
    this.cancel = cancel;
    this.sentAt = performance.now();
  };

  /** Replaces any earlier deadline. */
  expireIn(ms: number): void {
    clearTimeout(this.timer);
    const seconds = Math.round(ms / 100) / 10;
    this.timer = setTimeout(() => this.stop(new NetworkError('timeout', `no answer within ${seconds} s`)), ms);
  }

  stop(reason: Error): void {
    this.stopped ??= { reason };
    this.cancel?.(reason);
    this.interrupt?.(reason);
  }

  /** Rejects with why it was stopped, with a TrueupError, or else with a NetworkError. */
  async during<T>(work: Promise<T>): Promise<T> {
    try {
      return await new Promise<T>((resolve, reject) => {
        this.interrupt = reject;
        work.then(resolve, reject);
      });
    } catch (error) {
      if (this.stopped) throw this.stopped.reason;
      if (error instanceof NetworkError || error instanceof TrueupError) throw error;
      throw new NetworkError('broken', `the connection broke (${messageOf(error)})`);
    } finally {
      // Node frees a stream late, and through this it would hold on to the reply.
      this.interrupt = undefined;
    }
  }

  finish(): void {
    clearTimeout(this.timer);
  }
}
