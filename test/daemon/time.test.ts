import { afterEach, describe, expect, it, vi } from 'vitest';
import { backoffMs } from '../../src/daemon/time/backoff.js';
import { coalesce } from '../../src/daemon/time/coalesce.js';
import { parseCron, Scheduler, startTicker } from '../../src/daemon/time/cron.js';
import { createCalendar, detectCalendarChanges } from '../../src/daemon/time/windows.js';

function firings(expression: string, zone: string, from: string, to: string) {
  const last = parseCron(expression, zone);
  const found = [];
  for (let at = last(Date.parse(from), Date.parse(to)); at !== undefined; at = last(Date.parse(from), at - 1)) {
    found.unshift(new Date(at).toISOString().slice(5, 19));
  }
  return found;
}

describe('a schedule', () => {
  const JULY = ['2027-07-01T00:00Z', '2027-07-15T00:00Z'] as const;

  it('fires on either day when both day fields are restricted, as cron does', () => {
    expect(firings('0 6 13 * fri', 'UTC', ...JULY)).toEqual(['07-02T06:00:00', '07-09T06:00:00', '07-13T06:00:00']);
  });

  it('wants both days when one field starts with a star, as cron does', () => {
    expect(firings('0 6 */2 * fri', 'UTC', ...JULY)).toEqual(['07-09T06:00:00']);
  });

  it('takes a sixth field for seconds, and nicknames', () => {
    expect(firings('*/20 * * * * *', 'UTC', '2027-07-01T00:00:20Z', '2027-07-01T00:01:00Z')).toEqual([
      '07-01T00:00:40',
      '07-01T00:01:00',
    ]);
    expect(firings('@weekly', 'UTC', ...JULY)).toEqual(['07-04T00:00:00', '07-11T00:00:00']);
  });

  it.each([
    ['Asia/Kathmandu', '07-01T03:15:00'],
    ['America/St_Johns', '07-01T11:30:00'],
  ])('reads the clock of %s', (zone, expected) => {
    expect(firings('0 9 * * *', zone, '2027-07-01T00:00Z', '2027-07-02T00:00Z')).toEqual([expected]);
  });

  it('keeps firing through the hour that repeats in autumn', () => {
    expect(firings('*/30 * * * *', 'Europe/Paris', '2027-10-31T00:00Z', '2027-10-31T02:00Z')).toEqual([
      '10-31T00:30:00',
      '10-31T01:00:00',
      '10-31T01:30:00',
      '10-31T02:00:00',
    ]);
  });

  it('fires a time that spring skips as the clock jumps', () => {
    expect(firings('30 2 * * *', 'Europe/Paris', '2027-03-27T00:00Z', '2027-03-30T00:00Z')).toEqual([
      '03-27T01:30:00',
      '03-28T01:00:00',
      '03-29T00:30:00',
    ]);
  });
});

describe('the tick', () => {
  afterEach(() => void vi.useRealTimers());

  it('drops no tick when the process was held up past it', async () => {
    vi.useFakeTimers({ now: Date.parse('2027-07-01T00:04:58Z') });
    const last = parseCron('*/5 * * * *', 'UTC');
    const ticks = [];
    const stop = startTicker((from, to) => ticks.push(last(from, to)));
    await vi.advanceTimersByTimeAsync(1000);
    vi.setSystemTime(Date.parse('2027-07-01T00:06:30Z'));
    await vi.advanceTimersByTimeAsync(3000);
    stop();
    expect(ticks.filter(Boolean)).toEqual([Date.parse('2027-07-01T00:05:00Z')]);
  });

  it('keeps ticking when the clock is set back', async () => {
    vi.useFakeTimers({ now: Date.parse('2027-07-01T12:00:00Z') });
    const tick = vi.fn();
    const stop = startTicker(tick);
    vi.setSystemTime(Date.parse('2027-07-01T10:00:00Z'));
    await vi.advanceTimersByTimeAsync(3000);
    stop();
    expect(tick).toHaveBeenCalledTimes(3);
  });
});

describe('the scheduler', () => {
  afterEach(() => void vi.useRealTimers());

  /** `play` may set the clock or let time pass. */
  async function fired(expression, zone, from, play) {
    vi.useFakeTimers({ now: Date.parse(from) });
    const times = [];
    const scheduler = new Scheduler(zone, () => times.push(new Date().toISOString().slice(5, 19)));
    scheduler.set([expression]);
    const stop = startTicker((from, to) => scheduler.catchUp(from, to));
    await play(scheduler);
    stop();
    scheduler.set([]);
    return times;
  }
  const minutes = (count) => () => vi.advanceTimersByTimeAsync(count * 60_000);

  it.each([
    ['the 13th alone', '0 6 13 * fri', 'UTC', '2027-07-13T05:59Z', 2, ['07-13T06:00:00']],
    ['a Friday alone', '0 6 13 * fri', 'UTC', '2027-07-09T05:59Z', 2, ['07-09T06:00:00']],
    ['Friday the 13th, once', '0 6 13 * fri', 'UTC', '2027-08-13T05:59Z', 2, ['08-13T06:00:00']],
    ['a time that spring skips', '30 2 * * *', 'Europe/Paris', '2027-03-28T00:59Z', 35, ['03-28T01:00:00']],
    [
      'a time that autumn repeats',
      '59 2 * * *',
      'Europe/Paris',
      '2027-10-31T00:58Z',
      63,
      ['10-31T00:59:00', '10-31T01:59:00'],
    ],
    [
      'after a start in the repeated hour',
      '*/30 * * * *',
      'Europe/Paris',
      '2027-10-31T01:29Z',
      32,
      ['10-31T01:30:00', '10-31T02:00:00'],
    ],
    ['nothing for a schedule that matches no date', '0 0 */31 2 1#5', 'UTC', '2027-02-01T00:00Z', 1, []],
  ])('fires %s', async (_, expression, zone, from, count, expected) => {
    expect(await fired(expression, zone, from, minutes(count))).toEqual(expected);
  });

  it.each([
    ['forward past a firing', '2027-07-01T13:06:30Z', ['07-01T13:06:31']],
    ['back', '2027-07-01T09:59:00Z', ['07-01T10:00:00']],
  ])('follows a clock that is set %s', async (_, to, expected) => {
    const play = () => vi.setSystemTime(Date.parse(to)) && minutes(2)();
    expect(await fired('0 * * * *', 'UTC', '2027-07-01T12:30Z', play)).toEqual(expected);
  });

  it('has node-cron fire a schedule until it is dropped', async () => {
    const times = await fired('* * * * *', 'UTC', '2027-07-01T12:00:30Z', async (scheduler) => {
      scheduler.catchUp = () => {};
      await minutes(2)();
      scheduler.set([]);
      await minutes(2)();
    });
    expect(times).toEqual(['07-01T12:01:00', '07-01T12:02:00']);
  });
});

describe('the calendar', () => {
  const all = { apps: ['*'], clusters: ['*'] };
  const office = { schedule: '0 9 * * 1-5', durationMs: 8 * 3_600_000, timezone: 'Europe/Paris' };
  const shop = { name: 'shop', cluster: 'prod-eu' };

  it('opens an app only inside its windows, and leaves apps without one alone', () => {
    const calendar = createCalendar({ windows: [{ ...all, clusters: ['prod-*'], recurs: office }], freezes: [] });
    const times = ['01T06:59:59', '01T07:00:00', '01T14:59:59', '01T15:00:00', '03T08:00:00', '01T08:00:00'];
    const open = times.map((time) => !calendar(shop, Date.parse(`2027-07-${time}Z`)));
    expect(open).toEqual([false, true, true, false, false, true]);
    expect(calendar({ name: 'shop', cluster: 'staging' }, Date.parse('2027-07-03T08:00Z'))).toBeUndefined();
  });

  it('lets a freeze beat an open window, and gives its reason', () => {
    const freeze = {
      ...all,
      from: Date.parse('2027-07-01T10:00Z'),
      until: Date.parse('2027-07-01T11:00Z'),
      reason: 'sale',
    };
    const calendar = createCalendar({ windows: [{ ...all, recurs: office }], freezes: [freeze] });
    const reasons = ['09:59', '10:00', '11:00', '20:00'].map((time) =>
      calendar(shop, Date.parse(`2027-07-01T${time}Z`)),
    );
    expect(reasons).toEqual([undefined, 'in a freeze: sale', undefined, 'outside its sync windows']);
  });

  it('says when a window has opened or closed', () => {
    const changed = detectCalendarChanges({ windows: [{ ...all, recurs: office }], freezes: [] });
    const times = ['06:00', '06:59', '07:00', '14:59', '15:00'];
    expect(times.map((time) => changed(Date.parse(`2027-07-01T${time}Z`)))).toEqual([true, false, true, false, true]);
  });

  it('knows of a freeze that began days before the daemon did', () => {
    const weekend = { schedule: '0 16 * * fri', durationMs: 64 * 3_600_000, timezone: 'UTC' };
    const calendar = createCalendar({ windows: [], freezes: [{ ...all, recurs: weekend }] });
    expect(calendar(shop, Date.parse('2027-07-05T07:59Z'))).toBe('in a freeze');
    expect(calendar(shop, Date.parse('2027-07-05T08:00Z'))).toBeUndefined();
  });
});

it('backs off by doubling to ten minutes, with up to half taken off at random', () => {
  expect([1, 2, 3, 8, 5000].map((attempt) => backoffMs(attempt, () => 1))).toEqual([
    5000, 10_000, 20_000, 600_000, 600_000,
  ]);
  expect(backoffMs(2, () => 0)).toBe(5000);
});

it('gives a burst of calls during a run one more run, even after a failure', async () => {
  let runs = 0;
  const later = [];
  const task = coalesce(async () => {
    if (++runs > 1) return runs;
    later.push(task(), task(), task());
    throw new Error('first');
  });
  await expect(task()).rejects.toThrow('first');
  expect(await Promise.all(later)).toEqual([2, 2, 2]);
});
