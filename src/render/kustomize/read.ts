import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { isObject, type Json, type JsonObject, listAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { joinInside, locate, readOne, type TreeNode } from '../files.js';
import { KUSTOMIZATIONS, namesIn } from '../markers.js';
import { fold, KUSTOMIZATION, PATHLESS } from './references.js';
import type { Located, References } from './remote.js';

export interface Kustomization {
  /** Its name in its folder. */
  name: string;
  /** Absent for one that no file holds. */
  entry?: TreeEntry;
  /** The file to blame. */
  source: string;
  text: string;
  value: JsonObject;
}

function refusal(message: string, source?: string): TrueupError {
  return new TrueupError('bad-kustomization', message, source);
}

/** A patch or a plugin's settings written in place of a path. */
export function isInline(reference: string): boolean {
  return /\n|^\{/.test(reference);
}

function checkKeys(value: JsonObject, file: string): void {
  const known = [...Object.keys(KUSTOMIZATION), ...PATHLESS];
  for (const key of Object.keys(value)) {
    if (key === 'helmCharts' || key === 'helmGlobals') continue;
    if (fold(key).startsWith('helm')) throw refusal(`${key} is not supported: write helmCharts and helmGlobals`, file);
    if (key === 'sops') throw refusal('a kustomization cannot itself be encrypted: move its secrets to files', file);
    if (!known.map(fold).includes(fold(key))) throw refusal(`unknown key "${key}"${didYouMean(key, known)}`, file);
  }
}

/** `blank` stands for a file that is empty, or all comments. Without it, that is an error. */
export async function readKustomization(
  tree: Tree,
  folder: TreeNode,
  blank?: JsonObject,
): Promise<Kustomization & { entry: TreeEntry }> {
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
  const value = documents[0]?.value ?? blank;
  if (!isObject(value) || documents.length > 1) throw refusal('it must be one document of keys and values', entry.path);
  checkKeys(value, entry.path);
  return { name, entry, source: entry.path, text, value };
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
  references: References,
  folder: Located,
  reference: string,
  onRead: (entry: TreeEntry) => void,
  above: string[] = [],
): Promise<JsonObject[]> {
  const parse = async (text: string, file: string): Promise<JsonObject[]> =>
    (await parseDocuments(text, file)).documents.map(({ value }) => builtin(value));
  if (isInline(reference)) return parse(reference, '');
  const node = await references.follow(folder, reference, true);
  const { tree } = node;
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
  const found = members.map((member) => readPlugins(references, node, String(member), onRead, [...above, node.real]));
  return (await Promise.all(found)).flat();
}
