import type { Scalar as ScalarNode } from 'yaml';
import { STANDARD } from './dialect.js';
import type { Scalar } from './plain.js';
import type { Reading } from './reading.js';
import { blockScalar, doubleQuoted, foldLines, singleQuoted } from './scalars.js';
import type { Span } from './split.js';

const TYPED: Record<string, (value: Scalar | undefined) => boolean> = {
  [`${STANDARD}null`]: (value) => value === null,
  [`${STANDARD}bool`]: (value) => typeof value === 'boolean',
  [`${STANDARD}int`]: (value) => typeof value === 'bigint' || Number.isInteger(value),
  [`${STANDARD}float`]: (value) => typeof value === 'bigint' || typeof value === 'number',
  [`${STANDARD}timestamp`]: (value) => typeof value === 'string',
};

function decodeBinary(text: string): string | undefined {
  const base64 = text.replaceAll('\n', '');
  const decoded = Buffer.from(base64, 'base64').toString();
  return Buffer.from(decoded).toString('base64') === base64 ? decoded : undefined;
}

/** Gives the general parser's scalars the meaning that they have in the file's dialect. */
export class ScalarReader {
  constructor(
    private readonly reading: Reading,
    private readonly span: Span,
  ) {}

  private refuse(node: ScalarNode.Parsed, message: string): never {
    throw this.reading.error(message, this.span.start + node.range[0]);
  }

  private text(node: ScalarNode.Parsed): string {
    const token = node.srcToken;
    if (!token) return '';
    const { source } = this.span;
    if (token.type === 'block-scalar') {
      const end = node.range[1];
      const header = /^[|>][-+\d]*/.exec(source.slice(token.offset, token.offset + 3))?.[0] ?? '';
      const block = blockScalar(source, end - token.source.length, header, token.indent);
      // The two parsers must agree on where it ends, or lines would be lost or read twice.
      const disputed = source.slice(Math.min(end, block.end), Math.max(end, block.end));
      if (/^[ \t]*[^\s#]/m.test(disputed)) this.refuse(node, 'not valid YAML: the block of text is unevenly indented');
      return block.value;
    }
    const written = source.slice(token.offset, token.offset + token.source.length);
    if (token.type === 'single-quoted-scalar') return singleQuoted(written.slice(1, -1));
    if (token.type !== 'double-quoted-scalar') return foldLines(written);
    return (
      doubleQuoted(written.slice(1, -1)) ??
      this.refuse(
        node,
        'not valid YAML: a "\\" in double quotes starts no valid escape; double it, or use single quotes',
      )
    );
  }

  /** `resolves` is false for text that is a string whatever it looks like. */
  private read(node: ScalarNode.Parsed): { text: string; resolves: boolean } {
    const text = this.text(node);
    if (node.tag === `${STANDARD}binary`) {
      return {
        text: decodeBinary(text) ?? this.refuse(node, '!!binary must hold UTF-8 text in base64'),
        resolves: false,
      };
    }
    const fits = TYPED[node.tag ?? ''];
    const { dialect } = this.reading;
    if (fits && !fits(dialect.value(text, node.tag)))
      this.refuse(node, 'the value is not of the type that its tag names');
    const unquoted = node.tag ? node.tag === '!' && dialect.bareTagResolves : (node.type ?? 'PLAIN') === 'PLAIN';
    return { text, resolves: fits !== undefined || unquoted };
  }

  value(node: ScalarNode.Parsed): Scalar {
    const { text, resolves } = this.read(node);
    const value = resolves ? this.reading.dialect.value(text, node.tag) : text;
    return value === undefined ? this.refuse(node, this.reading.dialect.badValue) : value;
  }

  key(node: ScalarNode.Parsed): string {
    const { text, resolves } = this.read(node);
    // Text pasted from a web page. It would quietly become a key of the mapping above.
    if (resolves && text[0] === '\u00a0')
      this.refuse(node, 'not valid YAML: the line is indented with no-break spaces');
    const key = resolves ? this.reading.dialect.key(text, node.tag) : text;
    return key ?? this.refuse(node, this.reading.dialect.badKey);
  }

  isMergeKey(node: ScalarNode.Parsed): boolean {
    return node.source === '<<' && (node.tag ? ['!', `${STANDARD}merge`].includes(node.tag) : node.type === 'PLAIN');
  }
}
