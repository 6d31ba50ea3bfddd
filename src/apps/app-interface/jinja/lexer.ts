import { TemplateError } from './error.js';

export interface Token {
  type: 'text' | 'print' | 'tag' | 'close' | 'name' | 'number' | 'string' | 'symbol' | 'end';
  text: string;
  line: number;
}

const DIALECTS = {
  jinja2: { open: /\{([{%#])([-+]?)/g, left: '{', right: '}' },
  extracurlyjinja2: { open: /\{\{([{%#])([-+]?)/g, left: '{{', right: '}}' },
};

export type Dialect = keyof typeof DIALECTS;

const SPACE = /\s*/y;
const WORDS = [
  ['name', /[\p{L}_][\p{L}\p{N}_]*/uy],
  // After a dot, digits are a position: `a.0.1` holds no fraction.
  ['number', /(?<=\.)\d+|0x[\da-f_]+|0o[0-7_]+|0b[01_]+|\d[\d_]*(?:\.\d[\d_]*)?(?:e[-+]?\d+)?/iy],
  ['string', /"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'/sy],
  ['symbol', /\*\*|\/\/|[=!<>]=|[-+*/%~<>=()[\]{},.:|]/y],
] as const;

export function tokenize(template: string, dialect: Dialect): Token[] {
  const { open, left, right } = DIALECTS[dialect];
  // As in Jinja2, every line ending is a line feed and the last one is dropped.
  const source = template.replace(/\r\n?/g, '\n').replace(/\n$/, '');
  const [before, after] = [left, right].map((braces) => braces.replace(/./g, '\\$&'));
  const rawStart = new RegExp(`\\s*raw\\s*(?:-%${after}\\s*|%${after})`, 'y');
  const rawEnd = new RegExp(`${before}%([-+]?)\\s*endraw\\s*(?:-%${after}\\s*|\\+?%${after})`, 'g');
  const tokens: Token[] = [];
  let position = 0;
  let line = 1;

  function find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = position;
    return pattern.exec(source);
  }

  function skip(length: number): void {
    for (const end = position + length; position < end; position++) if (source[position] === '\n') line++;
  }

  function skipSpace(): void {
    skip(find(SPACE)?.[0].length ?? 0);
  }

  function textUpTo(marker: RegExpExecArray): void {
    const text = source.slice(position, marker.index);
    tokens.push({ type: 'text', text: marker.at(-1) === '-' ? text.trimEnd() : text, line });
    skip(text.length + marker[0].length);
  }

  function comment(): void {
    const end = source.indexOf(`#${right}`, position);
    if (end < 0) throw new TemplateError('this comment is never closed', line);
    const trims = end > position && source[end - 1] === '-';
    skip(end - position + 1 + right.length);
    if (trims) skipSpace();
  }

  function word(): Token {
    for (const [type, pattern] of WORDS) {
      const text = find(pattern)?.[0];
      if (text) return { type, text, line };
    }
    throw new TemplateError(`unexpected character ${JSON.stringify(source[position])}`, line);
  }

  function code(type: 'print' | 'tag', closer: string): void {
    const start = line;
    tokens.push({ type, text: '', line });
    const closers = [closer, `-${closer}`, ...(type === 'tag' ? [`+${closer}`] : [])];
    for (let braces = 0; ; ) {
      skipSpace();
      if (position >= source.length) throw new TemplateError(`"${closer}" is missing`, start);
      const closed = braces === 0 && closers.find((text) => source.startsWith(text, position));
      const token: Token = closed ? { type: 'close', text: closed, line } : word();
      tokens.push(token);
      skip(token.text.length);
      if (closed && closed[0] === '-') skipSpace();
      if (closed) return;
      if (token.text === '{') braces++;
      if (token.text === '}' && braces > 0) braces--;
    }
  }

  for (let marker = find(open); marker; marker = find(open)) {
    textUpTo(marker);
    const raw = marker[1] === '%' && find(rawStart);
    if (raw) {
      const end = find(rawEnd);
      if (!end) throw new TemplateError('"endraw" is missing', line);
      skip(raw[0].length);
      textUpTo(end);
    } else if (marker[1] === '#') comment();
    else if (marker[1] === '%') code('tag', `%${right}`);
    else code('print', `}${right}`);
  }
  tokens.push({ type: 'text', text: source.slice(position), line }, { type: 'end', text: '', line });
  return tokens;
}
