// The text of quoted, multi-line and block scalars, by the rules of kubectl's parser.
// To it U+2028 and U+2029 end a line too, but are kept where a line feed would fold.

const ESCAPES: Record<string, string> = {
  '0': '\0',
  a: '\x07',
  b: '\b',
  t: '\t',
  '\t': '\t',
  n: '\n',
  v: '\v',
  f: '\f',
  r: '\r',
  e: '\x1b',
  ' ': ' ',
  '"': '"',
  "'": "'",
  '/': '/',
  '\\': '\\',
  N: '\x85',
  _: '\xa0',
  L: '\u2028',
  P: '\u2029',
};

const BREAK = /[\n\u2028\u2029]/;
const WHITE = /[ \t\n\u2028\u2029]+/g;
const ESCAPE_OR_WHITE =
  /\\(?:[\n\u2028\u2029][ \t\n\u2028\u2029]*|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)|[ \t\n\u2028\u2029]+/g;

function breaksIn(white: string): string {
  return white.replace(/[ \t]+/g, '');
}

function foldWhite(white: string): string {
  if (white === ' ') return white;
  const breaks = breaksIn(white);
  if (!breaks) return white;
  return breaks[0] === '\n' ? breaks.slice(1) || ' ' : breaks;
}

export function foldLines(source: string): string {
  return BREAK.test(source) ? source.replace(WHITE, foldWhite) : source;
}

export function singleQuoted(inner: string): string {
  return foldLines(inner).replaceAll("''", "'");
}

function unescaped(sequence: string): string | undefined {
  if (BREAK.test(sequence)) return breaksIn(sequence.slice(2));
  if (sequence.length === 2) return ESCAPES[sequence.charAt(1)];
  const code = Number.parseInt(sequence.slice(2), 16);
  return code <= 0x10ffff ? String.fromCodePoint(code) : undefined;
}

/** Half of a surrogate pair is no character, and the server cannot store it. */
export function hasHalfCharacter(text: string): boolean {
  return /\p{Cs}/u.test(text);
}

/** Undefined when an escape is not valid. */
export function doubleQuoted(inner: string): string | undefined {
  if (!inner.includes('\\')) return foldLines(inner);
  let valid = true;
  const text = inner.replace(ESCAPE_OR_WHITE, (token) => {
    const meant = token[0] === '\\' ? unescaped(token) : foldWhite(token);
    valid &&= meant !== undefined;
    return meant ?? '';
  });
  return valid && !hasHalfCharacter(text) ? text : undefined;
}

const LINE_END = /[\n\u2028\u2029]/g;

/**
 * Reads a block scalar whose lines begin at `start`; `text` ends with a line feed. `header` is such as `|` or `>2-`,
 * and `parentIndent` the column of the collection that holds it. `end` is the start of the first line after it.
 */
export function blockScalar(
  text: string,
  start: number,
  header: string,
  parentIndent: number,
): { value: string; end: number } {
  const stated = Number(/\d/.exec(header)?.[0] ?? 0);
  let indent = stated && Math.max(parentIndent, 0) + stated;
  let least = Math.max(parentIndent + 1, 1);
  let [value, lastBreak, blankLines, wasIndented, end] = ['', '', '', false, start];
  while (end < text.length) {
    let column = 0;
    while (text[end + column] === ' ' && (!indent || column < indent)) column++;
    LINE_END.lastIndex = end + column;
    LINE_END.test(text);
    const lineEnd = LINE_END.lastIndex - 1;
    least = Math.max(least, column);
    if (lineEnd === end + column) blankLines += text[lineEnd];
    else {
      indent ||= least;
      if (column < indent) break;
      const indented = text[end + column] === ' ' || text[end + column] === '\t';
      const folds = header[0] === '>' && lastBreak === '\n' && !wasIndented && !indented;
      value += (folds ? blankLines || ' ' : lastBreak + blankLines) + text.slice(end + column, lineEnd);
      [lastBreak, blankLines, wasIndented] = [text.charAt(lineEnd), '', indented];
    }
    end = lineEnd + 1;
  }
  if (header.includes('+')) return { value: value + lastBreak + blankLines, end };
  return { value: header.includes('-') ? value : value + lastBreak, end };
}
