import type { Reading } from './reading.js';

/** One document's text, which ends with a line feed, and its offset in the file. */
export interface Span {
  start: number;
  source: string;
}

const MARKER = /(?<=^|\n)(?:---|\.\.\.|%YAML 1\.\d)(?=[ \t\n#])/g;
const NOT_PRINTABLE = /[^\t\n -~\u00a0-\ufffd]/;

/** Line ends as kubectl's YAML parser sees them. */
export function withLineFeeds(text: string): string {
  const fed = text.replace(/\r\n?|\x85/g, '\n');
  return fed.endsWith('\n') ? fed : `${fed}\n`;
}

/** The offset of the first character that is neither space nor comment; -1 when there is none. */
export function firstContent(source: string): number {
  const piece = /#[^\n\u2028\u2029]*|[^ \t\n\u2028\u2029]/g;
  for (const { 0: found, index } of source.matchAll(piece)) if (found[0] !== '#') return index;
  return -1;
}

/** Like kubectl, it cuts at marker lines before it parses. Unlike kubectl, it keeps a document that follows `...`. */
export function* splitDocuments(reading: Reading): Generator<Span> {
  const { text } = reading;
  const control = text.search(NOT_PRINTABLE);
  if (control >= 0) {
    const cause = 'the line has a control character; write it as an escape in double quotes';
    throw reading.error(`not valid YAML: ${cause}`, control);
  }
  const marker = new RegExp(MARKER);
  for (let start = 0; start < text.length; ) {
    const found = marker.exec(text);
    // Files that were joined with a marker between them each keep their byte order mark.
    start += /^\n?\ufeff/.exec(text.slice(start, start + 2))?.[0].length ?? 0;
    yield { start, source: text.slice(start, found?.index) };
    start = found ? marker.lastIndex : text.length;
  }
}
