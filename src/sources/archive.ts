// A tar.gz is unpacked in memory, so nothing in it can name a place on disk.
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { messageOf } from '../model/problem.js';
import { FetchError } from './fetcher.js';
import type { Files } from './mount.js';
import { cleanPath, isUnsafePath } from './paths.js';
import type { TreeEntry } from './tree.js';

export const MAX_ARCHIVE_BYTES = 64 * 2 ** 20;
const MAX_UNPACKED_BYTES = 128 * 2 ** 20;
const MAX_ENTRIES = 20_000;

async function entriesOf(tar: Buffer, what: string): Promise<Files> {
  const reader = (await import('tar-stream')).extract();
  const files = new Map<string, { type: TreeEntry['type']; bytes: Buffer }>();
  let count = 0;
  reader.end(tar);
  for await (const entry of reader) {
    const { name, type, linkname } = entry.header;
    if (++count > MAX_ENTRIES) throw new FetchError('limit-exceeded', `${what} holds over ${MAX_ENTRIES} files`);
    const chunks: Buffer[] = [];
    for await (const chunk of entry) chunks.push(chunk as Buffer);
    const path = cleanPath(name);
    if (/^\/|(^|[/\\])\.\.([/\\]|$)/.test(name)) throw new Error(`${JSON.stringify(name)} leads outside it`);
    // What is left to be unsafe is a .git folder, which `flux push artifact` leaves out too.
    if (type === 'directory' || isUnsafePath(path)) continue;
    if (type === 'symlink') files.set(path, { type, bytes: Buffer.from(linkname ?? '') });
    else if (type === 'file') files.set(path, { type, bytes: Buffer.concat(chunks) });
    else throw new Error(`${JSON.stringify(name)} is not a file, a folder or a symlink`);
  }
  return files;
}

/** `what` names the archive for errors. */
export async function unpack(archive: Buffer, what: string): Promise<Files> {
  try {
    return await entriesOf(await promisify(gunzip)(archive, { maxOutputLength: MAX_UNPACKED_BYTES }), what);
  } catch (error) {
    if (error instanceof FetchError) throw error;
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE')
      throw new FetchError('limit-exceeded', `${what} unpacks to over ${MAX_UNPACKED_BYTES / 2 ** 20} MiB`);
    throw new FetchError('bad-archive', `${what} is not a sound tar.gz archive: ${messageOf(error)}`);
  }
}

/** A packed chart has one top folder, of any name. Its .helmignore did its work when it was packed. */
export async function unpackChart(archive: Buffer, what: string): Promise<Files> {
  const inside = [...(await unpack(archive, what))].map(
    ([path, file]) => [path.replace(/^[^/]*\/?/, ''), file] as const,
  );
  const files = new Map(inside.filter(([path, { type }]) => type === 'file' && path !== '' && path !== '.helmignore'));
  if (!files.has('Chart.yaml')) throw new FetchError('bad-archive', `${what} is not a chart: it has no Chart.yaml`);
  return files;
}
