import type { JsonObject } from '../../model/json.js';
import type { Comment, Format, Layout } from './format.js';

/** These formats hold the `sops` section as keys such as `age__list_0__map_enc`. */
function nested(flat: Map<string, string>): JsonObject {
  const metadata: JsonObject = Object.create(null);
  const lists = new Map<string, JsonObject[]>();
  for (const [key, escaped] of flat) {
    const value = escaped.replace(/\\n|\r\n/g, '\n');
    const [, list, index, field] = /^([a-z_]+?)__list_(\d{1,3})__map_(.+)$/.exec(key) ?? [];
    if (list === undefined || field === undefined) {
      metadata[key] = value;
      continue;
    }
    const items = lists.get(list) ?? [];
    items[Number(index)] = { ...items[Number(index)], [field]: value };
    lists.set(list, items);
  }
  return { ...metadata, ...Object.fromEntries(lists) };
}

const COMMENT = /^[;#] ?(ENC\[AES256_GCM,\S*,type:comment\])\r?$/;

function readDotenv(text: string): Layout {
  const layout: Layout = { leaves: [], comments: [], extras: [] };
  const flat = new Map<string, string>();
  // SOPS takes a carriage return for part of the value. One on its own lines means that the file was converted since.
  const lines = /^sops_mac=.*\r/m.test(text) ? /([^\n]*?)(?:\r?\n|$)/g : /([^\n]*)\n?/g;
  for (const { 0: whole, 1: line = '', index: start } of text.matchAll(lines)) {
    const end = start + line.length;
    const ciphertext = COMMENT.exec(line)?.[1];
    if (ciphertext) layout.comments.push({ start, end, ciphertext, paths: [[]] });
    const [, key, written = ''] = /^(?!#)([^=]*)=(.*)$/s.exec(line) ?? [];
    if (key?.startsWith('sops_')) {
      flat.set(key.replace(/^sops_/, ''), written);
      layout.extras.push({ start, end: start + whole.length });
    } else if (key !== undefined) {
      const value = written.replaceAll('\\n', '\n');
      layout.leaves.push({ path: [key], value, document: 0, start: end - written.length, end });
    }
  }
  return { ...layout, metadata: nested(flat) };
}

export const dotenv: Format = {
  name: 'dotenv',
  read: readDotenv,
  quote: (text) => text.replaceAll('\n', '\\n'),
  comment: (text) => `#${text.replaceAll('\n', '\\n')}`,
};

// INI as SOPS writes it, with the go-ini package. A value in triple quotes can run over many lines.
const INI_KEY = /"""(?<tripled>.*?)"""|`(?<ticked>[^`\n]*)`|(?<bare>[^;#[\s=][^=\n]*(?==))/.source;
const INI_VALUE = /"""[\s\S]*?(?:"""(?=\r?\n)|$)|[^\n]*?/.source;
const INI_LINE = new RegExp(`(?:(?:${INI_KEY}) *= *(?<written>${INI_VALUE})|(?<other>[^\\n]*?))(?:\\r?\\n|$)`, 'dg');

function iniValue(written: string): string {
  return (/^"""(.*)"""$/s.exec(written) ?? /^`(.*)`$/s.exec(written) ?? /^"([^"]*)"$/.exec(written))?.[1] ?? written;
}

function readIni(text: string): Layout {
  const layout: Layout = { leaves: [], comments: [], extras: [] };
  const flat = new Map<string, string>();
  let section = 'DEFAULT';
  /** Those that stand above the next key or heading, and belong to its section. */
  let above: Comment[] = [];
  let blankAt: number | undefined;
  for (const { 0: whole, groups = {}, indices, index } of text.matchAll(INI_LINE)) {
    const { tripled, ticked, bare, written = '', other = '' } = groups;
    const key = tripled ?? ticked ?? bare?.trimEnd();
    const heading = /^\[(.*)\]$/s.exec(other)?.[1];
    section = heading ?? section;
    if (key !== undefined || heading !== undefined) {
      for (const comment of above) layout.comments.push({ ...comment, paths: [[section]] });
      above = [];
    }
    const ciphertext = COMMENT.exec(other)?.[1];
    if (ciphertext) above.push({ start: index, end: index + other.length, ciphertext, paths: [] });
    if (section === 'sops') {
      layout.extras.push({ start: blankAt ?? index, end: index + whole.length });
      if (key !== undefined) flat.set(key, iniValue(written));
    } else if (key !== undefined) {
      const [start, end] = indices?.groups?.written ?? [index, index];
      layout.leaves.push({ path: [section, key], value: iniValue(written), document: 0, start, end });
    }
    blankAt = whole.trim() === '' ? index : undefined;
  }
  return { ...layout, metadata: nested(flat) };
}

export const ini: Format = {
  name: 'ini',
  read: readIni,
  quote(text) {
    if (/[\n`]/.test(text)) return `"""${text}"""`;
    if (/[#;]/.test(text)) return `\`${text}\``;
    return /^\p{White_Space}|\p{White_Space}$/u.test(text) ? `"${text}"` : text;
  },
  comment: (text) =>
    text
      .split('\n')
      .map((line) => (/^[;#]/.test(line) ? `${line[0]} ${line.slice(1).trim()}` : `; ${line}`))
      .join('\n'),
};
