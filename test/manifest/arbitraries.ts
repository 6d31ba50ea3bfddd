import fc from 'fast-check';
import { stringify } from 'yaml';

/** Change it, or raise the number of runs, to look further than the suite does. */
export const SEED = 20_240_229;

const AWKWARD = [
  ...['y', 'No', 'on', '~', 'null', '0644', '0o7', '0x1F', '1e3', '1_000', '.5', '-.inf', '12:30', '2024-01-01', '<<'],
  ...['---', '...', '- ', '? ', ': ', ' #', '__proto__', 'constructor', 'toJSON', '9007199254740993'],
  ...' \t\n\n\r"\'\\/:#-?,[]{}&*!|>%@`=',
  ...'\0\x1b\x7f\x85\x9f\xa0\u2028\u2029\u202e\ufeff\ufffd\ufffe\uffff\u{1f600}\u{10ffff}',
];

const word = fc.stringMatching(/^[a-z]{1,8}$/);

const anyText = fc.oneof(
  word,
  fc.string({ unit: fc.oneof(word, fc.constantFrom(...AWKWARD)), maxLength: 6 }),
  fc.string({ unit: fc.oneof(word, fc.constantFrom(' ', ' ', '\n', '  ', '\t')), maxLength: 14, size: 'max' }),
  fc.string({ unit: 'binary', maxLength: 6 }),
);

const int64 = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n));
const float = fc.double({ noNaN: true, noDefaultInfinity: true }).filter((n) => !Number.isInteger(n) || n > 1e19);

function jsonOf(text) {
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4, depthSize: 'medium' },
      fc.oneof(text, text, text, fc.integer(), int64, float, fc.boolean(), fc.constant(null)),
      fc.array(tie('value'), { maxLength: 4 }),
      tie('object'),
    ),
    object: fc.array(fc.tuple(text, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  })).object;
}

export const anyObject = jsonOf(anyText);

const style = fc.record({
  indent: fc.integer({ min: 1, max: 4 }),
  indentSeq: fc.boolean(),
  lineWidth: fc.constantFrom(0, 12, 80),
  minContentWidth: fc.constant(4),
  collectionStyle: fc.constantFrom('any', 'any', 'any', 'flow'),
  blockQuote: fc.constantFrom(true, false, 'folded', 'literal'),
  defaultStringType: fc.constantFrom('PLAIN', 'PLAIN', 'PLAIN', 'QUOTE_SINGLE', 'QUOTE_DOUBLE', 'BLOCK_FOLDED'),
  defaultKeyType: fc.constantFrom('PLAIN', 'PLAIN', 'QUOTE_DOUBLE'),
  doubleQuotedMinMultiLineLength: fc.constantFrom(4, 40),
});

// biome-ignore lint/suspicious/noControlCharactersInRegex: another writer would leave these raw
const RAW_TROUBLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** YAML from another writer, in many styles. */
export const styledYaml = fc
  .tuple(jsonOf(anyText.map((text) => text.replace(RAW_TROUBLE, ''))), style)
  .map(([value, options]) => stringify({ v: value }, options))
  // That writer may fold a line in the middle of a character.
  .filter((yaml) => yaml.isWellFormed());

const PIECES = [
  ...['a', 'b c', 'k: ', 'm:', 'j: v', '- ', '-', '\n', '\n', '\n ', '\n  ', '\n    ', '\n- ', '\n  - ', ' ', ' # c'],
  ...['|', '|-', '>', '>+', '|2', '[', ']', '{', '}', ', ', '"', '"q"', "'", "'s'", '\\', '\\n', '1', 'no', '\t', '#'],
  ...['&x ', '*x', '<<: ', '!!str ', '? ', ': ', ':', '\u2028'],
];
const piece = fc.constantFrom(...PIECES);

/** Text that is close to YAML: scraps of syntax, and good documents with a few slips. */
export const roughYaml = fc.oneof(
  fc.array(piece, { maxLength: 12, size: 'max' }).map((pieces) => `v: ${pieces.join('')}\n`),
  fc.array(piece, { maxLength: 12, size: 'max' }).map((pieces) => `v:\n  ${pieces.join('')}\n`),
  fc
    .tuple(styledYaml, fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.oneof(piece, fc.constant(''))), { maxLength: 2 }))
    .map(([yaml, slips]) => {
      const chars = [...yaml];
      for (const [place, dropped, added] of slips) chars.splice(place % (chars.length || 1), dropped, added);
      return `${chars.join('')}\n`;
    }),
);
