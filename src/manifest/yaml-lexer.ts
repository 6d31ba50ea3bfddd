import { CST, Lexer } from 'yaml';

/** The lexer's own signals, which stand for no text. */
const SIGNALS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

function endsLine(source: string, offset: number): boolean {
  const blankRest = /[ \t]*\n/y;
  blankRest.lastIndex = offset;
  return blankRest.test(source);
}

/** A new lexer for text that starts with a bracket or a quote, moved past the lexemes that are already known. */
function lexerFor(text: string, known: number): Generator<string, void> {
  const lexer = new Lexer().lex(text);
  // The one more is its signal that a document starts.
  for (let skipped = 0; skipped < known + 1; skipped++) lexer.next();
  return lexer;
}

/**
 * The `yaml` package's lexemes, but with any indentation allowed inside brackets and quotes, as kubectl allows it.
 * The package has no option for that, but it asks for no indentation at the top of a document. So when such a value
 * reaches the end of its line, a new lexer takes over from the value's start.
 */
export function* lenientLexemes(source: string): Generator<string> {
  let lexer = new Lexer().lex(source);
  let lexerStart = 0;
  let offset = 0;
  let brackets = 0;
  let previous = '';
  /** The outermost value in brackets or quotes. */
  let value = { start: 0, lexemes: 0 };
  for (let next = lexer.next(); !next.done; next = lexer.next()) {
    const lexeme = next.value;
    const type = previous === CST.SCALAR ? undefined : CST.tokenType(lexeme);
    const opens = type === 'flow-map-start' || type === 'flow-seq-start';
    const closes = type === 'flow-map-end' || type === 'flow-seq-end';
    const quoted = type === 'single-quoted-scalar' || type === 'double-quoted-scalar';
    const end = SIGNALS.includes(lexeme) ? offset : offset + lexeme.length;
    if (brackets === 0 && (opens || quoted)) value = { start: offset, lexemes: 0 };

    const mayGoOn = quoted || brackets > (closes ? 1 : 0);
    if (mayGoOn && lexerStart !== value.start && (lexeme.includes('\n') || endsLine(source, end))) {
      lexerStart = value.start;
      lexer = lexerFor(source.slice(value.start), value.lexemes);
      continue;
    }

    yield lexeme;
    previous = lexeme;
    offset = end;
    value.lexemes++;
    if (opens) brackets++;
    else if (closes && brackets > 0) brackets--;
    else if (type === 'flow-error-end') brackets = 0;
  }
}
