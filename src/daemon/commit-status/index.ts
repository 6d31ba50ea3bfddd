import type { CommitStatusSettings } from '../../config/daemon-reports.js';
import type { Logger } from '../../log/logger.js';
import { messageOf } from '../../model/problem.js';
import { safeLine } from '../../report/safe.js';
import type { AppStore } from '../store.js';
import type { Rejection, Status } from './forge.js';
import { trackStatuses } from './tracker.js';

const LONGEST_BACKOFF_MS = 300_000;
const LONGEST_WAIT_MS = 3_600_000;
const MOST_QUEUED = 500;

function report(store: AppStore, target: CommitStatusSettings, log: Logger, everyMs: number): () => Promise<void> {
  const takeChanged = trackStatuses(store, target);
  /** The latest for each commit and context, so an outage ends in one request for each. */
  const queue = new Map<string, Status>();
  let failures = 0;
  let notBefore = 0;
  let sending: Promise<void> | undefined;

  function collect(): void {
    for (const status of takeChanged()) {
      const key = `${status.commit} ${status.context}`;
      queue.delete(key);
      queue.set(key, status);
    }
    for (const key of [...queue.keys()].slice(0, -MOST_QUEUED)) queue.delete(key);
  }

  // One at a time, as GitHub asks.
  async function send(): Promise<void> {
    for (const [key, status] of queue) {
      if (Date.now() < notBefore) return;
      const rejection = await import('./forge.js')
        .then(({ postStatus }) => postStatus(target, status))
        .catch((error: unknown): Rejection => ({ message: messageOf(error) }));
      const current = queue.get(key) === status;
      if (current) queue.delete(key);
      if (!rejection) {
        failures = 0;
        continue;
      }
      const error = safeLine(rejection.message).slice(0, 300);
      log.warn({ repository: target.repository, commit: status.commit, error }, 'could not post a commit status');
      if (rejection.final) continue;
      // To the back, so that one commit that the forge does not know cannot hold up the others.
      if (current) queue.set(key, status);
      const backoff = Math.min(everyMs * 2 ** failures++, LONGEST_BACKOFF_MS);
      notBefore = Date.now() + Math.max(backoff, Math.min(rejection.retryAfterMs ?? 0, LONGEST_WAIT_MS));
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
