import type { CommitStatusSettings } from '../../config/daemon-reports.js';
import type { Logger } from '../../log/logger.js';
import { messageOf } from '../../model/problem.js';
import { safeLine } from '../../report/safe.js';
import type { AppStore } from '../store.js';
import { postStatus, type Rejection, type Status } from './forge.js';
import { trackStatuses } from './tracker.js';

const LONGEST_BACKOFF_MS = 300_000;
const LONGEST_WAIT_MS = 3_600_000;
const MOST_QUEUED = 500;
/** With the backoff, a status that the forge goes on refusing is given up after about an hour. */
const MOST_REFUSALS = 20;

interface Queued {
  status: Status;
  refusals: number;
  notBefore: number;
}

function report(store: AppStore, target: CommitStatusSettings, log: Logger, everyMs: number): () => Promise<void> {
  const takeChanged = trackStatuses(store, target);
  /** The latest for each commit and context, so an outage ends in one request for each. */
  const queue = new Map<string, Queued>();
  let failures = 0;
  let notBefore = 0;
  let sending: Promise<void> | undefined;

  const backoff = (tries: number): number => Math.min(everyMs * 2 ** tries, LONGEST_BACKOFF_MS);

  function collect(): void {
    for (const status of takeChanged()) {
      const key = `${status.commit} ${status.context}`;
      queue.delete(key);
      queue.set(key, { status, refusals: 0, notBefore: 0 });
    }
    for (const key of [...queue.keys()].slice(0, -MOST_QUEUED)) queue.delete(key);
  }

  // One at a time, as GitHub asks.
  async function send(): Promise<void> {
    for (const [key, queued] of queue) {
      if (Date.now() < notBefore) return;
      if (Date.now() < queued.notBefore) continue;
      const { status } = queued;
      const rejection = await postStatus(target, status).catch(
        (error: unknown): Rejection => ({ message: messageOf(error) }),
      );
      const current = queue.get(key) === queued;
      if (current) queue.delete(key);
      if (!rejection) {
        failures = 0;
        continue;
      }
      const error = safeLine(rejection.message).slice(0, 300);
      log.warn({ repository: target.repository, commit: status.commit, error }, 'could not post a commit status');
      if (rejection.final) continue;
      if (rejection.ownFault && !rejection.retryAfterMs) queued.notBefore = Date.now() + backoff(queued.refusals++);
      else
        notBefore = Date.now() + Math.max(backoff(failures++), Math.min(rejection.retryAfterMs ?? 0, LONGEST_WAIT_MS));
      if (current && queued.refusals < MOST_REFUSALS) queue.set(key, queued);
    }
  }

  const timer = setInterval(() => {
    collect();
    sending ??= send().finally(() => {
      sending = undefined;
    });
  }, everyMs).unref();

  return async () => {
    clearInterval(timer);
    await sending;
    collect();
    await send();
  };
}

/** Posts each commit's status to the forges. The function that it returns sends what is left, and stops. */
export function reportCommitStatuses(
  store: AppStore,
  targets: CommitStatusSettings[],
  log: Logger,
  everyMs = 2000,
): () => Promise<void> {
  const stops = store.info().dryRun ? [] : targets.map((target) => report(store, target, log, everyMs));
  return async () => {
    await Promise.all(stops.map((stop) => stop()));
  };
}
