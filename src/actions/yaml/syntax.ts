import {
  isCollection,
  isMap,
  isPair,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  parseDocument,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { Path } from '../../model/json.js';

export type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;

/** A key with its value, or an item of a list, and where it stands in the text. */
export interface Entry {
  step: string | number;
  key?: ParsedNode;
  value: ParsedNode | null;
  /** At the key or the dash. */
  start: number;
  /** After its last character, short of any comment. */
  end: number;
}

// Only the shape matters here: what scalars mean is the loader's business.
const OPTIONS = { schema: 'failsafe', uniqueKeys: false, keepSourceTokens: true, logLevel: 'silent' } as const;

/** The root node of the text's first document. */
export function parseNode(text: string): ParsedNode | null {
  return parseDocument(text, OPTIONS).contents;
}

export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

export function lineEnd(text: string, offset: number): number {
  const end = text.indexOf('\n', offset);
  return end < 0 ? text.length : text[end - 1] === '\r' ? end - 1 : end;
}

function endOf(text: string, node: ParsedNode | Pair<ParsedNode, ParsedNode | null>): number {
  if (isPair(node)) return endOf(text, node.value ?? node.key);
  const last = isCollection(node) && !node.flow ? node.items.at(-1) : undefined;
  if (last) return endOf(text, last);
  // A block scalar's range runs on over blank lines, and an empty scalar's starts after the spaces.
  let end = node.range[1];
  while (/[ \t\r\n]/.test(text.charAt(end - 1))) end--;
  return end;
}

function dashesOf({ srcToken }: YAMLSeq.Parsed): number[] {
  if (srcToken?.type !== 'block-seq') return [];
  return srcToken.items.flatMap(({ start }) => start.find(({ type }) => type === 'seq-item-ind')?.offset ?? []);
}

/** None for a scalar or an alias. */
export function entriesIn(text: string, node: ParsedNode | null | undefined): Entry[] {
  if (isMap(node)) {
    return node.items.map((pair) => ({
      step: isScalar(pair.key) ? String(pair.key.value) : '',
      key: pair.key,
      value: pair.value,
      start: pair.key.range[0],
      end: endOf(text, pair),
    }));
  }
  if (!isSeq(node)) return [];
  const dashes = dashesOf(node);
  return node.items.map((value, step) => ({
    step,
    value,
    start: dashes[step] ?? value.range[0],
    end: endOf(text, value),
  }));
}

/** Of a repeated key, the last counts. */
export function entryFor(entries: Entry[], step: string | number | undefined): Entry | undefined {
  return entries.findLast((entry) => entry.step === step);
}

/** The entries along a path, as far as it is written out: an alias or a merge key ends it early. */
export function entriesAlong(text: string, root: ParsedNode | null, path: Path): Entry[] {
  const found: Entry[] = [];
  for (const step of path) {
    const entry = entryFor(entriesIn(text, found.length > 0 ? found.at(-1)?.value : root), step);
    if (!entry) break;
    found.push(entry);
  }
  return found;
}
