import { TrueupError } from '../../../model/problem.js';
import { filesIn, locate } from '../../../render/files.js';
import type { Tree, TreeEntry } from '../../../sources/tree.js';

export interface Folder {
  /** Each file by the path that reaches it. Several paths may reach one file. */
  files: Map<string, TreeEntry>;
  /** Why a symlink cannot be followed, by its path. */
  broken: Map<string, TrueupError>;
}

async function behind(tree: Tree, link: string, root: string): Promise<[string, TreeEntry][]> {
  const place = await locate(tree, link);
  if (!place) throw new TrueupError('missing-path', 'this symlink leads to nothing');
  const found: [string, TreeEntry][] = place.file
    ? [[link, place.file]]
    : (await filesIn(tree, place)).map(({ name, entry }) => [`${link}/${name}`, entry]);
  // The data is read again only when something under `root` changes.
  if (root && found.some(([, { path }]) => !path.startsWith(`${root}/`))) {
    throw new TrueupError('outside-repository', `this symlink leads outside ${root}/`);
  }
  return found;
}

/** A folder's files, through symlinks that stay under `root`. A bad link spoils nothing else. */
export async function readFolder(tree: Tree, folder: string, root: string): Promise<Folder> {
  const { files, broken }: Folder = { files: new Map(), broken: new Map() };
  for (const entry of await tree.list(folder)) {
    try {
      if (entry.type === 'file') files.set(entry.path, entry);
      else for (const [path, file] of await behind(tree, entry.path, root)) files.set(path, file);
    } catch (error) {
      if (!(error instanceof TrueupError) || /^(git|interrupted)/.test(error.code)) throw error;
      broken.set(entry.path, error);
    }
  }
  return { files, broken };
}
