import { gunzipSync } from 'node:zlib';
import { eachLeaf } from '../../model/leaves.js';

const MAX_UNPACKED_BYTES = 128 * 2 ** 20;
const MAX_NESTING = 8;

export interface ChartScan {
  /** A values schema refers to an address or a file, which helm would fetch. Also when we cannot tell. */
  hasExternalSchema: boolean;
  readsClock: boolean;
}

/** Names and contents. A name that a header before it overrides has that header's text appended. */
function* tarEntries(tar: Buffer): Generator<[string, Buffer]> {
  let extended = '';
  for (let at = 0; at + 512 <= tar.length && tar.subarray(at, at + 512).some(Boolean); ) {
    const field = (start: number, end: number): string =>
      tar.toString('latin1', at + start, at + end).split('\0')[0] ?? '';
    const size = /^ *[0-7]+ *$/.test(field(124, 136)) ? Number.parseInt(field(124, 136), 8) : Number.NaN;
    const content = tar.subarray(at + 512, at + 512 + size);
    const type = field(156, 157);
    const isHeader = /^[xgL]$/.test(type);
    const isUsual = isHeader
      ? !/ size=|GNU\.sparse/.test(content.toString())
      : /^0?$/.test(type)
        ? !field(0, 100).endsWith('/') || size === 0
        : size === 0;
    if (Number.isNaN(size) || !isUsual) throw new Error('unusual archive');
    if (!isHeader) yield [`${field(345, 500)}/${field(0, 100)} ${extended}`, content];
    extended = isHeader ? extended + content.toString() : '';
    at += 512 + Math.ceil(size / 512) * 512;
  }
}

function hasExternalRef(schema: Buffer): boolean {
  let found = false;
  eachLeaf(
    JSON.parse(
      schema
        .toString()
        .replace(/^\ufeff/, '')
        .trim() || '{}',
    ),
    (value, path) => {
      const key = String(path.at(-1));
      if (/^\$(ref|dynamicRef|recursiveRef)$/.test(key)) found ||= !String(value).startsWith('#');
      if (key === '$schema')
        found ||= !/^https?:\/\/json-schema\.org\/(draft[-/][\d-]+\/)?schema#?$/.test(String(value));
    },
  );
  return found;
}

/** Looks through a chart's files, and inside its packed dependencies. */
export function scanChart(files: Iterable<[string, Buffer]>): ChartScan {
  const scan = { hasExternalSchema: false, readsClock: false };
  let room = MAX_UNPACKED_BYTES;
  const look = (entries: Iterable<[string, Buffer]>, depth: number): void => {
    for (const [name, bytes] of entries) {
      if (name.includes('.tgz') && bytes[0] === 0x1f && bytes[1] === 0x8b) {
        if (depth >= MAX_NESTING) throw new Error('too deep');
        const tar = gunzipSync(bytes, { maxOutputLength: room });
        room -= tar.length;
        look(tarEntries(tar), depth + 1);
      } else if (name.includes('values.schema.json')) scan.hasExternalSchema ||= hasExternalRef(bytes);
      else if (name.includes('templates/'))
        scan.readsClock ||= /(\{\{-?|[(|=]|\bdate \S+)\s*now\b/.test(bytes.toString('latin1'));
    }
  };
  try {
    look(files, 0);
    return scan;
  } catch {
    return { ...scan, hasExternalSchema: true };
  }
}
