const FIRST_MS = 5000;
const LONGEST_MS = 600_000;

/** Doubles with each attempt from 1. The jitter keeps apps that failed together from trying again together. */
export function backoffMs(attempt: number, random: () => number = Math.random): number {
  return Math.min(FIRST_MS * 2 ** (attempt - 1), LONGEST_MS) * (0.5 + random() / 2);
}
