import { isCollection, isScalar, type ParsedNode } from 'yaml';
import type { Json } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';
import { formatAfterKey, formatBlock, formatFlow, formatLines, formatScalar, type Style } from './format.js';
import type { Step } from './steps.js';
import {
  type Collection,
  type Entry,
  entriesAlong,
  entriesIn,
  entryFor,
  lineEnd,
  lineStart,
  parseNode,
} from './syntax.js';

/** The collection that a step changes. */
interface Parent {
  text: string;
  style: Style;
  flow: boolean;
  entries: Entry[];
}

function splice(text: string, start: number, end: number, insert = ''): string {
  return text.slice(0, start) + insert + text.slice(end);
}

function before(text: string, offset: number): string {
  return text.slice(lineStart(text, offset), offset);
}

function startsLine(text: string, offset: number): boolean {
  return before(text, offset).trim() === '';
}

/** The white space that lines up with an offset. */
function indentAt(text: string, offset: number): string {
  return before(text, offset).replace(/\S/g, ' ');
}

/** New JSON is spread over lines where its neighbour has a line of its own, and is not a whole object on one line. */
function flowIndent({ text, style }: Parent, { start, end, key }: Entry): string | undefined {
  const spread = style.json && startsLine(text, start) && (key !== undefined || text.slice(start, end).includes('\n'));
  return spread ? indentAt(text, start) : undefined;
}

function replace(parent: Parent, entry: Entry, value: Json): string {
  const { text, style, flow } = parent;
  const old = entry.value;
  const scalar = childrenOf(value).length === 0;
  // The header and the indentation of a `|` block stay, so that only the lines that differ in it change.
  const block = old && /^(\|.*?)\r?\n(?:[ \t]*\r?\n)*( +)/.exec(text.slice(old.range[0], entry.end));
  if (style.blocks && old && block && typeof value === 'string' && value.includes('\n'))
    return splice(text, old.range[0], lineEnd(text, entry.end), block[1] + formatLines(value, style, block[2] ?? ''));
  if (old && old.range[0] < entry.end && (flow || (scalar && (!isCollection(old) || old.flow)))) {
    const quote = style.json ? '"' : /^["']?/.exec(text.charAt(old.range[0]))?.[0];
    const formatted = scalar
      ? formatScalar(value, { flow, quote })
      : formatFlow(value, style, flowIndent(parent, entry));
    // The comment beside a block scalar's `|`.
    const comment = isScalar(old) && /^[|>]\S*([ \t]+#.*)/.exec(text.slice(old.range[0], entry.end))?.[1];
    return splice(text, old.range[0], entry.end, formatted + (comment || ''));
  }
  const indent = indentAt(text, entry.start);
  if (!entry.key) return splice(text, entry.start, entry.end, formatBlock([value], style, indent));
  const colon = text.indexOf(':', entry.key.range[1]) + 1;
  if (flow) return splice(text, colon, entry.end, ` ${formatFlow(value, style)}`);
  const formatted = formatAfterKey(value, style, indent);
  // A comment stays on the key's line.
  const keyLineEnd = lineEnd(text, colon);
  const comment = /[ \t]+#.*/.exec(text.slice(entry.end <= keyLineEnd ? entry.end : colon, keyLineEnd))?.[0] ?? '';
  return splice(text, colon, lineEnd(text, entry.end), scalar ? formatted + comment : comment + formatted);
}

function insertInBlock({ text, style }: Parent, neighbour: Entry, follows: boolean, item: Json): string {
  const indent = indentAt(text, neighbour.start);
  const formatted = formatBlock(item, style, indent);
  if (!follows) return splice(text, neighbour.start, neighbour.start, formatted + style.eol + indent);
  const end = lineEnd(text, neighbour.end);
  return splice(text, end, end, style.eol + indent + formatted);
}

function insertInFlow(parent: Parent, neighbour: Entry, follows: boolean, item: Json): string {
  const { text, style } = parent;
  const [key, value] = childrenOf(item)[0] as [string | number, Json];
  const label = typeof key === 'string' ? `${formatFlow(key, style)}: ` : '';
  const formatted = label + formatFlow(value, style, flowIndent(parent, neighbour));
  const ownLine = startsLine(text, neighbour.start);
  const gap = ownLine ? style.eol + indentAt(text, neighbour.start) : ' ';
  if (!follows) return splice(text, neighbour.start, neighbour.start, `${formatted},${gap}`);
  const rest = text.slice(neighbour.end, lineEnd(text, neighbour.end));
  const [, comma, comment = ''] = /^([ \t]*,)?([ \t]+#.*)$/.exec(rest) ?? [];
  if (!ownLine || !comment) return splice(text, neighbour.end, neighbour.end, `,${gap}${formatted}`);
  return splice(text, neighbour.end, neighbour.end + rest.length, `,${comment}${gap}${formatted}${comma ?? ''}`);
}

function removeFromBlock({ text }: Parent, { start, end }: Entry): string {
  const last = lineEnd(text, end);
  // The first key of a list item shares its line with the dash, which the next key then takes.
  if (!startsLine(text, start) || lineStart(text, start) === 0)
    return text.slice(0, start) + text.slice(last).trimStart();
  const first = lineStart(text, start);
  return splice(text, first - (text.startsWith('\r\n', first - 2) ? 2 : 1), last);
}

function removeFromFlow({ text, entries }: Parent, entry: Entry): string {
  const index = entries.indexOf(entry);
  const [previous, next] = [entries[index - 1], entries[index + 1]];
  const [start, end] = next ? [entry.start, next.start] : [previous?.end ?? entry.start, entry.end];
  if (!(text.slice(start, entry.start) + text.slice(entry.end, end)).includes('#')) return splice(text, start, end);
  // Comments stand between the items, so this is YAML, which allows a last comma.
  return text.slice(0, entry.start) + text.slice(entry.end).replace(/^\s*,/, '');
}

/**
 * One document's text after a step. What lies behind an alias or a merge key is left alone: the same step on the
 * anchor may cover it, and the caller checks the result.
 */
function applyStep(text: string, root: ParsedNode | null, step: Step, style: Style): string {
  const parents = step.path.slice(0, -1);
  const found = entriesAlong(text, root, parents);
  const node = parents.length === 0 ? root : found.length === parents.length ? found.at(-1)?.value : undefined;
  const entries = entriesIn(text, node);
  const [first, last] = [entries[0], step.path.at(-1)];
  if (!first || last === undefined) return text;
  const parent: Parent = { text, style, entries, flow: (node as Collection).flow === true };
  const entry = entryFor(entries, last);
  if (step.verb === 'remove') return entry ? (parent.flow ? removeFromFlow : removeFromBlock)(parent, entry) : text;
  if (step.verb === 'replace' && entry) return replace(parent, entry, step.value);
  // A key that comes from a merge is overridden by writing it last.
  const after = step.verb === 'insert' ? step.after : undefined;
  const previous = typeof last === 'number' ? entries[last - 1] : (entryFor(entries, after) ?? entries.at(-1));
  const item = typeof last === 'number' ? [step.value] : Object.fromEntries([[last, step.value]]);
  return (parent.flow ? insertInFlow : insertInBlock)(parent, previous ?? first, previous !== undefined, item);
}

/** Values that are only replaced share one parse: made from the end of the text backwards, none moves another. */
export function applySteps(text: string, steps: Step[], style: Style): string {
  const root = parseNode(text);
  const shiftsItems = steps.some(({ verb, path }) => verb === 'insert' && typeof path.at(-1) === 'number');
  const starts = new Map<Step, number>();
  for (const step of shiftsItems ? [] : steps) {
    const entry = step.verb === 'replace' && entriesAlong(text, root, step.path)[step.path.length - 1];
    if (entry) starts.set(step, entry.start);
  }
  const replaced = [...starts]
    .sort(([, a], [, b]) => b - a)
    .reduce((result, [step]) => applyStep(result, root, step, style), text);
  return steps
    .filter((step) => !starts.has(step))
    .reduce((result, step) => applyStep(result, parseNode(result), step, style), replaced);
}
