// One value in a file, however it is wrapped: in a document, in YAML that is itself a string, or in a JSON patch.
import {
  at,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
  parsePointer,
  stringAt,
  toPointer,
} from '../../model/json.js';
import { changedPaths, isUnder, withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import { parseFile, rewrite, type YamlFile } from '../yaml/rewrite.js';
import type { Draft } from './draft.js';

export interface Field {
  file: string;
  /** For messages: the keys that lead to it. */
  path: Path;
  /** Something outside the app reads the file too, such as a kustomization of a cluster that the config does not have. */
  sharedWith?: string;
  /** Undefined while it is not written. */
  value: Json | undefined;
  /** The draft with another value here, and all other lines as they were. Rejects with `not-editable`. */
  write(value: Json | undefined): Promise<Draft>;
}

export function formatPath(path: Path): string {
  return path.map((step, i) => (typeof step === 'number' ? `[${step}]` : `${i > 0 ? '.' : ''}${step}`)).join('');
}

export function describeField({ file, path }: Pick<Field, 'file' | 'path'>): string {
  return path.length > 0 ? `${formatPath(path)} in ${file}` : file;
}

/** A copy with one value set. Unlike `withValue` it takes any root, and makes a list for a numbered step. */
export function put(root: Json | undefined, path: Path, value: Json | undefined): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const holder = { root: root ?? (typeof step === 'number' ? [] : {}) };
  return withValue(holder, ['root', step], put(at(root, step), rest, value)).root;
}

/** `start` is what the outer field is taken to hold if it is not written. */
export function inside(outer: Field, path: Path, start?: Json): Field {
  return {
    ...outer,
    path: [...outer.path, ...path],
    value: at(outer.value, ...path),
    write: (value) => outer.write(put(outer.value ?? start, path, value)),
  };
}

function documentsOf(
  file: YamlFile,
  outer: Omit<Field, 'value' | 'write'>,
  save: (file: YamlFile) => Promise<Draft>,
): Field[] {
  const values = file.documents.length > 0 ? file.documents.map(({ value }) => value) : [undefined];
  return values.map((value, index) => ({
    ...outer,
    value,
    async write(wanted) {
      if (objectAt(value, 'sops'))
        throw new TrueupError('not-editable', `${file.path} is encrypted: edit it with sops`, file.path);
      return save(await rewrite(file, index, wanted ?? {}, { aliasesFollow: true }));
    },
  }));
}

/** The documents of a file. An empty file has one that is not written. */
export async function documentsIn(draft: Draft, path: string, sharedWith?: string): Promise<Field[]> {
  const file = await draft.read(path);
  return file ? documentsOf(file, { file: file.path, path: [], sharedWith }, async (edited) => draft.with(edited)) : [];
}

/** The documents of a string that holds YAML. */
export async function embedded(outer: Field): Promise<Field[]> {
  const text = outer.value ?? '';
  const file = typeof text === 'string' && (await parseFile(outer.file, Buffer.from(text)).catch(() => undefined));
  return file ? documentsOf(file, outer, (edited) => outer.write(edited.text)) : [];
}

/** A JSON patch, seen as the part of the object that it sets. A change goes into the operation that covers it, or a new one. */
export function asPartialObject(patch: Field): Field {
  const operations = listAt(patch.value);
  const setters = operations.flatMap((operation, index) =>
    ['add', 'replace'].includes(stringAt(operation, 'op') ?? '')
      ? [{ index, path: parsePointer(stringAt(operation, 'path') ?? ''), value: at(operation, 'value') }]
      : [],
  );
  const partial = setters.reduce<JsonObject>((object, { path, value }) => withValue(object, path, value), {});
  return {
    ...patch,
    value: partial,
    write: (wanted) =>
      patch.write(
        changedPaths(partial, wanted).reduce<Json | undefined>((result, path) => {
          const value = at(wanted, ...path);
          const setter = setters.findLast((each) => isUnder(path, each.path));
          if (setter) return put(result, [setter.index, 'value', ...path.slice(setter.path.length)], value);
          return [...listAt(result), { op: 'add', path: toPointer(path), value }];
        }, operations),
      ),
  };
}
