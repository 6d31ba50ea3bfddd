import { at, type Json, type JsonObject, listAt, objectAt, type Path, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import type { Declaration } from '../../model/places.js';
import { TrueupError } from '../../model/problem.js';
import { locate, readOne } from '../../render/files.js';
import type { FileChange } from '../../sources/git/types.js';
import { noLargerThan, type Tree } from '../../sources/tree.js';
import { parseFile, rewrite, type YamlFile } from '../yaml/rewrite.js';
import type { AppObject } from './objects.js';

/** Where an object is written out in git. */
export interface ObjectInFile {
  file: YamlFile;
  /** Which document. */
  index: number;
  /** Within the document: empty but for an item of a List. */
  path: Path;
  value: JsonObject;
}

type Named = Pick<Declaration, 'kind' | 'name' | 'namespace'>;

export interface SourceEdit {
  object: AppObject;
  change(written: JsonObject): JsonObject;
}

const LARGEST_SEARCHED = 1 << 20;

/** Whether a file's name suggests that a renderer reads it. Hidden files and folders, such as CI's, never count. */
export function isConfiguration(path: string): boolean {
  return /(\.(ya?ml|json|env|tpl)|Kustomization)$/i.test(path) && !/(^|\/)\./.test(path);
}

async function isChartTemplate(tree: Tree, path: string): Promise<boolean> {
  const chart = /^(.*?)(^|\/)templates\//.exec(path)?.[1];
  return chart !== undefined && (await tree.idOf(`${chart}/Chart.yaml`)) !== undefined;
}

/** Undefined for what is not plain YAML or JSON in the tree. */
export async function readSource(tree: Tree, path: string): Promise<YamlFile | undefined> {
  const entry = (await locate(tree, path))?.file;
  if (!entry || (await isChartTemplate(tree, path))) return undefined;
  return parseFile(entry.path, await readOne(tree, entry)).catch(() => undefined);
}

/** Every file at or under the paths, but for any too large to be configuration. */
export async function readAll(tree: Tree, paths: string[]): Promise<{ path: string; bytes: Buffer }[]> {
  const listed = (await Promise.all(paths.map((path) => tree.list(path)))).flat();
  const entries = await noLargerThan(LARGEST_SEARCHED, [
    ...new Map(listed.map((entry) => [entry.path, entry])).values(),
  ]);
  return (await tree.read(entries)).map((bytes, i) => ({ path: entries[i]?.path ?? '', bytes }));
}

function itemsOf(value: Json, path: Path = []): { path: Path; value: Json }[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => itemsOf(item, [...path, i]));
  if (!stringAt(value, 'kind')?.endsWith('List') || !Array.isArray(at(value, 'items'))) return [{ path, value }];
  return itemsOf(listAt(value, 'items'), [...path, 'items']);
}

/** How well an object in a file matches a rendered one, whose name kustomize or a variable may have changed. */
function matchScore(written: JsonObject, object: Named): number {
  const name = stringAt(written, 'metadata', 'name') ?? '';
  const namespace = stringAt(written, 'metadata', 'namespace');
  const nameScore = name === object.name ? 1000 : object.name.includes(name) ? name.length : 0;
  return 4 * nameScore + (namespace === object.namespace ? 2 : namespace === undefined ? 1 : 0);
}

export function findInFile(file: YamlFile | undefined, object: Named): ObjectInFile | undefined {
  const candidates = (file?.documents ?? []).flatMap((document, index) =>
    itemsOf(document.value).flatMap(({ path, value }) => {
      const item = stringAt(value, 'kind') === object.kind ? objectAt(value) : undefined;
      return file && item ? [{ file, index, path, value: item }] : [];
    }),
  );
  return candidates.sort((a, b) => matchScore(b.value, object) - matchScore(a.value, object))[0];
}

/** Edits each object where it is written; objects may share files. Undefined when one is not written out anywhere. */
export async function editSources(tree: Tree, edits: SourceEdit[]): Promise<FileChange[] | undefined> {
  const edited = new Map<string, YamlFile>();
  for (const { object, change } of edits) {
    const original = await readSource(tree, object.source);
    const written = findInFile(original && (edited.get(original.path) ?? original), object);
    if (!written) return undefined;
    const { file, index, path } = written;
    const document = file.documents[index]?.value as JsonObject;
    if (objectAt(document, 'sops')) {
      throw new TrueupError('not-editable', `${file.path} is encrypted: edit it with sops`, file.path);
    }
    edited.set(file.path, await rewrite(file, index, withValue(document, path, change(written.value))));
  }
  return [...edited.values()].map(({ path, bytes }) => ({ path, bytes }));
}
