import type { Tree, TreeEntry } from '../../../git/types.js';
import { checkSize } from '../../../manifest/limits.js';
import { parseDocuments } from '../../../manifest/parse.js';
import { decodeText } from '../../../manifest/text.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { TrueupError } from '../../../model/problem.js';
import { Fault } from './fault.js';

/** A file under `data/`. Without a document, nothing is known of it, not even its type. */
export type DataFile = { path: string; text: string } & (
  | { schema: string; raw: JsonObject; fault?: undefined }
  | { fault: Fault }
);

async function documentOf(path: string, text: string): Promise<{ schema: string; raw: JsonObject }> {
  const { documents, warnings } = await parseDocuments(text, path);
  const [first, second] = documents;
  const refuse = (message: string, line = 1): TrueupError => new TrueupError('bad-data', message, `${path}:${line}`);
  // The first of two `roles:` would vanish, and that would read as a removal.
  const repeated = warnings.find(({ code }) => code === 'duplicate-key');
  if (repeated) throw new TrueupError(repeated.code, repeated.message.replace(/;.*$/, ''), repeated.source);
  if (!first) throw refuse('the file is empty');
  if (second) throw refuse('a data file holds one document', second.line);
  if (!isObject(first.value) || typeof first.value.$schema !== 'string') throw refuse('$schema is missing', first.line);
  return { schema: first.value.$schema, raw: first.value };
}

async function readFile({ path, type }: TreeEntry, bytes: Buffer): Promise<DataFile> {
  let text = '';
  try {
    if (type === 'symlink') throw new TrueupError('bad-data', 'a data file cannot be a symbolic link');
    checkSize(bytes.length, path);
    text = decodeText(bytes, path);
    return { path, text, ...(await documentOf(path, text)) };
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const line = Number(/:(\d+)$/.exec(error.source ?? '')?.[1] ?? 1);
    return { path, text, fault: new Fault(error.code, error.message, { file: path, path: [], line }) };
  }
}

export async function readDataFiles(tree: Tree, entries: TreeEntry[]): Promise<DataFile[]> {
  const wanted = entries.filter(({ path, type }) => type === 'symlink' || /\.(ya?ml|json)$/i.test(path));
  const contents = await tree.read(wanted);
  return Promise.all(wanted.map((entry, i) => readFile(entry, contents[i] as Buffer)));
}
