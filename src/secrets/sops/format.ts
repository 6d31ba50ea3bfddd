import type { Json } from '../../model/json.js';

export interface Span {
  start: number;
  end: number;
}

/** One value in a SOPS file, and where it is written. */
export interface Leaf extends Span {
  /** Its keys from the root. As in SOPS, positions in lists are left out. */
  path: string[];
  /** Bytes only for YAML's `!!binary`. */
  value: string | boolean | number | bigint | Buffer;
  /** Which of the file's documents it is in. */
  document: number;
}

/** An encrypted comment. The MAC does not cover these. */
export interface Comment extends Span {
  ciphertext: string;
  /** SOPS binds a comment to the mapping or list that holds it. It is one of these. */
  paths: string[][];
  /** What stays in its place whether or not it can be read. */
  before?: string;
}

export interface Layout {
  /** In the order of the file, which the MAC depends on. */
  leaves: Leaf[];
  /** The `sops` section. */
  metadata?: Json;
  comments: Comment[];
  /** What only the encrypted form has, and any text that takes its place. */
  extras: (Span & { text?: string })[];
}

/** A kind of file that SOPS writes. Values are swapped in place, so everything else keeps its line and spelling. */
export interface Format {
  name: 'yaml' | 'json' | 'dotenv' | 'ini';
  read(text: string, file: string): Layout;
  quote(text: string): string;
  comment(text: string): string;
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
