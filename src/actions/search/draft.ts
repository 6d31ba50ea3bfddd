import type { FileChange } from '../../sources/git/types.js';
import { sha256 } from '../../sources/mount.js';
import type { Tree, TreeEntry } from '../../sources/tree.js';
import { covers } from '../repository/commits.js';
import { readSource } from '../repository/files.js';
import type { YamlFile } from '../yaml/rewrite.js';

/** A commit with some files edited in memory. Trying an edit thus makes no commit, and asks for no signature. */
export class Draft {
  readonly tree: Tree;

  constructor(
    readonly base: Tree,
    private readonly files: ReadonlyMap<string, YamlFile> = new Map(),
  ) {
    this.tree = files.size > 0 ? overlaid(base, files) : base;
  }

  get changes(): FileChange[] {
    return [...this.files.values()].map(({ path, bytes }) => ({ path, bytes }));
  }

  with(file: YamlFile): Draft {
    return new Draft(this.base, new Map(this.files).set(file.path, file));
  }

  /** Undefined for what is not plain YAML or JSON in the tree. */
  async read(path: string): Promise<YamlFile | undefined> {
    return this.files.get(path) ?? readSource(this.tree, path);
  }
}

function overlaid(base: Tree, files: ReadonlyMap<string, YamlFile>): Tree {
  const ids = new Map([...files].map(([path, { bytes }]) => [path, sha256(bytes)]));
  const edited = (entry: TreeEntry): TreeEntry => {
    const [id, file] = [ids.get(entry.path), files.get(entry.path)];
    return id && file ? { ...entry, id, size: async () => file.bytes.length } : entry;
  };
  return {
    commit: sha256(JSON.stringify([base.commit, ...ids])).slice(0, base.commit.length),
    async idOf(path) {
      const below = [...ids].filter(([file]) => covers([path], file));
      const id = await base.idOf(path);
      return below.length > 0 ? sha256(JSON.stringify([id, below])) : id;
    },
    list: async (path) => (await base.list(path)).map(edited),
    async read(entries) {
      const stored = await base.read(entries.filter(({ path }) => !files.has(path)));
      let next = 0;
      return entries.map(({ path }) => files.get(path)?.bytes ?? (stored[next++] as Buffer));
    },
  };
}
