import type { JsonObject } from '../../model/json.js';
import type { Format, Layout } from './format.js';

/** These formats hold the `sops` section as keys such as `age__list_0__map_enc`. */
function nested(flat: Map<string, string>): JsonObject {
  const metadata: JsonObject = Object.create(null);
  const lists = new Map<string, JsonObject[]>();
  for (const [key, escaped] of flat) {
    const value = escaped.replaceAll('\\n', '\n');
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

function readLines(text: string, hasSections: boolean): Layout {
  const layout: Layout = { leaves: [], extras: [] };
  const flat = new Map<string, string>();
  let section = hasSections ? ['DEFAULT'] : [];
  for (const { 0: whole, 1: line = '', index } of text.matchAll(/([^\r\n]*)(?:\r?\n|$)/g)) {
    const heading = hasSections ? /^\[(.*)\]$/.exec(line)?.[1] : undefined;
    if (heading !== undefined) section = [heading];
    const [, key, written = ''] = (hasSections ? /^([^;#[][^=]*?) *= *(.*)$/s : /^([^#][^=]*)=(.*)$/s).exec(line) ?? [];
    const isMetadata = hasSections ? section[0] === 'sops' : line.startsWith('sops_');
    if (isMetadata || /^[;#] ?ENC\[/.test(line)) layout.extras.push({ start: index, end: index + whole.length });
    if (key === undefined) continue;
    if (isMetadata) flat.set(key.replace(/^sops_/, ''), written);
    else {
      const end = index + line.length;
      const value = hasSections ? written : written.replaceAll('\\n', '\n');
      layout.leaves.push({ path: [...section, key], value, document: 0, start: end - written.length, end });
    }
  }
  return { ...layout, metadata: nested(flat) };
}

export const dotenv: Format = {
  name: 'dotenv',
  read: (text) => readLines(text, false),
  quote: (text) => text.replaceAll('\n', '\\n'),
};

export const ini: Format = {
  name: 'ini',
  read: (text) => readLines(text, true),
  quote(text) {
    if (/[\n`]/.test(text)) return `"""${text}"""`;
    if (/[#;]/.test(text)) return `\`${text}\``;
    return text.trim() === text ? text : `"${text}"`;
  },
};
