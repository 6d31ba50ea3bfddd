import type { TreeEntry } from '../git/types.js';
import { checkSize } from '../manifest/limits.js';
import { loadManifests } from '../manifest/load.js';
import type { Rendering } from '../model/app.js';
import { failed, merged } from './rendering.js';
import { mayBeEncrypted } from './sops/marker.js';
import type { Keys, Recipe, RenderRequest } from './types.js';

// Only this much of a large folder is held as bytes at a time.
const BATCH_BYTES = 4 * 2 ** 20;

function inBatches(entries: TreeEntry[]): TreeEntry[][] {
  const batches: TreeEntry[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const entry of entries) {
    if (bytes >= BATCH_BYTES) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(entry);
    bytes += entry.size;
  }
  return batches;
}

async function load(bytes: Buffer, file: string, keys: Keys): Promise<Rendering> {
  const stored = await loadManifests(bytes, file);
  // An encrypted values file is skipped like any other, and needs no key.
  if (!mayBeEncrypted(bytes) || stored.resources.length + stored.errors.length === 0) return stored;
  const [{ openEncrypted }, { traced }] = await Promise.all([import('./sops/open.js'), import('./sops/trace.js')]);
  const opened = await openEncrypted(bytes, file, keys);
  if (!opened) return stored;
  const rendering = await loadManifests(opened.bytes, file);
  const values = opened.hidden.filter(({ role }) => role !== 'data').map(({ text }) => text);
  return { ...rendering, resources: traced(rendering.resources, values) };
}

export function plainRecipe({ tree, keys }: RenderRequest, entries: TreeEntry[]): Recipe {
  return {
    input: [keys, entries.map(({ path, id }) => `${id} ${path}`)],
    paths: entries.map(({ path }) => path),
    async run(): Promise<Rendering> {
      const parts: Rendering[] = [];
      const readable = entries.filter(({ size, path }) => {
        try {
          checkSize(size, path);
          return true;
        } catch (error) {
          parts.push(failed(error));
          return false;
        }
      });
      for (const batch of inBatches(readable)) {
        const contents = await tree.read(batch);
        for (const [i, { path }] of batch.entries())
          parts.push(await load(contents[i] as Buffer, path, keys).catch(failed));
      }
      return merged(parts);
    },
  };
}
