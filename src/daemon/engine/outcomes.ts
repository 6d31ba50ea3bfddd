import type { Logger } from '../../log/logger.js';
import type { AppOutcome } from '../../model/outcome.js';
import { describe } from '../../model/resource.js';
import { PREEMPTED } from '../../sync/stages/give-way.js';
import type { SyncResult, Trigger } from '../queue/item.js';

const CHANGES_LOGGED = 20;
const INTERRUPTIONS = ['interrupted', 'not-leader', PREEMPTED.code];

/** Someone else synced the app from a commit that this daemon may not have fetched, so the sync did nothing. */
export function wasOvertaken({ errors }: AppOutcome): boolean {
  return errors.some(({ code }) => code === 'moved');
}

export function wasPreempted({ errors }: AppOutcome): boolean {
  return errors.some(({ code }) => code === PREEMPTED.code);
}

/** What the queue needs to know of a sync. */
export function syncResultOf(outcome: AppOutcome): SyncResult | undefined {
  if (wasOvertaken(outcome)) return undefined;
  return {
    retry: outcome.state === 'failed' || outcome.state === 'blocked',
    holdsExpireAt: [outcome.soakUntil, ...(outcome.holds ?? []).map(({ until }) => until)].flatMap((time) =>
      time ? Date.parse(time) : [],
    ),
  };
}

/** A sync that the daemon itself interrupted has neither failed nor succeeded. */
export function withoutInterruption(outcome: AppOutcome): AppOutcome {
  const codes = outcome.errors.map(({ code }) => code);
  const interrupted = codes.some((code) => INTERRUPTIONS.includes(code));
  const failedToo = codes.some((code) => !INTERRUPTIONS.includes(code) && code !== 'not-ready');
  if (!interrupted || failedToo) return outcome;
  return { ...outcome, errors: [], state: 'out-of-sync', reason: outcome.reason ?? 'its pass was cut short' };
}

/** An app whose changes wait for a sync window, or for the end of a freeze, shows as suspended. */
export function withWindow(outcome: AppOutcome, closedReason: string | undefined): AppOutcome {
  if (!closedReason || outcome.state !== 'out-of-sync') return outcome;
  return { ...outcome, state: 'suspended', reason: closedReason };
}

/** A sync that changed nothing is logged at debug level, and a warning only when it first appears. */
export function logOutcome(log: Logger, outcome: AppOutcome, trigger: Trigger, previous?: AppOutcome): void {
  const { name: app, cluster, revision, state, health, reason, errors, warnings } = outcome;
  const changes = outcome.changes.slice(0, CHANGES_LOGGED).map((change) => ({
    action: change.action,
    object: describe(change),
    cause: change.cause,
    driftedBy: change.driftedBy,
    applied: change.applied ?? false,
  }));
  const fields = { app, cluster, trigger, revision, state, health, reason, total: outcome.changes.length, changes };
  const known = new Set(previous?.warnings.map(({ message }) => message));
  for (const { code, message, source } of warnings)
    if (!known.has(message)) log.warn({ app, cluster, code, source }, message);
  if (state === 'failed') log.error({ ...fields, errors }, 'sync failed');
  else log[changes.length > 0 || state !== previous?.state ? 'info' : 'debug'](fields, state);
}
