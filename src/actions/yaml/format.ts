import { serialize } from '../../manifest/json.js';
import { toYaml } from '../../manifest/print.js';
import type { Json } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';

/** How a document is written, so that new text looks like the old. */
export interface Style {
  eol: string;
  /** One level of indentation. */
  step: string;
  /** What stands between a key's column and the dashes of its list. */
  listIndent: string;
  json: boolean;
  /** Write a text of several lines as a `|` block. */
  blocks?: boolean;
}

/** For each key with a block below it: how much deeper the block starts, and whether it is a list. */
function nestings(text: string): { depth: number; list: boolean }[] {
  return [...text.matchAll(/^( *(?:- +)*)[\w"'].*: *\r?\n(?=( *)(- |\w))/gm)].map(
    ([, key = '', below = '', start]) => ({
      depth: below.length - key.length,
      list: start === '- ',
    }),
  );
}

export function styleOf(text: string): Style {
  const json = /^\s*(---\s*)?[[{]\s*[{"]/.test(text);
  const found = nestings(text);
  const blockStep = ' '.repeat(found.find(({ depth, list }) => depth > 0 && !list)?.depth ?? 2);
  return {
    eol: text.includes('\r\n') ? '\r\n' : '\n',
    step: json ? (/^[ \t]+(?=\S)/m.exec(text)?.[0] ?? '  ') : blockStep,
    listIndent: ' '.repeat(found.find(({ depth, list }) => depth >= 0 && list)?.depth ?? 0),
    json,
  };
}

/** A scalar, or an empty collection, on one line. A string keeps the quotes of the one that it replaces. */
export function formatScalar(value: Json, { flow = false, quote = '' } = {}): string {
  const quoted = serialize(value);
  if (typeof value !== 'string' || quote === '"') return quoted;
  if (quote === "'" && quoted === `"${value.replace(/["\\]/g, '\\$&')}"`) return `'${value.replaceAll("'", "''")}'`;
  return flow && /[,[\]{}?:]/.test(value) ? quoted : toYaml(value).slice(0, -1);
}

/** `{a: b}`, or JSON. With `indent`, spread over lines, of which all but the first start with it. */
export function formatFlow(value: Json, style: Style, indent?: string): string {
  const how = { flow: true, quote: style.json ? '"' : '' };
  const inner = indent === undefined ? undefined : indent + style.step;
  const items = childrenOf(value).map(
    ([key, child]) => (typeof key === 'string' ? `${formatScalar(key, how)}: ` : '') + formatFlow(child, style, inner),
  );
  if (items.length === 0) return formatScalar(value, how);
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  if (inner === undefined) return `${open}${items.join(', ')}${close}`;
  return `${open}${items.map((item) => style.eol + inner + item).join(',')}${style.eol}${indent}${close}`;
}

/** The lines of a `|` block that starts at `indent`, each after a line break. */
export function formatLines(text: string, style: Style, indent: string): string {
  const lines = text.replace(/\n$/, '').split('\n');
  return lines.map((line) => style.eol + (line && indent + line)).join('');
}

/** What follows the colon of a key that starts at `indent`. */
export function formatAfterKey(value: Json, style: Style, indent: string): string {
  if (style.blocks && typeof value === 'string' && value.endsWith('\n'))
    return ` |${formatLines(value, style, indent + style.step)}`;
  if (childrenOf(value).length === 0) return ` ${formatScalar(value)}`;
  const inner = indent + (Array.isArray(value) ? style.listIndent : style.step);
  return style.eol + inner + formatBlock(value, style, inner);
}

/** Block YAML whose first line is already indented. */
export function formatBlock(value: Json, style: Style, indent: string): string {
  const items = childrenOf(value).map(([key, child]) =>
    typeof key === 'string'
      ? `${formatScalar(key)}:${formatAfterKey(child, style, indent)}`
      : `- ${formatBlock(child, style, `${indent}  `)}`,
  );
  return items.length === 0 ? formatScalar(value) : items.join(style.eol + indent);
}
