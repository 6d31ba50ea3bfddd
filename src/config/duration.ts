import { UsageError } from '../model/problem.js';

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d{1,9}(?:\.\d+)?)(ms|[smhdw])/g;
const LONGEST = 100 * 365 * 86_400_000;

export const DURATION_HINT = 'a length of time such as "90s", "5m", "1h30m" or "2d"';

/** Milliseconds; undefined unless the text is a length of time above zero. */
export function durationOf(text: string): number | undefined {
  if (text.replace(PART, '') !== '') return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(PART)) total += Number(amount) * (UNITS[unit] ?? 0);
  return total >= 1 && total <= LONGEST ? Math.round(total) : undefined;
}

/** Milliseconds. */
export function parseDuration(text: string): number {
  const duration = durationOf(text);
  if (duration === undefined) throw new UsageError('bad-duration', `"${text}" is not ${DURATION_HINT}`);
  return duration;
}
