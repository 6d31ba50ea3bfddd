import { painter, type Style } from './paint.js';
import { safeName } from './safe.js';

/** Cells are kept to one printable line, and are not redacted: pass free text through `safeLine`. */
export type Cell = string | { text: string; style?: Style };

/** Columns as kubectl prints them. */
export function table(head: string[], rows: Cell[][], colour: boolean): string {
  const paint = painter(colour);
  const lines = [head.map((text): Cell => ({ text: text.toUpperCase(), style: 'bold' })), ...rows].map((row) =>
    row.map((cell) => {
      const { text, style } = typeof cell === 'string' ? { text: cell, style: undefined } : cell;
      const safe = safeName(text);
      return { shown: paint(style, safe), width: [...safe].length };
    }),
  );
  const widths = head.map((_, column) => lines.reduce((most, line) => Math.max(most, line[column]?.width ?? 0), 0));
  return lines
    .map((line) =>
      line
        .map(({ shown, width }, column) => shown + ' '.repeat((widths[column] ?? width) - width))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
