import { remember } from '../model/memo.js';

export const MASK = '***';

// Shorter values would blank out ordinary words. Diffs and server errors mask them by field path instead.
const SHORTEST = 6;

/** How long an expired credential is still redacted, since a late error may quote it. */
const GRACE_MS = 3_600_000;

/** Each form of each secret, and when it may be forgotten. */
class Spellings extends Map<string, number> {
  /** A fleet has a token for each cluster, and most texts are too short to hold any. */
  shortest = Number.POSITIVE_INFINITY;
}

// These are global so that no output can miss a secret.
const credentials = new Spellings();
const byApp = new Map<string, Spellings>();

/** Scripts match on these fields, so a secret that happens to equal a name must not blank it. */
export const IDENTITY_FIELDS: ReadonlySet<string> = new Set([
  ...['name', 'app', 'cluster', 'integration', 'revision', 'commit', 'source'],
  ...['apiVersion', 'group', 'kind', 'namespace', 'manager', 'driftedBy'],
  ...['code', 'action', 'state', 'health', 'verified', 'cause', 'time', 'lastSync', 'since', 'until'],
]);
/** These say which inputs an app is at. They come from before any secret is read, and are used again as they are. */
const PIN_FIELDS = ['pins', 'revisions'];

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

function register(known: Spellings, value: string, usedUntil: number): void {
  const until = usedUntil + GRACE_MS;
  if (value.length < SHORTEST || until <= (known.get(value) ?? 0)) return;
  if (Number.isFinite(until)) {
    const now = Date.now();
    for (const [spelling, end] of known) if (end < now) known.delete(spelling);
  }
  for (const spelling of spellingsOf(value)) {
    known.set(spelling, Math.max(until, known.get(spelling) ?? 0));
    known.shortest = Math.min(known.shortest, spelling.length);
  }
}

/** For a credential, which is hidden in all output. Give `usedUntil` for short-lived tokens, which would otherwise pile up. */
export function registerSecret(value: string, usedUntil = Number.POSITIVE_INFINITY): void {
  register(credentials, value, usedUntil);
}

/**
 * For a value that went into one app's objects. It is hidden in what is said of that app, and in the log. Hiding it in
 * another app's diff would tell that app's authors what it is.
 */
export function registerAppSecret(app: string, value: string, usedUntil = Number.POSITIVE_INFINITY): void {
  register(
    remember(byApp, app, () => new Spellings()),
    value,
    usedUntil,
  );
}

/** For tests, which share a process. */
export function forgetSecrets(): void {
  credentials.clear();
  byApp.clear();
}

function hide(text: string, sets: (Spellings | undefined)[]): string {
  const found = sets.flatMap((known) =>
    known && text.length >= known.shortest ? [...known.keys()].filter((secret) => text.includes(secret)) : [],
  );
  return found
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, MASK), text)
    .replace(/(\bhttps?:\/\/)[^\s/@"']+@/g, `$1${MASK}@`);
}

/** Hides credentials. Every output does this last; what is about an app has been through `redactedFor` before. */
export function redact(text: string): string {
  return hide(text, [credentials]);
}

/** Also hides the secrets of every app. For the log, and for an error that belongs to no one app. */
export function redactAll(text: string): string {
  return hide(text, [credentials, ...byApp.values()]);
}

/** Text or plain data about one app, without that app's secrets. */
export function redactedFor<T>(app: string, data: T): T {
  const own = byApp.get(app);
  const walk = (value: unknown, key: string): unknown => {
    if (typeof value === 'string') return IDENTITY_FIELDS.has(key) ? value : hide(value, [credentials, own]);
    if (typeof value !== 'object' || value === null || PIN_FIELDS.includes(key)) return value;
    if (Array.isArray(value)) return value.map((item) => walk(item, key));
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, walk(item, name)]));
  };
  return own?.size ? (walk(data, '') as T) : data;
}
