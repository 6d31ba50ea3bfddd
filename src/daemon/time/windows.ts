import type { DaemonSettings } from '../../config/daemon.js';
import type { AppFilter, PeriodSettings } from '../../config/daemon-windows.js';
import type { AppRef } from '../../model/app.js';
import { fits } from '../../model/wildcard.js';
import { parseCron } from './cron.js';

/** Why the daemon may not change an app at this time, if it may not. */
export type Calendar = (app: AppRef, now: number) => string | undefined;

export function covers({ apps, clusters }: AppFilter, app: AppRef): boolean {
  return apps.some((name) => fits(name, app.name)) && clusters.some((name) => fits(name, app.cluster));
}

/** Remembers how far it has looked, so that only the first question searches the whole duration. */
function recurrence({
  schedule,
  timezone,
  durationMs,
}: NonNullable<PeriodSettings['recurs']>): (now: number) => boolean {
  const lastFiring = parseCron(schedule, timezone);
  let searched = 0;
  let began: number | undefined;
  return (now) => {
    if (now < searched) [searched, began] = [0, undefined];
    if (now > searched) began = lastFiring(Math.max(searched, now - durationMs), now) ?? began;
    searched = now;
    return began !== undefined && now < began + durationMs;
  };
}

function timed(period: PeriodSettings): PeriodSettings & { isActive(now: number): boolean } {
  const { recurs, from = 0, until = Number.POSITIVE_INFINITY } = period;
  const recursAt = recurs ? recurrence(recurs) : (): boolean => true;
  return { ...period, isActive: (now) => now >= from && now < until && recursAt(now) };
}

function withReason(text: string, reason: string | undefined): string {
  return reason ? `${text}: ${reason}` : text;
}

/** Returns a function that says whether any window or freeze has begun or ended since it was last called. */
export function detectCalendarChanges(settings: Pick<DaemonSettings, 'windows' | 'freezes'>): (now: number) => boolean {
  const periods = [...settings.windows, ...settings.freezes].map(timed);
  let last: string | undefined;
  return (now) => {
    const before = last;
    last = periods.map((period) => period.isActive(now)).join();
    return last !== before;
  };
}

export function createCalendar(settings: Pick<DaemonSettings, 'windows' | 'freezes'>): Calendar {
  const windows = settings.windows.map(timed);
  const freezes = settings.freezes.map(timed);
  return (app, now) => {
    const freeze = freezes.find((period) => period.isActive(now) && covers(period, app));
    if (freeze) return withReason('in a freeze', freeze.reason);
    const own = windows.filter((period) => covers(period, app));
    if (own.length === 0 || own.some((period) => period.isActive(now))) return undefined;
    return withReason('outside its sync windows', own.find((period) => period.reason)?.reason);
  };
}
