import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { extract, pack } from 'tar-stream';
import { overLimit } from '../../manifest/limits.js';
import { messageOf, TrueupError } from '../../model/problem.js';

const MAX_UNPACKED_BYTES = 128 * 2 ** 20;
const MAX_NESTING = 8;

/** A chart's files by their names in its folder, and its subcharts by their names under charts/. */
export interface ChartFiles {
  files: Map<string, Buffer>;
  subcharts: Map<string, ChartFiles>;
}

async function entriesIn(tar: Buffer): Promise<Map<string, Buffer>> {
  const entries = new Map<string, Buffer>();
  const reader = extract();
  reader.end(tar);
  for await (const entry of reader) {
    const bytes = await buffer(entry);
    // As in Helm, the first step of each path is the chart's folder, whatever it is called.
    const name = entry.header.name.replaceAll('\\', '/').replace(/^[^/]*\//, '');
    if (entry.header.type === 'file') entries.set(name, bytes);
  }
  return entries;
}

/** Sorts files into charts, and opens the packed ones. */
export function openChart(all: Map<string, Buffer>, source: string): Promise<ChartFiles> {
  let room = MAX_UNPACKED_BYTES;

  async function unpacked(name: string, archive: Buffer): Promise<Map<string, Buffer>> {
    try {
      const tar = gunzipSync(archive, { maxOutputLength: Math.max(room, 1) });
      room -= tar.length;
      return await entriesIn(tar);
    } catch (error) {
      if (error instanceof RangeError)
        throw overLimit(`its packed charts come to over ${MAX_UNPACKED_BYTES / 2 ** 20} MiB`, source);
      throw new TrueupError('chart-dependency', `${name} is no packed chart: ${messageOf(error)}`, source);
    }
  }

  async function open(entries: Map<string, Buffer>, depth: number): Promise<ChartFiles> {
    if (depth > MAX_NESTING) throw overLimit(`its subcharts are nested over ${MAX_NESTING} deep`, source);
    const files = new Map<string, Buffer>();
    const nested = new Map<string, Map<string, Buffer>>();
    for (const [name, bytes] of entries) {
      const [, subchart, rest] = /^charts\/([^._/][^/]*)(?:\/(.+))?$/s.exec(name) ?? [];
      if (subchart && rest) nested.set(subchart, (nested.get(subchart) ?? new Map()).set(rest, bytes));
      else if (subchart?.endsWith('.tgz')) nested.set(subchart, await unpacked(name, bytes));
      else files.set(name, bytes);
    }
    const subcharts = new Map<string, ChartFiles>();
    for (const [name, inner] of nested) subcharts.set(name, await open(inner, depth + 1));
    return { files, subcharts };
  }

  return open(all, 0);
}

/** The chart and all its subcharts. */
export function chartsIn(chart: ChartFiles): ChartFiles[] {
  return [chart, ...[...chart.subcharts.values()].flatMap(chartsIn)];
}

async function packed(files: Map<string, Buffer>): Promise<Buffer> {
  const writer = pack();
  for (const [name, bytes] of files) writer.entry({ name: `chart/${name}` }, bytes);
  writer.finalize();
  return gzipSync(await buffer(writer), { level: 1 });
}

/**
 * The opposite of `openChart`, with each file changed. What was packed is packed again, or the parent's .helmignore would
 * apply to it. `owner` leaves out a packed chart's version, so that it outlasts an upgrade.
 */
export async function closeChart(
  { files, subcharts }: ChartFiles,
  change: (name: string, bytes: Buffer, owner: string) => Buffer,
  owner = '',
): Promise<Map<string, Buffer>> {
  const all = new Map([...files].map(([name, bytes]) => [name, change(name, bytes, owner)]));
  for (const [name, subchart] of subcharts) {
    const inner = await closeChart(subchart, change, `${owner}${name.replace(/(-v?\d+\.\d+.*)?\.tgz$/, '')}/`);
    if (name.endsWith('.tgz')) all.set(`charts/${name}`, await packed(inner));
    else for (const [file, bytes] of inner) all.set(`charts/${name}/${file}`, bytes);
  }
  return all;
}
