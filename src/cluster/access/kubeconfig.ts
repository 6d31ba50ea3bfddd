import { readFile, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { at, isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import { TrueupError, UsageError } from '../../model/problem.js';

/** A cluster, user or context, with the file that its relative paths start from. */
export interface Entry {
  name: string;
  file: string;
  fields: JsonObject;
}

export interface Kubeconfig {
  files: string[];
  /** Each file's bytes, to tell later whether it has changed. */
  contents: Buffer[];
  currentContext?: string;
  clusters: Map<string, Entry>;
  users: Map<string, Entry>;
  contexts: Map<string, Entry>;
}

/** The latest reading of each list of files. One file may name every cluster of a fleet, and is then parsed once. */
export type ParsedKubeconfigs = Map<string, Promise<Kubeconfig>>;

export function badKubeconfig(message: string, source?: string): UsageError {
  return new UsageError('kubeconfig', message, source);
}

export function unreadable(what: string, file: string, { code }: NodeJS.ErrnoException): UsageError {
  return badKubeconfig(`cannot read the ${what} ${file}: ${code === 'ENOENT' ? 'no such file' : code}`);
}

function readBytes(file: string, what: string): Promise<Buffer> {
  return readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw unreadable(what, file, error);
  });
}

export async function readNamed(file: string, what: string): Promise<string> {
  return (await readBytes(file, what)).toString();
}

/** A scalar as text, since YAML may have read a name as a number or a boolean. Empty counts as absent. */
export function textAt(root: Json | undefined, key: string): string | undefined {
  const value = at(root, key);
  return typeof value === 'object' || value === undefined ? undefined : String(value) || undefined;
}

export function pathIn({ file }: Entry, path: string): string {
  return resolve(dirname(file), path);
}

/** Reads what an entry holds as base64 in `KEY-data`, or in the file that `KEY` names. */
export async function inlineOrFile(entry: Entry, key: string): Promise<string | undefined> {
  const [data, path] = [stringAt(entry.fields, `${key}-data`), stringAt(entry.fields, key)];
  if (data) return Buffer.from(data, 'base64').toString();
  return path ? readNamed(pathIn(entry, path), key) : undefined;
}

async function parseKubeconfig(bytes: Buffer, file: string): Promise<Json> {
  const text = decodeText(bytes, file);
  const { documents } = await parseDocuments(text, file).catch((error: unknown) => {
    // The parser's own message could quote a token.
    throw badKubeconfig('the kubeconfig is not valid YAML', error instanceof TrueupError ? error.source : file);
  });
  const value = documents[0]?.value ?? {};
  if (!isObject(value) || (value.kind ?? 'Config') !== 'Config') throw badKubeconfig('this is no kubeconfig', file);
  return value;
}

/** As in kubectl, the first file to set the current context, or an entry of some name, wins. */
export async function mergeKubeconfigs(files: string[]): Promise<Kubeconfig> {
  const merged: Kubeconfig = { files, contents: [], clusters: new Map(), users: new Map(), contexts: new Map() };
  for (const file of files) {
    const bytes = await readBytes(file, 'kubeconfig');
    merged.contents.push(bytes);
    const config = await parseKubeconfig(bytes, file);
    merged.currentContext ??= textAt(config, 'current-context');
    for (const section of ['cluster', 'user', 'context'] as const) {
      const entries = merged[`${section}s`];
      for (const item of listAt(config, `${section}s`)) {
        const name = textAt(item, 'name') ?? '';
        if (!entries.has(name)) entries.set(name, { name, file, fields: objectAt(item, section) ?? {} });
      }
    }
  }
  return merged;
}

/** `mergeKubeconfigs`, unless the files are as they were. Calls that come together share one reading. */
export async function loadKubeconfigs(files: string[], parsed: ParsedKubeconfigs): Promise<Kubeconfig> {
  const key = files.join('\n');
  const reading = parsed.get(key);
  const known = await reading?.catch(() => undefined);
  if (known && !(await hasChanged(known).catch(() => true))) return known;
  const latest = parsed.get(key);
  if (latest && latest !== reading) return latest;
  const next = mergeKubeconfigs(files);
  parsed.set(key, next);
  return next;
}

export async function hasChanged({ files, contents }: Kubeconfig): Promise<boolean> {
  // A pipe can be read only once, and a named one would block.
  if (!(await Promise.all(files.map((file) => stat(file)))).every((found) => found.isFile())) return false;
  const now = await Promise.all(files.map((file) => readBytes(file, 'kubeconfig')));
  return now.some((bytes, index) => !contents[index]?.equals(bytes));
}
