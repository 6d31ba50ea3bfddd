import { printable } from '../log/printable.js';
import { IDENTITY_FIELDS, redact } from '../log/secrets.js';

function write(value: unknown, key: string, indent: string, step: string): string {
  if (typeof value === 'string') return JSON.stringify(IDENTITY_FIELDS.has(key) ? value : redact(value));
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  const inner = indent + step;
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const items = Array.isArray(value)
    ? value.map((item) => write(item, key, inner, step))
    : Object.entries(value)
        .filter(([, item]) => item !== undefined)
        .map(([name, item]) => `${JSON.stringify(name)}:${step && ' '}${write(item, name, inner, step)}`);
  return items.length ? `${open}${inner}${items.join(`,${inner}`)}${indent}${close}` : `${open}${close}`;
}

/** Plain data as JSON. Strings are redacted one by one, which keeps the document valid whatever a secret holds. */
export function jsonReport(document: object, { compact = false }: { compact?: boolean } = {}): string {
  return printable(compact ? write(document, '', '', '') : write(document, '', '\n', '  '));
}
