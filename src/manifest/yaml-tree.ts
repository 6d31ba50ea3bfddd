import { Composer, type CST, type ErrorCode, type ParsedNode, Parser, type YAMLError } from 'yaml';
import { MAX_DEPTH, MAX_TOKENS, overLimit, TOO_DEEP } from './limits.js';
import type { Reading } from './reading.js';
import type { Span } from './split.js';
import { lenientLexemes } from './yaml-lexer.js';

// The library's own messages quote the text.
const CAUSES: Partial<Record<ErrorCode, string>> = {
  ALIAS_PROPS: 'an alias cannot have an anchor or a tag',
  BAD_ALIAS: 'a value that starts with "*" or "&" needs quotes',
  BAD_INDENT: 'the indentation does not line up, or a bracket is not closed',
  BAD_SCALAR_START: 'a value that starts with "@", "`", "%" or "," needs quotes',
  BLOCK_AS_IMPLICIT_KEY: 'a key follows a value: check the indentation, and quote a value that holds ": "',
  BLOCK_IN_FLOW: 'a bracket is not closed, or a comma is missing',
  KEY_OVER_1024_CHARS: 'a key of over 1,024 characters needs "? " before it',
  MISSING_CHAR: 'a quote, bracket, comma, colon or space is missing, or the indentation does not line up',
  MULTILINE_IMPLICIT_KEY: 'a key runs over two lines: check the indentation, and that a space follows each colon',
  TAB_AS_INDENT: 'the line is indented with a tab; YAML needs spaces',
};

const HINTS: [RegExp, string][] = [
  [/^(<{7}|={7}|>{7})( |$)/m, 'the document has merge conflict markers'],
  [/^[ -]*\{[{%]|: +\{\{/m, 'it looks like a template that was not rendered'],
  [/^```/m, 'the document has a Markdown code fence'],
  [/:\u00a0/, 'a no-break space follows a colon'],
  [/^\s{0,80}\/[/*]/m, 'a comment starts with "#", and JSON has none'],
];

/** What probably went wrong, for a document that could not be read. */
export function hintFor(source: string): string {
  const hint = HINTS.find(([pattern]) => pattern.test(source));
  return hint ? ` (${hint[1]})` : '';
}

function* tokens(reading: Reading, { start, source }: Span): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of lenientLexemes(source.replace(/[\u2028\u2029]/g, '\n'))) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_DEPTH + 2) throw overLimit(TOO_DEEP, reading.placeAt(start + parser.offset));
    if (++count > MAX_TOKENS) {
      const what = `a document with anchors, tags, duplicate keys or mistakes is limited to ${MAX_TOKENS} tokens`;
      throw overLimit(`${what}; split it`, reading.placeAt(start));
    }
  }
  yield* parser.end();
}

/** Escapes are judged when the scalar is read, and kubectl needs no space before a comment. */
function kubectlRefuses({ code, message }: YAMLError): boolean {
  return code !== 'BAD_DQ_ESCAPE' && !message.startsWith('Comments must be separated');
}

/** The structure of one document. Its scalars are not yet resolved, and its offsets count from the span's start. */
export function composeTree(reading: Reading, span: Span): ParsedNode | null {
  const composer = new Composer({
    schema: 'failsafe',
    resolveKnownTags: false,
    uniqueKeys: false,
    keepSourceTokens: true,
  });
  const refuse = (cause: string, offset: number): Error =>
    reading.error(`not valid YAML: ${cause}${hintFor(span.source)}`, span.start + offset);
  const [document, extra] = composer.compose(tokens(reading, span), true, span.source.length);
  const error = document?.errors.find(kubectlRefuses);
  if (error) throw refuse(CAUSES[error.code] ?? 'unexpected text; check the indentation and the quotes', error.pos[0]);
  if (extra) throw refuse('text follows the end of the document', extra.range[0]);
  return document?.contents ?? null;
}
