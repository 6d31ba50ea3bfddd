import { overLimit } from '../../manifest/limits.js';
import { parseDocuments } from '../../manifest/parse.js';
import { resemblesManifest } from '../../manifest/recognize.js';
import { decodeText } from '../../manifest/text.js';
import type { Pin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { FetchError, type Fetcher, type PinnedFile } from '../../sources/fetcher.js';
import { mounted, treeOfFiles } from '../../sources/mount.js';
import type { Tree } from '../../sources/tree.js';
import { joinInside, locate, type TreeNode } from '../files.js';
import { type GitAddress, gitAddressOf, isRemote, kindOf } from './address.js';

/** What is fetched lies under this folder, by its address. That is how messages and reports name its files. */
export const REMOTE_FOLDER = '.remote';

const MAX_REMOTES = 200;

/** A file or folder, with the tree that paths in it are confined to. */
export interface Located extends TreeNode {
  tree: Tree;
  /** As it was reached. */
  path: string;
}

/** One step for each address, so that no folder lies inside another. */
function folderFor(address: string): string {
  const bare = address.replace(/^(\w+:\/\/)?([^/@]*@)?/, '');
  return `${REMOTE_FOLDER}/${bare
    .replace(/[/:]/g, '_')
    .replace(/[^\w.@+-]/g, '-')
    .slice(-180)}`;
}

async function holdsManifests(bytes: Buffer): Promise<boolean> {
  try {
    return (await parseDocuments(decodeText(bytes, ''), '')).documents.some(({ value }) => resemblesManifest(value));
  } catch {
    return false;
  }
}

/** Follows the paths and addresses of one build, and keeps what it fetched. */
export class References {
  readonly pins: Pin[] = [];
  readonly mounts: Record<string, Tree> = {};
  /** Those of the mounts that are repositories. */
  readonly bases = new Map<string, GitAddress>();

  constructor(private readonly fetcher: Fetcher) {}

  /** `mayBeFolder`: the reference stands where kustomize takes a base too. */
  async follow(from: Pick<Located, 'tree' | 'real'>, reference: string, mayBeFolder: boolean): Promise<Located> {
    if (!isRemote(reference)) {
      const path = joinInside(from.real, reference);
      const node = await locate(from.tree, path);
      if (node) return { ...node, tree: from.tree, path };
      throw new TrueupError('missing-path', `it names "${reference}", and there is no ${path} in this commit`);
    }
    const kind = kindOf(reference);
    if (mayBeFolder && kind === 'repository') return this.repository(reference);
    const download = this.fetcher.file({ url: reference });
    if (!mayBeFolder || kind === 'file') return this.file(await download);
    const file = await download.catch((error: unknown) =>
      error instanceof FetchError ? error : Promise.reject(error),
    );
    if (!(file instanceof FetchError) && (await holdsManifests(file.bytes))) return this.file(file);
    return this.repository(reference).catch((error: unknown) => {
      throw file instanceof FetchError && file.code === 'remote-unavailable' ? file : error;
    });
  }

  private async repository(reference: string): Promise<Located> {
    const { url, ref, path } = gitAddressOf(reference);
    const inside = joinInside('', path);
    const { tree, pin } = await this.fetcher.git({ url, ref });
    const found = await this.mount(`${pin.name}@${ref ?? 'HEAD'}`, tree, pin, inside);
    if (found) {
      this.bases.set(found.path.split('/', 2).join('/'), { url, ref, path });
      return found;
    }
    throw new TrueupError('missing-path', `${pin.name} has no ${inside} at commit ${tree.commit.slice(0, 12)}`);
  }

  private async file({ bytes, pin }: PinnedFile): Promise<Located> {
    // A generator takes its key from the file's name, and SOPS its format.
    const [, name = 'file'] = /\/(\w[^/?#]*)(?:[?#].*)?$/.exec(pin.name) ?? [];
    const tree = treeOfFiles(pin.version, new Map([[name, { type: 'file', bytes }]]));
    return (await this.mount(pin.name, tree, pin, name)) as Located;
  }

  private async mount(address: string, remote: Tree, pin: Pin, inside: string): Promise<Located | undefined> {
    const plain = folderFor(address);
    const isTaken = (this.mounts[plain]?.commit ?? remote.commit) !== remote.commit;
    const folder = isTaken ? `${plain}-${remote.commit.replace(/\W/g, '').slice(-12)}` : plain;
    this.mounts[folder] = remote;
    this.pins.push(pin);
    if (Object.keys(this.mounts).length > MAX_REMOTES) throw overLimit(`it names over ${MAX_REMOTES} remotes`, '');
    // Alone in its tree, so that no path or symlink in it reaches the app's repository.
    const tree = mounted(treeOfFiles(remote.commit, new Map()), { [folder]: remote });
    const path = joinInside(folder, inside);
    const node = await locate(tree, path);
    return node && { ...node, tree, path };
  }
}
