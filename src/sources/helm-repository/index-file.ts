// index.yaml. Large ones hold tens of megabytes of descriptions and annotations, of which nothing is needed here.
import { isUtf8 } from 'node:buffer';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { at, entriesOf, type Json, listAt, objectAt, stringAt } from '../../model/json.js';
import { messageOf } from '../../model/problem.js';
import { FetchError } from '../fetcher.js';

export interface ChartVersion {
  version: string;
  url: string;
  /** Of the archive. Some repositories give none. */
  digest?: string;
}

/** Each chart's versions, the latest upload first. */
export type Index = [chart: string, versions: ChartVersion[]][];

const PIECE_BYTES = 64 * 1024;
const NEEDED_KEY = /^["']?(version|urls|digest|created|removed)["']?:/;

function versionsIn(entries: Json[]): ChartVersion[] {
  const created = (entry: Json): number => Date.parse(stringAt(entry, 'created') ?? '') || 0;
  return entries
    .filter((entry) => at(entry, 'removed') !== true)
    .sort((a, b) => created(b) - created(a))
    .flatMap((entry) => {
      const [version, url] = [at(entry, 'version'), stringAt(entry, 'urls', 0)];
      const hex = /^(?:sha256:)?([0-9a-f]{64})$/i.exec(stringAt(entry, 'digest') ?? '')?.[1];
      return version && url ? { version: String(version), url, digest: hex && `sha256:${hex.toLowerCase()}` } : [];
    });
}

function chartsIn(entries: Json | undefined): Index {
  return entriesOf(objectAt(entries)).map(([chart, versions]) => [chart, versionsIn(listAt(versions))]);
}

/** Each line that is no comment, with its indent and its content. Piece by piece, so that the index is not held twice. */
function* linesOf(bytes: Buffer): Generator<RegExpExecArray> {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf('\n', start + PIECE_BYTES) + 1 || bytes.length;
    yield* bytes.toString('utf8', start, end).matchAll(/^( *)([^\s#].*)$/gm);
  }
}

/**
 * Cuts an index in block style, as Helm writes it, into one small YAML text for each chart, with only the needed keys
 * of each version. Indentation alone tells where a key ends. Gives undefined on meeting any other layout.
 */
function* chartTexts(bytes: Buffer): Generator<string | undefined, void> {
  let isInside = false;
  let chart: string[] | undefined;
  let [chartIndent, itemIndent, keyIndent, isNeeded] = [0, 0, 0, false];
  for (const [line, { length: indent } = '', content = ''] of linesOf(bytes)) {
    if (!isInside) {
      isInside = /^entries:[ \t]*$/.test(line);
      continue;
    }
    if (indent === 0) break;
    const dash = /^- +/.exec(content)?.[0].length ?? 0;
    chartIndent ||= indent;
    if (indent === chartIndent && !dash) {
      if (chart) yield `${chart.join('\n')}\n`;
      chart = [line.slice(indent)];
      itemIndent = 0;
      continue;
    }
    itemIndent ||= indent;
    const isItem = indent === itemIndent;
    if (isItem && !/^- +["']?\w+["']?:/.test(content)) return yield undefined;
    if (isItem) keyIndent = indent + dash;
    if (isItem || (indent === keyIndent && !dash)) {
      if (content.startsWith('<<')) return yield undefined;
      isNeeded = NEEDED_KEY.test(content.slice(dash));
    }
    if (isNeeded) chart?.push(line.slice(chartIndent));
    else if (isItem) chart?.push(`${line.slice(chartIndent, keyIndent)}unused: 0`);
  }
  yield chart && `${chart.join('\n')}\n`;
}

async function parseYaml(text: string): Promise<Json | undefined> {
  return (await parseDocuments(text, 'index.yaml')).documents[0]?.value;
}

async function readByChart(bytes: Buffer): Promise<Index | undefined> {
  if (!isUtf8(bytes)) return undefined;
  const index: Index = [];
  for (const chart of chartTexts(bytes)) {
    if (chart === undefined) return undefined;
    index.push(...chartsIn(await parseYaml(chart)));
  }
  return index;
}

async function readWhole(text: string): Promise<Index> {
  const document: Json | undefined = /^\s*\{\s*"/.test(text) ? JSON.parse(text) : await parseYaml(text);
  if (at(document, 'entries') === undefined) throw new Error('it has no entries');
  return chartsIn(at(document, 'entries'));
}

export async function readIndex(bytes: Buffer, name: string): Promise<Index> {
  try {
    // A chart's text does not parse alone if it has an alias of an anchor elsewhere.
    return (await readByChart(bytes).catch(() => undefined)) ?? (await readWhole(decodeText(bytes, name)));
  } catch (error) {
    throw new FetchError('bad-index', `${name} is not the index of a Helm repository: ${messageOf(error)}`);
  }
}
