// The patches and `images` of a kustomization and of all that it includes.
import { posix } from 'node:path';
import { at, type Json, type JsonObject, listAt, objectAt, stringAt } from '../../model/json.js';
import { locate, parentOf, readOne, type TreeNode } from '../../render/files.js';
import { generatedKustomization } from '../../render/kustomize/generate.js';
import { KUSTOMIZATIONS, namesIn } from '../../render/markers.js';
import type { Tree } from '../../sources/tree.js';
import { covers } from '../repository/commits.js';
import { readSource } from '../repository/files.js';
import type { Draft } from './draft.js';
import { documentsIn, embedded, type Field, inside } from './field.js';

export interface Patch {
  /** A strategic merge patch, or a list of JSON patch operations. */
  body: Field;
  target?: JsonObject;
}

/** Each list has the weakest first. */
export interface Kustomized {
  patches: Patch[];
  images: Field[];
  /** The lists to which an override may be added: those of the outermost kustomization. */
  own: { patches: Field[]; images: Field[] };
  /** What else in the repository includes a file. */
  sharedWith(file: string): string | undefined;
}

const INCLUDES = ['resources', 'bases', 'components'];

function resolve(folder: string, reference: Json | undefined): string {
  return posix.resolve('/', folder, String(reference)).slice(1);
}

function included(folder: string, kustomization: Json | undefined): string[] {
  return INCLUDES.flatMap((key) => listAt(kustomization, key)).map((reference) => resolve(folder, reference));
}

/** Every file and folder that a kustomization names. */
function referencesOf(folder: string, kustomization: Json | undefined): string[] {
  const patches = ['patches', 'patchesJson6902', 'patchesStrategicMerge'].flatMap((key) => listAt(kustomization, key));
  return [...included(folder, kustomization), ...patches.map((patch) => resolve(folder, at(patch, 'path') ?? patch))];
}

/** What each kustomization of a commit names, by its file. A submodule is listed under `.gitmodules`. */
export type References = Map<string, string[]>;

export async function referencesIn(tree: Tree): Promise<References> {
  const entries = await tree.list('');
  const files = entries.filter(({ path }) => KUSTOMIZATIONS.includes(posix.basename(path)));
  const read = async ({ path }: { path: string }): Promise<[string, string[]]> => {
    const value = (await readSource(tree, path))?.documents[0]?.value;
    return [path, referencesOf(parentOf(path), value)];
  };
  const modules = entries.find(({ path }) => path === '.gitmodules');
  const listed = modules ? (await readOne(tree, modules)).toString().matchAll(/^\s*path\s*=\s*(.*\S)/gm) : [];
  return new Map([...(await Promise.all(files.map(read))), ['.gitmodules', [...listed].map(([, path = '']) => path)]]);
}

/** The patches of a list of `{patch, path, target}`, or of bare paths and texts. */
export async function patchesIn(
  draft: Draft,
  list: Field,
  sharedWith: Kustomized['sharedWith'] = () => undefined,
): Promise<Patch[]> {
  const patches: Patch[] = [];
  for (const [i, entry] of listAt(list.value).entries()) {
    const isText = typeof entry === 'string' && /\n|^\{/.test(entry);
    const name = typeof entry === 'string' && !isText ? entry : stringAt(entry, 'path');
    const file = name && resolve(parentOf(list.file), name);
    const bodies = file
      ? await documentsIn(draft, file, list.sharedWith ?? sharedWith(file))
      : await embedded(inside(list, isText ? [i] : [i, 'patch']));
    patches.push(...bodies.map((body) => ({ body, target: objectAt(entry, 'target') })));
  }
  return patches;
}

/** The kustomization files that a build reads, each after those that it includes. */
async function filesOfBuild(
  draft: Draft,
  node: TreeNode | undefined,
  found: Set<string>,
  seen: Set<string>,
): Promise<void> {
  if (!node || node.file || seen.has(node.real)) return;
  seen.add(node.real);
  const [name] = namesIn(node, KUSTOMIZATIONS);
  const file = name && posix.join(node.real, name);
  const value = file ? (await draft.read(file))?.documents[0]?.value : generatedKustomization(node);
  for (const path of included(node.real, value)) await filesOfBuild(draft, await locate(draft.tree, path), found, seen);
  if (file) found.add(file);
}

/** An app on a cluster that the config does not have cannot be rendered, so its kustomization alone shows that it shares a base. */
function sharing(references: References, root: string, own: Set<string>): Kustomized['sharedWith'] {
  const ownIn = new Map([...own].map((file) => [parentOf(file), file]));
  const users = new Map<string, string>();
  const mark = (path: string, user: string): void => {
    // Whatever includes the app as a whole is meant to follow it.
    if (path === root || users.has(path)) return;
    users.set(path, user);
    const file = ownIn.get(path);
    if (file) for (const inner of [file, ...(references.get(file) ?? [])]) mark(inner, user);
  };
  for (const [file, paths] of references) if (!own.has(file)) for (const path of paths) mark(path, file);
  return (file) => (covers(references.get('.gitmodules') ?? [], file) ? '.gitmodules' : users.get(file));
}

export async function readKustomized(draft: Draft, folder: string, references: References): Promise<Kustomized> {
  const files = new Set<string>();
  await filesOfBuild(draft, await locate(draft.tree, folder), files, new Set());
  const sharedWith = sharing(references, folder, files);
  const found: Kustomized = { patches: [], images: [], own: { patches: [], images: [] }, sharedWith };
  for (const file of files) {
    const [document] = await documentsIn(draft, file, sharedWith(file));
    if (!document) continue;
    for (const key of ['patchesStrategicMerge', 'patches', 'patchesJson6902'])
      found.patches.push(...(await patchesIn(draft, inside(document, [key]), sharedWith)));
    found.images.push(inside(document, ['images']));
    if (parentOf(file) === folder)
      found.own = { patches: [inside(document, ['patches'])], images: [inside(document, ['images'])] };
  }
  return found;
}
