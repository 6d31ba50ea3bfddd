import { createTask, parse, type ScheduledTask } from 'node-cron';
import { remember } from '../../model/memo.js';

// node-cron runs the schedules. This file makes up for the four places where it differs from what the manual promises:
// - It wants both day fields to match, where cron wants either. `alternatives` splits such a schedule in two.
// - It drops a firing that is a second late. `missedExecutionTolerance` turns that off.
// - It fires only once in the hour that repeats in autumn, and never for a time that spring skips. `catchUp` does.
// - Its timers do not notice that the clock was set. `catchUp` restarts them.
// It also cannot say when a schedule last fired, which `catchUp` and sync windows need. `parseCron` does.

const MINUTE = 60_000;
/** Time zones change their offset only on a quarter of an hour. */
const QUARTER = 15 * MINUTE;
/** No time zone moves its clocks by this much. */
const CLOCK_CHANGE_MS = 180 * MINUTE;
/** Ticks that are further apart mean that the clock was set, or that the process was paused. */
const LONGEST_TICK_MS = 2000;

/** The last time that a schedule fires after `from` and no later than `to`. */
export type Cron = (from: number, to: number) => number | undefined;

/** cron fires when either day field matches, unless one of them starts with `*`. */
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

/** A time that repeats in autumn fires twice, and one that spring skips fires as the clock jumps. */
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

interface Schedule {
  tasks: ScheduledTask[];
  lastFiring: Cron;
  firedAt?: number;
}

function startTask(task: ScheduledTask): void {
  try {
    void task.start();
  } catch {
    // node-cron throws for a valid schedule that matches no date, such as the fifth Monday when it is the 1st.
  }
}

/** Runs a changing set of schedules. */
export class Scheduler {
  private readonly schedules = new Map<string, Schedule>();
  private readonly offsetLater: (time: number) => number;
  private readonly offsetEarlier: (time: number) => number;

  constructor(
    private readonly timezone: string,
    private readonly onFire: (expression: string) => void,
  ) {
    this.offsetLater = offsets(timezone);
    this.offsetEarlier = offsets(timezone);
  }

  /** Runs these schedules from now on, and no others. */
  set(expressions: string[]): void {
    const wanted = new Set(expressions);
    for (const [expression, { tasks }] of this.schedules) {
      if (wanted.has(expression)) continue;
      for (const task of tasks) void task.destroy();
      this.schedules.delete(expression);
    }
    for (const expression of wanted) remember(this.schedules, expression, () => this.start(expression));
  }

  /** To be called on each tick. It does nothing unless the clock was set, or a daylight saving change is near. */
  catchUp(from: number, to: number): void {
    const clockWasSet = to <= from || to - from > LONGEST_TICK_MS;
    if (!clockWasSet && this.offsetLater(to + CLOCK_CHANGE_MS) === this.offsetEarlier(to - CLOCK_CHANGE_MS)) return;
    for (const [expression, { tasks, lastFiring }] of this.schedules) {
      for (const task of clockWasSet ? tasks : []) {
        void task.stop();
        startTask(task);
      }
      this.fire(expression, lastFiring(from, Date.now()));
    }
  }

  private start(expression: string): Schedule {
    const { timezone } = this;
    const options = { timezone, missedExecutionTolerance: Number.POSITIVE_INFINITY, suppressMissedWarning: true };
    const tasks = alternatives(expression).map((part) =>
      createTask(part, ({ date }) => this.fire(expression, date.getTime()), options),
    );
    tasks.forEach(startTask);
    return { tasks, lastFiring: parseCron(expression, timezone) };
  }

  /** Both alternatives of a schedule, and `catchUp`, may report the same time. */
  private fire(expression: string, at: number | undefined): void {
    const schedule = this.schedules.get(expression);
    if (!schedule || at === undefined || at === schedule.firedAt) return;
    schedule.firedAt = at;
    this.onFire(expression);
  }
}

/**
 * Calls back once a second with the wall-clock times of the last call and of this one, which are equal when the clock
 * was set back. Returns a function that stops it.
 */
export function startTicker(onTick: (from: number, to: number) => void): () => void {
  let last = Date.now();
  let timer: NodeJS.Timeout;
  const tick = (): void => {
    const from = last;
    last = Date.now();
    arm();
    onTick(Math.min(from, last), last);
  };
  const arm = (): void => {
    timer = setTimeout(tick, 1000 - (Date.now() % 1000));
  };
  arm();
  return () => clearTimeout(timer);
}
