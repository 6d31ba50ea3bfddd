// The sources of config.toml.
import type { SourceSettings } from '../config/settings.js';
import { TrueupError } from '../model/problem.js';
import type { MirrorOptions } from './git/mirror.js';
import { openRepository } from './git/repository.js';
import type { Repository } from './git/types.js';
import type { Remotes } from './index.js';
import { treeOfFiles } from './mount.js';
import { openArtifactSource } from './oci/source.js';
import type { Source } from './tree.js';

/** A source that is not git has no branches, past or checkout, and takes no commits. */
function withoutGit(source: Source, what: string): Repository {
  const refuse = (): never => {
    throw new TrueupError('not-git', `this needs a git repository, and ${what}`);
  };
  return {
    ...source,
    names: async () => ({ branches: [], tags: [] }),
    worktree: async () => refuse(),
    history: () => ({
      log: async () => [],
      prefetch: async () => {},
      isAncestor: async () => false,
      blame: refuse,
      changedFiles: refuse,
    }),
    author: refuse,
  };
}

/** For an app that is only a chart from elsewhere. */
export function emptySource(): Repository {
  const source: Source = { url: '', fetch: async () => {}, tree: async (ref = '') => treeOfFiles(ref, new Map()) };
  return { ...withoutGit(source, 'the app has no source'), worktree: () => source.tree() };
}

export function openSource(source: SourceSettings, remotes: Remotes, options: MirrorOptions): Repository {
  if (!source.url.startsWith('oci://')) return openRepository(source, options);
  const artifact = openArtifactSource(source, (signal) => remotes.forPass({ signal }));
  return withoutGit(artifact, `the source ${source.name} is an OCI artifact`);
}
