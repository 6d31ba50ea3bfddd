// A source as Argo CD's repo server has it: normalized, and patched by the files in its folder.
import type * as z from 'zod/mini';
import { parseDocuments } from '../../../manifest/parse.js';
import { decodeText } from '../../../manifest/text.js';
import { entriesOf, isObject, type Json, type JsonObject } from '../../../model/json.js';
import { applyMergePatch } from '../../../model/paths.js';
import type { Resource } from '../../../model/resource.js';
import { joinInside, locate, readOne } from '../../../render/files.js';
import type { Tree } from '../../../sources/tree.js';
import { readFields } from '../../units/fields.js';
import type { Definition } from '../../units/types.js';
import { type Source, sourceSchema } from '../schema.js';

/** Whether a field has Go's zero value. What a list or a mapping holds does not matter. */
function isUnset(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length === 0 : !value;
}

/** Argo CD drops a `helm`, `kustomize` or `directory` that says nothing, so that it does not decide the type. */
function normalized({ helm, kustomize, directory, ...rest }: Source): Source {
  const { jsonnet = {}, ...walk } = directory ?? {};
  const says = (fields: object = {}): boolean => !Object.values(fields).every(isUnset);
  return {
    ...rest,
    ...(says(helm) && { helm }),
    ...(says(kustomize) && { kustomize }),
    ...((says(walk) || says(jsonnet)) && { directory }),
  };
}

/**
 * No API server sees these files. Go's JSON decoder reads them over the source: it takes a field's name in any case,
 * as in Image Updater's `forcestring`, and a null leaves the field as it was.
 */
function asGoReads(value: Json, schema: z.core.$ZodType): Json {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === 'optional') return asGoReads(value, def.innerType);
  if (def.type === 'array' && Array.isArray(value)) return value.map((item) => asGoReads(item, def.element));
  if (def.type !== 'object' || !isObject(value)) return value;
  const entries = entriesOf(value).flatMap(([key, member]) => {
    const [name, type] = Object.entries(def.shape).find(([name]) => name.toLowerCase() === key.toLowerCase()) ?? [key];
    return member === null ? [] : [[name, type ? asGoReads(member, type) : member]];
  });
  return Object.fromEntries(entries);
}

/** The source with the overrides that lie in its folder, and the files that hold them. */
export async function overridden(
  app: { name: string; definition: Definition },
  written: Source,
  tree: Tree,
  folder: string,
): Promise<[Source, Map<string, JsonObject>]> {
  let source = normalized(written);
  const files = new Map<string, JsonObject>();
  for (const name of ['.argocd-source.yaml', `.argocd-source-${app.name}.yaml`]) {
    const entry = (await locate(tree, joinInside(folder, name)))?.file;
    if (!entry) continue;
    const { path: file } = entry;
    const patch = (await parseDocuments(decodeText(await readOne(tree, entry), file), file)).documents[0]?.value;
    if (!isObject(patch)) continue;
    const resource = applyMergePatch(source as JsonObject, asGoReads(patch, sourceSchema) as JsonObject) as Resource;
    const inFile = { ...app.definition, resource, line: 1, written: { tree, file, kind: '', name: '', path: [] } };
    const { repoURL, path, chart, targetRevision } = source;
    source = { ...(await readFields(inFile, sourceSchema)), repoURL, path, chart, targetRevision };
    files.set(file, patch);
  }
  return [source, files];
}
