export const MASK = '***';

// Shorter values would blank out ordinary words. Diffs and server errors mask them by field path instead.
const SHORTEST = 6;

/** How long an expired credential is still redacted, since a late error may quote it. */
const GRACE_MS = 3_600_000;

/** Each form of each secret, and when it may be forgotten. It is global so that no output can miss a secret. */
const known = new Map<string, number>();

/** The forms in which a server or program may quote a value: plain, escaped, encoded or line by line. */
export function spellingsOf(value: string): string[] {
  const lines = value.includes('\n') ? value.split('\n').filter((line) => line.trim().length >= 16) : [];
  const bytes = Buffer.from(value);
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64'),
    ...lines.map((line) => line.trim()),
  ];
}

/** From now on `redact` hides this value. Give `usedUntil` for short-lived tokens, which would otherwise pile up. */
export function registerSecret(value: string, usedUntil = Number.POSITIVE_INFINITY): void {
  const until = usedUntil + GRACE_MS;
  if (value.length < SHORTEST || until <= (known.get(value) ?? 0)) return;
  if (Number.isFinite(until)) {
    const now = Date.now();
    for (const [spelling, end] of known) if (end < now) known.delete(spelling);
  }
  for (const spelling of spellingsOf(value)) known.set(spelling, Math.max(until, known.get(spelling) ?? 0));
}

export function redact(text: string): string {
  const found = [...known.keys()].filter((secret) => text.includes(secret)).sort((a, b) => b.length - a.length);
  return found
    .reduce((rest, secret) => rest.replaceAll(secret, MASK), text)
    .replace(/(\bhttps?:\/\/)[^\s/@"']+@/g, `$1${MASK}@`);
}
