// index.yaml. Large ones hold tens of megabytes of descriptions and annotations, of which nothing is needed here.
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

/**
 * Cuts an index in block style, as Helm writes it, into one small YAML text for each chart, with only the needed keys
 * of each version. Indentation alone tells where a key ends. Gives undefined on meeting any other layout.
 */
function* chartTexts(text: string): Generator<string | undefined, void> {
  const start = /^entries:[ \t]*\r?$/m.exec(text);
  if (!start) return yield undefined;
  let chart: string[] | undefined;
  let [chartIndent, itemIndent, keyIndent, isNeeded] = [0, 0, 0, false];
  const lines = /^( *)([^\s#].*)$/gm;
  lines.lastIndex = start.index + start[0].length;
  for (let match = lines.exec(text); match?.[1]; match = lines.exec(text)) {
    const [line, { length: indent }, content = ''] = match;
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
  if (chart) yield `${chart.join('\n')}\n`;
}

async function parseYaml(text: string): Promise<Json | undefined> {
  return (await parseDocuments(text, 'index.yaml')).documents[0]?.value;
}

async function readByChart(text: string): Promise<Index | undefined> {
  const index: Index = [];
  for (const chart of chartTexts(text)) {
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
    const text = decodeText(bytes, name);
    // A chart's text does not parse alone if it has an alias of an anchor elsewhere.
    return (await readByChart(text).catch(() => undefined)) ?? (await readWhole(text));
  } catch (error) {
    throw new FetchError('bad-index', `${name} is not the index of a Helm repository: ${messageOf(error)}`);
  }
}
