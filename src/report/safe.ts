import { printable } from '../log/printable.js';
import { redact } from '../log/secrets.js';

/** Free text, such as a diff or a message: no secret and no control character. */
export function safeText(text: string): string {
  return printable(redact(text));
}

/** A name where one line is expected. It is not redacted: a name that equals a secret must still identify. */
export function safeName(name: string): string {
  return printable(name).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
}

/** Free text where one line is expected. */
export function safeLine(text: string): string {
  return safeText(text)
    .split(/[\n\t]/)
    .map((part) => part.trim())
    .filter(Boolean)
    .join(' ');
}
