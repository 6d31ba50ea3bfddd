import { afterEach, describe, expect, it, vi } from 'vitest';
import { backoffMs } from '../../src/daemon/time/backoff.js';
import { coalesce } from '../../src/daemon/time/coalesce.js';
import { parseCron, startBeat } from '../../src/daemon/time/cron.js';
import { createCalendar } from '../../src/daemon/time/windows.js';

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

describe('the beat', () => {
  afterEach(() => void vi.useRealTimers());

  it('drops no tick when the process was held up past it', async () => {
    vi.useFakeTimers({ now: Date.parse('2027-07-01T00:04:58Z') });
    const last = parseCron('*/5 * * * *', 'UTC');
    const ticks = [];
    const stop = startBeat((from, to) => ticks.push(last(from, to)));
    await vi.advanceTimersByTimeAsync(1000);
    vi.setSystemTime(Date.parse('2027-07-01T00:06:30Z'));
    await vi.advanceTimersByTimeAsync(3000);
    stop();
    expect(ticks.filter(Boolean)).toEqual([Date.parse('2027-07-01T00:05:00Z')]);
  });

  it('keeps beating when the clock is set back', async () => {
    vi.useFakeTimers({ now: Date.parse('2027-07-01T12:00:00Z') });
    const beat = vi.fn();
    const stop = startBeat(beat);
    vi.setSystemTime(Date.parse('2027-07-01T10:00:00Z'));
    await vi.advanceTimersByTimeAsync(3000);
    stop();
    expect(beat).toHaveBeenCalledTimes(3);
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
