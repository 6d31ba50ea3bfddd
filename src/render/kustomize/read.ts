import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { isObject, type Json, type JsonObject, listAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { joinInside, locate, readOne, type TreeNode } from '../files.js';
import { KUSTOMIZATIONS, namesIn } from '../markers.js';
import { fold, KUSTOMIZATION, PATHLESS } from './references.js';

export interface Kustomization {
  /** Its name in its folder. */
  name: string;
  entry: TreeEntry;
  text: string;
  value: JsonObject;
}

const REMOTE = /^\s*([a-z][\w+.-]*:\/\/|git::|[\w.-]+@[\w.-]+:|github\.com[/:])|\.git\/\/|\?(ref|version)=/i;

const INSTEAD_OF_HELM =
  'make the chart an app of its own (a Chart.yaml that lists it under dependencies, with its address in helm.repositories), or commit what helm template prints and list that under resources';

function refusal(message: string, source?: string): TrueupError {
  return new TrueupError('bad-kustomization', message, source);
}

export function refuseRemote(reference: string): void {
  if (!REMOTE.test(reference)) return;
  const message = `"${reference.trim()}" is remote, and a commit must hold all that it renders: copy it into the repository (kustomize localize does that), or add it as a submodule`;
  throw new TrueupError('remote-reference', message);
}

/** What a path in a kustomization leads to. */
export async function follow(tree: Tree, folder: string, reference: string): Promise<TreeNode & { path: string }> {
  refuseRemote(reference);
  const path = joinInside(folder, reference);
  const node = await locate(tree, path);
  if (!node) throw new TrueupError('missing-path', `it names "${reference}", and there is no ${path} in this commit`);
  return { ...node, path };
}

function checkKeys(value: JsonObject, file: string): void {
  const known = [...Object.keys(KUSTOMIZATION), ...PATHLESS];
  for (const key of Object.keys(value)) {
    if (fold(key).startsWith('helm')) throw refusal(`${key} is not supported: ${INSTEAD_OF_HELM}`, file);
    if (key === 'sops') throw refusal('a kustomization cannot itself be encrypted: move its secrets to files', file);
    if (!known.map(fold).includes(fold(key))) throw refusal(`unknown key "${key}"${didYouMean(key, known)}`, file);
  }
}

export async function readKustomization(tree: Tree, folder: TreeNode): Promise<Kustomization> {
  const [name, second] = namesIn(folder, KUSTOMIZATIONS);
  if (!name) throw refusal(`the folder ${folder.real || '.'} has no kustomization.yaml`);
  const path = joinInside(folder.real, name);
  if (second) throw refusal(`there is a ${second} beside it; keep one`, path);
  const entry = (await locate(tree, path))?.file;
  if (!entry) throw refusal('this symlink leads to no file', path);
  const text = decodeText(await readOne(tree, entry), entry.path);
  const { documents, warnings } = await parseDocuments(text, entry.path);
  // With a key written twice, as after a bad merge, one list of resources would be dropped and pruned.
  if (warnings[0]) throw refusal(warnings[0].message.replace(/;[^;]*$/, ''), warnings[0].source);
  const value = documents[0]?.value;
  if (!isObject(value) || documents.length > 1) throw refusal('it must be one document of keys and values', entry.path);
  checkKeys(value, entry.path);
  return { name, entry, text, value };
}

function builtin(value: Json): JsonObject {
  const kind = stringAt(value, 'kind') ?? '';
  if (isObject(value) && value.sops) throw refusal(`the ${kind} is encrypted: move its secrets to files of their own`);
  if (isObject(value) && value.apiVersion === 'builtin' && !/^Helm|List$/.test(kind)) return value;
  const remedy = kind === 'ksops' ? '. List the encrypted files under resources: trueup decrypts them itself' : '';
  throw new TrueupError('plugin-refused', `${kind || 'it'} is a plugin, and no program is run for a commit${remedy}`);
}

/** The generators or transformers that an entry stands for: written in place, in a file, or gathered by a folder. */
export async function readPlugins(
  tree: Tree,
  folder: string,
  reference: string,
  onRead: (entry: TreeEntry) => void,
  above: string[] = [],
): Promise<JsonObject[]> {
  const parse = async (text: string, file: string): Promise<JsonObject[]> =>
    (await parseDocuments(text, file)).documents.map(({ value }) => builtin(value));
  if (/\n|^\{/.test(reference)) return parse(reference, '');
  const node = await follow(tree, folder, reference);
  if (node.file) {
    onRead(node.file);
    return parse(decodeText(await readOne(tree, node.file), node.real), node.real);
  }
  if (above.includes(node.real)) throw refusal(`${node.real} includes itself`);
  const { entry, value } = await readKustomization(tree, node);
  onRead(entry);
  // A patch could put any path or address into the settings after they were checked.
  const other = Object.keys(value).find(
    (key) => !['apiVersion', 'kind', 'metadata', 'resources', 'bases'].includes(key),
  );
  if (other)
    throw refusal(`a folder of generators or transformers may only list resources, and this has ${other}`, entry.path);
  const members = [...listAt(value, 'resources'), ...listAt(value, 'bases')];
  const found = members.map((member) => readPlugins(tree, node.real, String(member), onRead, [...above, node.real]));
  return (await Promise.all(found)).flat();
}
