import type { SourceSettings } from '../../config/settings.js';
import { parseAddress, withoutCredentials } from './address.js';
import { authorOf } from './author.js';
import type { CommitRequest } from './download.js';
import { historyOf } from './history.js';
import { Mirror, type MirrorOptions } from './mirror.js';
import type { Remote } from './remote.js';
import { openResolver } from './resolver.js';
import { signatureCheck } from './signature.js';
import { type CommitTree, openTree } from './tree.js';
import type { Repository } from './types.js';
import { openWorktree } from './worktree.js';

interface RepositoryOptions extends MirrorOptions {
  /** How long the remote may say nothing. */
  timeoutMs?: number;
  /** In place of the source's address and credentials. */
  remote?: Remote;
}

export const TIMEOUT_MS = 60_000;
const MAX_TREES = 8;
const MAX_ENTRIES = 50_000;

/** The most recently used trees, oldest first, each with the branch or tag that last led to it. */
type Trees = Map<string, { tree: Promise<CommitTree>; entryCount: number; ref?: string }>;

/** A commit that its branch has left is seldom read again. */
function noteTip(trees: Trees, ref: string, tip: string): void {
  for (const [commit, entry] of trees) {
    if (commit === tip) entry.ref = ref;
    else if (entry.ref === ref) trees.delete(commit);
  }
}

function trim(trees: Trees): void {
  let entryCount = [...trees.values()].reduce((sum, entry) => sum + entry.entryCount, 0);
  for (const [commit, entry] of trees) {
    if (trees.size === 1 || (trees.size <= MAX_TREES && entryCount <= MAX_ENTRIES)) return;
    trees.delete(commit);
    entryCount -= entry.entryCount;
  }
}

function connect(source: SourceSettings, options: RepositoryOptions): Omit<Repository, 'url'> {
  const { tokenFile, sshKeyFile, knownHostsFile, allowedSignersFile, ref: ownRef = 'HEAD' } = source;
  const address = parseAddress(source.url);
  const timeoutMs = options.timeoutMs ?? TIMEOUT_MS;
  const mirror = new Mirror(options.remote ?? { address, tokenFile, sshKeyFile, knownHostsFile, timeoutMs }, options);
  const resolver = openResolver(mirror, ownRef);
  const checkSignature = allowedSignersFile ? signatureCheck(mirror, allowedSignersFile) : undefined;
  const trees: Trees = new Map();

  async function treeAt(request: CommitRequest): Promise<CommitTree> {
    const entry = trees.get(request.commit) ?? { tree: openTree(mirror, request, options), entryCount: 0 };
    trees.delete(request.commit);
    trees.set(request.commit, entry);
    try {
      entry.entryCount = (await entry.tree).entryCount;
    } catch (error) {
      trees.delete(request.commit);
      throw error;
    }
    trim(trees);
    return entry.tree;
  }

  return {
    fetch: resolver.refresh,
    async tree(ref = ownRef, signal = undefined) {
      const tree = await treeAt(trees.has(ref) ? { commit: ref } : await resolver.resolve(ref, signal));
      if (ref !== tree.commit) noteTip(trees, ref, tree.commit);
      await checkSignature?.(tree.commit);
      return tree;
    },
    async names(signal) {
      const names = [...(await resolver.current(signal)).commits.keys()];
      const under = (prefix: string): string[] =>
        names.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
      return { branches: under('refs/heads/'), tags: under('refs/tags/') };
    },
    worktree: () => openWorktree(address),
    history: () => historyOf(mirror),
    author: () => authorOf(mirror, resolver, ownRef),
  };
}

/** Does no I/O and never throws: a bad address fails the apps that use it, and no others. */
export function openRepository(source: SourceSettings, options: RepositoryOptions): Repository {
  let connection: Omit<Repository, 'url'> | undefined;
  const connected = (): Omit<Repository, 'url'> => {
    connection ??= connect(source, options);
    return connection;
  };
  return {
    url: withoutCredentials(source.url),
    fetch: async (signal) => connected().fetch(signal),
    tree: async (ref, signal) => connected().tree(ref, signal),
    names: async (signal) => connected().names(signal),
    worktree: async () => connected().worktree(),
    history: () => connected().history(),
    author: () => connected().author(),
  };
}
