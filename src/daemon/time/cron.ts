import { createTask, parse } from 'node-cron';

const MINUTE = 60_000;
/** Time zones change their offset only on a quarter of an hour. */
const QUARTER = 15 * MINUTE;

/** The last time that a schedule fires after `from` and no later than `to`. */
export type Cron = (from: number, to: number) => number | undefined;

/** cron fires when either day field matches, unless one starts with `*`. node-cron always wants both. */
function alternatives(expression: string): string[] {
  const fields = expression.trim().split(/\s+/);
  const days = [-3, -1];
  if (fields.length < 5 || days.some((day) => /^[*?]/.test(fields.at(day) ?? ''))) return [expression];
  return days.map((day) => fields.with(day, '*').join(' '));
}

function offsets(timeZone: string): (time: number) => number {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  let last = { quarter: Number.NaN, offset: 0 };
  return (time) => {
    const quarter = Math.floor(time / QUARTER);
    if (quarter !== last.quarter) {
      const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
      last = { quarter, offset: (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE };
    }
    return last.offset;
  };
}

/**
 * Reads the zone's wall clock itself, because node-cron sleeps through the hour that repeats in autumn and drops the one
 * that spring skips. Here the first fires again, and the second fires as the clock jumps.
 */
export function parseCron(expression: string, timezone: string): Cron {
  const { second, minute } = parse(expression);
  const offsetAt = offsets(timezone);
  const tasks = alternatives(expression).map((part) => createTask(part, () => {}, { timezone: 'UTC' }));
  // They never run and only match dates, so node-cron's registry need not hold them.
  for (const task of tasks) void task.destroy();
  const seconds = second.map((value) => value * 1000).sort((a, b) => b - a);
  const firesIn = (wallMinute: number): boolean => {
    const date = new Date(wallMinute + (seconds[0] ?? 0));
    return minute.includes(date.getUTCMinutes()) && tasks.some((task) => task.match(date));
  };
  const skippedAt = (start: number): boolean => {
    const [before, after] = [offsetAt(start - 1), offsetAt(start)];
    for (let offset = before; offset < after; offset += MINUTE) if (firesIn(start + offset)) return true;
    return false;
  };
  return (from, to) => {
    for (let start = to - (to % MINUTE); start + MINUTE > from; start -= MINUTE) {
      const offset = seconds.find((value) => start + value > from && start + value <= to);
      if (offset !== undefined && firesIn(start + offsetAt(start))) return start + offset;
      if (start > from && skippedAt(start)) return start;
    }
    return undefined;
  };
}

/**
 * Calls back each second with the time since the last call. The spans leave no gap, so however late a beat comes,
 * every tick falls in one. Returns the way to stop.
 */
export function startBeat(onBeat: (from: number, to: number) => void): () => void {
  let last = Date.now();
  let timer: NodeJS.Timeout;
  const beat = (): void => {
    const from = last;
    last = Date.now();
    arm();
    onBeat(Math.min(from, last), last);
  };
  // Not a node-cron task, which sleeps for as long as the clock is set back.
  const arm = (): void => {
    timer = setTimeout(beat, 1000 - (Date.now() % 1000));
  };
  arm();
  return () => clearTimeout(timer);
}
