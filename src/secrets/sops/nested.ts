import { isMap, isScalar, isSeq, Lexer, type Pair, type ParsedNode, parseAllDocuments, type Scalar } from 'yaml';
import { serialize } from '../../manifest/json.js';
import { MAX_TOKENS, overLimit } from '../../manifest/limits.js';
import { plainValue } from '../../manifest/plain.js';
import { TrueupError } from '../../model/problem.js';
import { encryptedType } from './cipher.js';
import type { Comment, Format, Layout, Leaf, Span } from './format.js';

type Member = Pair<ParsedNode, ParsedNode | null>;

const COMMENT = /(?<=^|\s)#(ENC\[AES256_GCM,\S*,type:comment\])/g;

/** SOPS moves the comment of `key: {} # comment` inside the braces, and closes them at the margin, which YAML forbids. */
const SPLIT_BRACES = /\{(\r?\n(?: *#.*\r?\n)+)\}/g;

/** A member with one of the commas beside it, as JSON needs. In block YAML there is none. */
function spanOf({ key, value }: Member, text: string, isFlow: boolean): Span {
  const [start, end] = [key.range[0], (value ?? key).range[1]];
  if (!isFlow) return { start, end };
  const before = text.slice(0, start).trimEnd();
  return before.endsWith(',') ? { start: before.length - 1, end } : { start, end: text.indexOf(',', end) + 1 || end };
}

function leafValue({ value, tag }: Scalar): Leaf['value'] {
  return tag === 'tag:yaml.org,2002:binary' ? Buffer.from(String(value), 'base64') : (value as Leaf['value']);
}

/** Where a key stands, and the path of its value. */
interface Key {
  start: number;
  path: string[];
}

/** The comments that start with `#`. Each belongs to a mapping or list around the key before it, or the one after it. */
function hashComments(text: string, keys: Key[], leaves: Leaf[]): Comment[] {
  // A value that is not encrypted may quote another SOPS file. The first line of a block can end in a real comment.
  const quoting = leaves
    .filter(({ value }) => typeof value === 'string' && value.includes('#ENC['))
    .map(({ start, end }) => ({ start: /[|>]/.test(text.charAt(start)) ? text.indexOf('\n', start) : start, end }));
  let next = 0;
  return [...text.matchAll(COMMENT)].flatMap(({ 0: whole, 1: ciphertext = '', index: start }) => {
    if (quoting.some((span) => span.start <= start && start < span.end)) return [];
    while ((keys[next]?.start ?? text.length) < start) next++;
    const around = [keys[next], keys[next - 1]].flatMap(
      (key) => key?.path.map((_, i) => key.path.slice(0, i + 1)) ?? [],
    );
    return { start, end: start + whole.length, ciphertext, paths: [[], ...around] };
  });
}

/** The parser keeps several objects for each token. */
function checkTokens(text: string, file: string): void {
  let count = 0;
  for (const _ of new Lexer().lex(text)) {
    if (++count > MAX_TOKENS) throw overLimit(`an encrypted file is limited to ${MAX_TOKENS} tokens; split it`, file);
  }
}

// SOPS computes its MAC over values as YAML 1.2 reads them, and in the order written, so kubectl's dialect will not do.
// To SOPS "<<" is a key like any other, though it writes it with a tag.
function read(text: string, file: string): Layout {
  checkTokens(text, file);
  const layout: Layout = { leaves: [], comments: [], extras: [] };
  for (const { 0: whole, index } of text.matchAll(SPLIT_BRACES)) {
    const end = index + whole.length;
    layout.extras.push({ start: index, end: index + 1, text: '{}' }, { start: end - 1, end });
  }
  const keys: Key[] = [];
  const walkMember = ({ key, value }: Member, parent: string[], document: number): void => {
    const path = [...parent, String(key)];
    keys.push({ start: key.range[0], path });
    walk(value, path, document);
  };
  const walk = (node: ParsedNode | null, path: string[], document: number): void => {
    if (isMap(node)) {
      for (const member of node.items) walkMember(member, path, document);
    } else if (isSeq(node)) {
      // A comment inside a list is stored as one of its items.
      const isComment = (item: ParsedNode): boolean => isScalar(item) && encryptedType(item.value) === 'comment';
      for (const [index, item] of node.items.entries()) {
        if (!isComment(item)) {
          walk(item, path, document);
          continue;
        }
        const before = index === 0 && node.items.every(isComment) ? '[] ' : '';
        const span = { start: text.lastIndexOf('-', item.range[0]), end: item.range[1] };
        layout.comments.push({ ...span, ciphertext: String(item), paths: [path], before });
      }
    } else if (isScalar(node) && node.value !== null) {
      const [start, end] = node.range;
      layout.leaves.push({ path, value: leafValue(node), document, start, end });
    }
  };
  const options = { intAsBigInt: true, uniqueKeys: false, resolveKnownTags: false };
  for (const [index, document] of parseAllDocuments(text.replace(SPLIT_BRACES, '{}$1'), options).entries()) {
    const [fault] = document.errors;
    if (fault)
      throw new TrueupError('bad-yaml', 'this is not valid YAML or JSON', `${file}:${fault.linePos?.[0].line ?? 1}`);
    const root = document.contents;
    if (!isMap(root)) continue;
    for (const member of root.items) {
      if (String(member.key) !== 'sops') {
        walkMember(member, [], index);
        continue;
      }
      layout.metadata ??= member.value?.toJSON();
      layout.extras.push(spanOf(member, text, root.flow === true));
    }
  }
  return { ...layout, comments: [...layout.comments, ...hashComments(text, keys, layout.leaves)] };
}

export const yaml: Format = {
  name: 'yaml',
  read,
  quote: (text) => (/^[A-Za-z_/][\w./@=+-]*$/.test(text) && plainValue(text) === text ? text : serialize(text)),
  comment: (text) => (/[\r\n\u0085\u2028\u2029]/.test(text) ? '' : `#${text}`),
};

export const json: Format = { name: 'json', read, quote: serialize, comment: () => '' };
