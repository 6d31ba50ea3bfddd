import * as z from 'zod/mini';
import { durationOf, parseDuration } from './duration.js';
import { cron, duration, optional, table, text, timezone } from './fields.js';

/** Patterns in which `*` stands for anything. */
export interface AppFilter {
  apps: string[];
  clusters: string[];
}

/** A window or a freeze. With both a recurrence and bounds, it holds only where both do. */
export interface PeriodSettings extends AppFilter {
  recurs?: { schedule: string; durationMs: number; timezone: string };
  from?: number;
  until?: number;
  reason?: string;
}

const LONGEST_MS = parseDuration('31d');

const patterns = z.array(text).check(z.minLength(1, 'must not be empty: leave it out to mean all'));

export const filterKeys = {
  apps: optional(patterns, 'The apps that it covers; `*` is a wildcard. Default: all.'),
  clusters: optional(patterns, 'The clusters that it covers; `*` is a wildcard. Default: all.'),
};

export function resolveFilter({ apps = ['*'], clusters = ['*'] }: Partial<AppFilter>): AppFilter {
  return { apps, clusters };
}

const moment = z.iso.datetime({ offset: true, error: 'must be a quoted time such as "2027-12-24T00:00:00+01:00"' });

export const periodSchema = table({
  schedule: optional(cron, 'When it begins, as a cron schedule.'),
  duration: optional(
    duration.check(z.refine((value) => (durationOf(value) ?? 0) <= LONGEST_MS, 'must be at most "31d"')),
    'How long it lasts each time.',
  ),
  timezone: optional(timezone, "The time zone of its schedule. Default: the daemon's."),
  from: optional(moment, 'It holds from this time on.'),
  until: optional(moment, 'It holds until this time.'),
  ...filterKeys,
  reason: optional(text, 'Shown on the apps that it holds back.'),
}).check(
  z.refine((period) => !period.schedule === !period.duration, 'needs schedule and duration together'),
  z.refine(
    (period) => Boolean(period.schedule ?? period.duration ?? period.from ?? period.until),
    'needs a schedule and a duration, or from or until',
  ),
  z.refine(({ from = '', until = '' }) => !(Date.parse(from) >= Date.parse(until)), 'ends before it begins'),
);

export function resolvePeriod(period: z.output<typeof periodSchema>, daemonZone: string): PeriodSettings {
  const { schedule, duration, timezone = daemonZone, from, until, reason } = period;
  return {
    ...resolveFilter(period),
    recurs: schedule && duration ? { schedule, durationMs: parseDuration(duration), timezone } : undefined,
    from: from ? Date.parse(from) : undefined,
    until: until ? Date.parse(until) : undefined,
    reason,
  };
}
