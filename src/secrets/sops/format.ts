import type { Json } from '../../model/json.js';

export interface Span {
  start: number;
  end: number;
}

/** One value in a SOPS file, and where it is written. */
export interface Leaf extends Span {
  /** Its keys from the root. As in SOPS, positions in lists are left out. */
  path: string[];
  value: string | boolean | number | bigint;
  /** Which of the file's documents it is in. */
  document: number;
}

export interface Layout {
  /** In the order of the file, which the MAC depends on. */
  leaves: Leaf[];
  /** The `sops` section. */
  metadata?: Json;
  /** What only the encrypted form has. */
  extras: Span[];
}

/** A kind of file that SOPS writes. Values are swapped in place, so everything else keeps its line and spelling. */
export interface Format {
  name: 'yaml' | 'json' | 'dotenv' | 'ini';
  read(text: string, file: string): Layout;
  quote(text: string): string;
}

export function spliced(text: string, edits: (Span & { text?: string })[]): string {
  let result = '';
  let done = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    if (edit.start < done) continue;
    result += text.slice(done, edit.start) + (edit.text ?? '');
    done = edit.end;
  }
  return result + text.slice(done);
}
