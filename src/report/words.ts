/** `1 app`, `1,200 apps`. */
export function count(amount: number, noun: string): string {
  return `${figure(amount)} ${noun}${amount === 1 ? '' : 's'}`;
}

/** With thousands separators. `toLocaleString` would spend tens of milliseconds on loading locale data. */
export function figure(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `a`, `a and b`, `a, b and c`. */
export function series(items: readonly string[]): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Anything that is not a whole commit id stays as it is. */
export function shortCommit(revision: string): string {
  return revision.replace(/^([0-9a-f]{7})[0-9a-f]{33}(?:[0-9a-f]{24})?\b/, '$1');
}

const UNITS = [
  ['d', 86_400, 2],
  ['h', 3600, 1],
  ['m', 60, 1],
  ['s', 1, 1],
] as const;

/** `5m ago`, `in 2h` or `just now`. */
export function relativeTime(time: string, now: number = Date.now()): string {
  const seconds = (now - Date.parse(time)) / 1000;
  if (Number.isNaN(seconds)) return time;
  const unit = UNITS.find(([, size, least]) => Math.abs(seconds) >= size * least);
  if (!unit) return 'just now';
  // Rounded, so that a hold made for two hours does not at once read as one.
  const span = `${Math.round(Math.abs(seconds) / unit[1])}${unit[0]}`;
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

/** As config.toml spells it, to the second: `1h30m`. */
export function duration(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts)
    .map(([unit, amount]) => (amount > 0 ? `${amount}${unit}` : ''))
    .join('');
}
