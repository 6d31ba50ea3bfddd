import { KUBECTL, type YamlDialect } from '../../../manifest/dialect.js';
import { budgetOfSharedFile, checkSize } from '../../../manifest/limits.js';
import { parseDocuments } from '../../../manifest/parse.js';
import { PYYAML } from '../../../manifest/pyyaml.js';
import { decodeText } from '../../../manifest/text.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { TrueupError } from '../../../model/problem.js';
import type { Tree } from '../../../sources/tree.js';
import { Fault } from './fault.js';
import type { Folder } from './links.js';

/** A file under `data/`. Without a document, nothing is known of it, not even its type. */
export type DataFile = { path: string; text: string } & (
  | { schema: string; raw: JsonObject; fault?: undefined }
  | { fault: Fault }
);

/** qontract-reconcile's bundler picks its parser by the file's name. */
export function dialectOf(path: string): YamlDialect {
  return /\.json$/i.test(path) ? { ...PYYAML, jsonNumber: KUBECTL.jsonNumber } : PYYAML;
}

async function documentOf(path: string, text: string): Promise<{ schema: string; raw: JsonObject }> {
  const { documents, warnings } = await parseDocuments(text, path, budgetOfSharedFile(text), dialectOf(path));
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

function unreadable(path: string, text: string, error: TrueupError): DataFile {
  const line = Number(/:(\d+)$/.exec(error.source ?? '')?.[1] ?? 1);
  return { path, text, fault: new Fault(error.code, error.message, { file: path, path: [], line }) };
}

async function readFile(path: string, bytes: Buffer): Promise<DataFile> {
  let text = '';
  try {
    checkSize(bytes.length, path);
    text = decodeText(bytes, path);
    return { path, text, ...(await documentOf(path, text)) };
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    return unreadable(path, text, error);
  }
}

/** Each file once, under its real path, however many symlinks lead to it. */
export async function readDataFiles(tree: Tree, { files, broken }: Folder): Promise<DataFile[]> {
  const named = [...files].filter(([path]) => /\.(ya?ml|json)$/i.test(path));
  const wanted = [...new Map(named.map(([, entry]) => [entry.path, entry])).values()];
  const contents = await tree.read(wanted);
  const read = await Promise.all(wanted.map(({ path }, i) => readFile(path, contents[i] as Buffer)));
  return [...read, ...[...broken].map(([path, error]) => unreadable(path, '', error))];
}
