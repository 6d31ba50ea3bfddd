import { isMap, isScalar, isSeq, type Pair, type ParsedNode, parseAllDocuments } from 'yaml';
import { serialize } from '../../manifest/json.js';
import { plainValue } from '../../manifest/plain.js';
import { TrueupError } from '../../model/problem.js';
import type { Format, Layout, Span } from './format.js';

type Member = Pair<ParsedNode, ParsedNode | null>;

const COMMENT = /^[ \t]*#ENC\[AES256_GCM,.*,type:comment\]/gm;

/** A member with one of the commas beside it, as JSON needs. In block YAML there is none. */
function spanOf({ key, value }: Member, text: string, isFlow: boolean): Span {
  const [start, end] = [key.range[0], (value ?? key).range[1]];
  if (!isFlow) return { start, end };
  const before = text.slice(0, start).trimEnd();
  return before.endsWith(',') ? { start: before.length - 1, end } : { start, end: text.indexOf(',', end) + 1 || end };
}

// SOPS computes its MAC over values as YAML 1.2 reads them, and in the order written, so kubectl's dialect will not do.
function read(text: string, file: string): Layout {
  const extras = [...text.matchAll(COMMENT)].map((match) => ({
    start: match.index,
    end: match.index + match[0].length,
  }));
  const layout: Layout = { leaves: [], extras };
  const walk = (node: ParsedNode | null, path: string[], document: number): void => {
    if (isMap(node)) {
      for (const { key, value } of node.items) walk(value, [...path, String(key)], document);
    } else if (isSeq(node)) {
      for (const item of node.items) walk(item, path, document);
    } else if (isScalar(node) && node.value !== null) {
      const [start, end] = node.range;
      const value = node.value as string | boolean | number | bigint;
      // A comment inside a list is stored as one of its items.
      if (/^ENC\[.*,type:comment\]$/.test(String(value))) extras.push({ start: text.lastIndexOf('-', start), end });
      else layout.leaves.push({ path, value, document, start, end });
    }
  };
  for (const [index, document] of parseAllDocuments(text, { intAsBigInt: true, uniqueKeys: false }).entries()) {
    const [fault] = document.errors;
    if (fault)
      throw new TrueupError('bad-yaml', 'this is not valid YAML or JSON', `${file}:${fault.linePos?.[0].line ?? 1}`);
    const root = document.contents;
    if (!isMap(root)) continue;
    for (const member of root.items) {
      if (String(member.key) !== 'sops') {
        walk(member.value, [String(member.key)], index);
        continue;
      }
      layout.metadata ??= member.value?.toJSON();
      extras.push(spanOf(member, text, root.flow === true));
    }
  }
  return layout;
}

export const yaml: Format = {
  name: 'yaml',
  read,
  quote: (text) => (/^[A-Za-z_/][\w./@=+-]*$/.test(text) && plainValue(text) === text ? text : serialize(text)),
};

export const json: Format = { name: 'json', read, quote: serialize };
