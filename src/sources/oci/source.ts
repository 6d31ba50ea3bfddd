// A source of config.toml that is an artifact in a registry.
import { readFile } from 'node:fs/promises';
import type { SourceSettings } from '../../config/settings.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import { type ArtifactRequest, FetchError, type Fetcher } from '../fetcher.js';
import type { Source, Tree } from '../tree.js';

/** A revision is the digest in hex. `1.2` is a tag, and `1.2.x` a range. */
function selectorOf(ref: string): Pick<ArtifactRequest, 'digest' | 'range' | 'tag'> {
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(ref)?.[1];
  if (hex) return { digest: `sha256:${hex}` };
  return /[^\w.-]|^v?\d+(\.\d+)?(\.x){1,2}$/i.test(ref) ? { range: ref } : { tag: ref };
}

async function keysIn(file: string): Promise<string[]> {
  try {
    return [await readFile(file, 'utf8')];
  } catch (error) {
    throw new TrueupError('bad-key', `cannot read cosign_key_file: ${messageOf(error)}`);
  }
}

/** Each `fetch` takes a new fetcher, which then remembers where the tags pointed. */
export function openArtifactSource(source: SourceSettings, newFetcher: (signal?: AbortSignal) => Fetcher): Source {
  const { url, ref: ownRef = 'latest', cosignKeyFile } = source;
  let current: Fetcher | undefined;

  async function treeOf(fetcher: Fetcher, ref: string): Promise<Tree> {
    const keys = cosignKeyFile ? await keysIn(cosignKeyFile) : undefined;
    return (await fetcher.for({ allow: [url] }).artifact({ url, ...selectorOf(ref), keys })).tree;
  }

  return {
    url: url.replace(/\/\/[^/]*@/, '//'),
    async fetch(signal) {
      const next = newFetcher(signal);
      await treeOf(next, ownRef).catch((error: unknown) => {
        // What is wrong with one version, `tree` reports. It must not stop a rollback to another.
        if (error instanceof FetchError && ['remote-unavailable', 'remote-login'].includes(error.code)) throw error;
      });
      current = next;
    },
    tree(ref = ownRef, signal = undefined) {
      current ??= newFetcher(signal);
      return treeOf(current, ref);
    },
  };
}
