import { isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import type { KustomizeEdits, KustomizeImage } from '../../model/kustomize.js';
import { TrueupError } from '../../model/problem.js';
import { fold } from './references.js';

function mergedImage(old: JsonObject | undefined, { name, newName, newTag, digest }: KustomizeImage): JsonObject {
  return { ...old, name, ...(newName && { newName }), ...((newTag || digest) && { newTag, digest }) };
}

function replacedImage(old: JsonObject | undefined, image: KustomizeImage): JsonObject {
  return Object.fromEntries(Object.entries(image).map(([key, value]) => [key, value === '*' ? old?.[key] : value]));
}

function setByName<T extends { name: string }>(
  list: Json[],
  changes: T[],
  merge: (old: JsonObject | undefined, change: T) => JsonObject,
): Json[] {
  const result = [...list];
  for (const change of changes) {
    const index = result.findIndex((entry) => stringAt(entry, 'name') === change.name);
    result[index < 0 ? result.length : index] = merge(objectAt(result, index), change);
  }
  return result;
}

function refuseOverwriting(file: JsonObject, edits: KustomizeEdits): void {
  const keysIn = (holder: JsonObject, field: string): string[] => {
    const value = holder[field];
    if (Array.isArray(value)) return value.flatMap((entry) => Object.keys(objectAt(entry, 'pairs') ?? {}));
    return isObject(value) ? Object.keys(value) : [];
  };
  for (const field of edits.protects ?? []) {
    const taken = keysIn(edits, field).find((key) => keysIn(file, field).includes(key));
    if (taken)
      throw new TrueupError('bad-kustomization', `the kustomization's ${field} already has the key "${taken}"`);
  }
}

/** The kustomization with the edits made in it. A wrapping overlay would differ: prefixes would stack, for one. */
export function edited(written: JsonObject, edits: KustomizeEdits): JsonObject {
  // Kustomize reads keys in any case, so `Patches` must not stay beside `patches`.
  const spelling = (key: string): string => Object.keys(edits).find((ours) => fold(ours) === fold(key)) ?? key;
  const file: JsonObject = Object.fromEntries(Object.entries(written).map(([key, value]) => [spelling(key), value]));
  refuseOverwriting(file, edits);
  for (const key of ['namespace', 'namePrefix', 'nameSuffix', 'buildMetadata'] as const)
    if (edits[key]?.length) file[key] = edits[key];
  for (const key of ['patches', 'components', 'labels'] as const)
    if (edits[key]?.length) file[key] = [...listAt(file, key), ...edits[key]];
  for (const key of ['commonLabels', 'commonAnnotations'] as const)
    if (edits[key]) file[key] = { ...objectAt(file, key), ...edits[key] };
  if (edits.images?.length)
    file.images = setByName(listAt(file, 'images'), edits.images, edits.replacesImages ? replacedImage : mergedImage);
  if (edits.replicas?.length) file.replicas = setByName(listAt(file, 'replicas'), edits.replicas, (_, entry) => entry);
  return file;
}
