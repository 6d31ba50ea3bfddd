// Which files under the tree's `path` are the root's own. A repository often keeps its Applications' folders there too.
import { posix } from 'node:path';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { isObject, type Json, listAt, stringAt } from '../../model/json.js';
import { locate, nameWithin, parentOf, readOne, type TreeNode } from '../../render/files.js';
import { CHART, isManifestName, KUSTOMIZATIONS, namesIn } from '../../render/markers.js';
import { unlessUnavailable } from '../../sources/fetcher.js';
import { borrowedFrom, treeOfBorrowed } from '../../sources/mount.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { mayDefine, pathsOf, sourcesIn, sourcesOfApplication } from './written.js';

export interface RootFiles {
  tree: Tree;
  format: 'chart' | 'folder' | 'other';
  /** For a folder. */
  exclude: string[];
}

/** Whether an address is that of the tree's own source. */
type IsOwnUrl = (url: string) => boolean;

/** These change no object that a kustomization lists. */
const INERT_KEYS = ['apiVersion', 'kind', 'metadata', 'resources', 'generatorOptions'];

const isIn = (folder: string, path: string): boolean => folder === '' || `${path}/`.startsWith(`${folder}/`);
const isNamed = ({ path }: TreeEntry, names: string[]): boolean => names.includes(posix.basename(path));

/** A file that cannot be read is left for the rendering to report. */
async function documentsIn(tree: Tree, entry: TreeEntry): Promise<Json[]> {
  const read = async (): Promise<Json[]> => {
    const { documents } = await parseDocuments(decodeText(await readOne(tree, entry), entry.path), entry.path);
    return documents.map(({ value }) => value);
  };
  return (await read().catch(unlessUnavailable)) ?? [];
}

/**
 * A kustomization may only list definitions, beside the very folders that those render. To build it would render
 * every Application twice. Gives what else it lists, or undefined for any other kustomization.
 */
async function restOfList(tree: Tree, entries: TreeEntry[], list: TreeEntry): Promise<string[] | undefined> {
  const [value] = await documentsIn(tree, list);
  if (!isObject(value) || Object.keys(value).some((key) => !INERT_KEYS.includes(key))) return undefined;
  const folder = parentOf(list.path);
  const listed = listAt(value, 'resources').map((name) => posix.join(folder, String(name)).replace(/\/$/, ''));
  const isHere = (name: string): boolean => isIn(folder, name) && entries.some(({ path }) => isIn(name, path));
  const files = entries.filter(({ path }) => listed.includes(path));
  if (files.length === listed.length || !listed.every(isHere)) return undefined;
  const documents = await Promise.all(files.map((entry) => documentsIn(tree, entry)));
  const rendered = documents.flat().flatMap(sourcesIn).flatMap(pathsOf);
  const rest = listed.filter((name) => !rendered.includes(name));
  return rest.length < listed.length ? rest : undefined;
}

/**
 * The folders that the Applications in these files render from outside. What counts in one is for that Application
 * to say, by its revision, its `exclude` or its patches. Of Applications that only render each other, none goes first.
 */
async function renderedFolders(tree: Tree, files: TreeEntry[], isOwnUrl: IsOwnUrl): Promise<string[]> {
  const linksIn = async (entry: TreeEntry): Promise<{ file: string; folder: string }[]> =>
    (await documentsIn(tree, entry))
      .flatMap(sourcesOfApplication)
      .filter((source) => isOwnUrl(stringAt(source, 'repoURL') ?? ''))
      .flatMap((source) => stringAt(source, 'path') || [])
      .map((path) => ({ file: entry.path, folder: posix.join('.', path, '/').slice(0, -1) }))
      .filter(({ file, folder }) => folder !== '.' && !isIn(folder, file));
  const links = (await Promise.all(files.map(linksIn))).flat();
  const tops = links.filter(({ file }) => !links.some(({ folder }) => isIn(folder, file)));
  const folders = new Set(tops.map(({ folder }) => folder));
  for (const reached of folders) for (const { file, folder } of links) if (isIn(reached, file)) folders.add(folder);
  return [...folders];
}

/** A chart further down is some Application's, and so is a kustomization with no definition in its folder. */
async function foldersOfOthers(tree: Tree, { entries }: TreeNode, isOwnUrl: IsOwnUrl): Promise<string[]> {
  const foldersWith = (names: string[]): string[] =>
    entries.flatMap((entry) => (isNamed(entry, names) ? parentOf(entry.path) : []));
  const [charts, kustomizations] = [foldersWith([CHART]), foldersWith(KUSTOMIZATIONS)];
  const isUnder = (folders: string[], path: string): boolean => folders.some((folder) => path.startsWith(`${folder}/`));
  const files = entries.filter(({ path }) => isManifestName(path) && !isUnder(charts, path));
  const texts = await tree.read(files);
  const defining = files.filter((_, i) => mayDefine(String(texts[i])));
  const plain = kustomizations.filter((folder) => !defining.some(({ path }) => isUnder([folder], path)));
  const unbuilt = defining.filter(({ path }) => !isUnder(kustomizations, path));
  const rendered = (await renderedFolders(tree, unbuilt, isOwnUrl)).filter((folder) =>
    entries.some(({ path }) => isUnder([folder], path)),
  );
  return [...charts, ...[...plain, ...rendered].filter((folder) => !isUnder(kustomizations, folder))];
}

/** The tree in which each such list has given way to the rest of what it lists. */
async function withoutLists(tree: Tree, { entries }: TreeNode): Promise<Tree> {
  const kustomizations = entries.filter((entry) => isNamed(entry, KUSTOMIZATIONS));
  const isOutermost = (entry: TreeEntry): boolean =>
    !kustomizations.some((other) => other !== entry && isIn(parentOf(other.path), entry.path));
  const dropped = new Set<string>();
  for (const list of kustomizations.filter(isOutermost)) {
    const rest = await restOfList(tree, entries, list);
    for (const { path } of rest ? entries : [])
      if (isIn(parentOf(list.path), path) && !rest?.some((name) => isIn(name, path))) dropped.add(path);
  }
  if (dropped.size === 0) return tree;
  // A submodule elsewhere is not fetched for this.
  const kept = [...(tree.withoutSubmodules?.() ?? (await tree.list(''))), ...entries].filter(
    ({ path }) => !dropped.has(path),
  );
  return treeOfBorrowed(tree.commit, borrowedFrom(tree, kept));
}

export async function rootFiles(whole: Tree, path: string, isOwnUrl: IsOwnUrl): Promise<RootFiles> {
  const top = await locate(whole, path);
  const tree = top && !top.file ? await withoutLists(whole, top) : whole;
  const node = await locate(tree, path);
  const marker = node && namesIn(node, [CHART, ...KUSTOMIZATIONS]).at(-1);
  if (!node || node.file || marker) return { tree, format: marker === CHART ? 'chart' : 'other', exclude: [] };
  const others = await foldersOfOthers(tree, node, isOwnUrl);
  return { tree, format: 'folder', exclude: others.map((folder) => `/${nameWithin(node.real, folder)}`) };
}
