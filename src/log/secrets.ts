export const MASK = '***';

// Shorter values would blank out ordinary words. Diffs and server errors mask them by place instead.
const SHORTEST = 6;

const known = new Set<string>();

/** The ways a value is likely to be written when something echoes it. */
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

/** From now on `redact` hides this value. */
export function registerSecret(value: string): void {
  if (value.length < SHORTEST || known.has(value)) return;
  for (const spelling of spellingsOf(value)) known.add(spelling);
}

export function redact(text: string): string {
  const found = [...known].filter((secret) => text.includes(secret)).sort((a, b) => b.length - a.length);
  return found
    .reduce((rest, secret) => rest.replaceAll(secret, MASK), text)
    .replace(/(\bhttps?:\/\/)[^\s/@"']+@/g, `$1${MASK}@`);
}
