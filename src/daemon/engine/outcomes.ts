import type { Logger } from '../../log/logger.js';
import type { AppOutcome } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { backoffMs } from '../time/backoff.js';
import type { Slot, Trigger } from './types.js';

const CHANGES_LOGGED = 20;

export function hasError({ errors }: AppOutcome, code: string): boolean {
  return errors.some((error) => error.code === code);
}

/** A pass that the daemon cut short has not failed, and has not succeeded. */
export function cutShort(outcome: AppOutcome): AppOutcome {
  if (!hasError(outcome, 'interrupted') && !hasError(outcome, 'not-leader')) return outcome;
  if (outcome.errors.some(({ code }) => !['interrupted', 'not-leader', 'not-ready'].includes(code))) return outcome;
  return { ...outcome, errors: [], state: 'out-of-sync', reason: outcome.reason ?? 'its pass was cut short' };
}

/** Adds what only the daemon knows. */
export function annotated(outcome: AppOutcome, closed: string | undefined, warnings: Problem[]): AppOutcome {
  const held = closed && outcome.state === 'out-of-sync' ? ({ state: 'suspended', reason: closed } as const) : {};
  return { ...outcome, ...held, warnings: [...outcome.warnings, ...warnings] };
}

/** Says when the app is to go again by itself: for another try, or at the end of a hold. */
export function planNext(slot: Slot, outcome: AppOutcome, began: number): void {
  const now = Date.now();
  const stuck = outcome.state === 'failed' || outcome.state === 'blocked';
  slot.attempts = stuck ? slot.attempts + 1 : 0;
  slot.blockedAt = outcome.state === 'blocked' ? began : undefined;
  const ends = (outcome.holds ?? []).flatMap(({ until }) => (until ? Math.max(Date.parse(until), now + 1000) : []));
  const alarms = ends.map((at): NonNullable<Slot['alarm']> => ({ at, trigger: 'hold' }));
  if (stuck) alarms.push({ at: now + backoffMs(slot.attempts), trigger: 'retry' });
  slot.alarm = alarms.sort((a, b) => a.at - b.at)[0];
}

/** A line for each app that has something to say. */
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
