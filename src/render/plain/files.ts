import { type AppBudget, checkSize } from '../../manifest/limits.js';
import { loadManifests } from '../../manifest/load.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import type { Rendering } from '../../model/app.js';
import { TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { mayBeEncrypted } from '../../secrets/sops/marker.js';
import type { TreeEntry } from '../../sources/tree.js';
import { failed, merged } from '../rendering.js';
import { substitutedResources, withFilledIn } from '../substitute.js';
import type { RenderJob, RenderRequest } from '../types.js';
import { markUnquoted } from '../unquoted.js';

// Only this much of a large folder is held as bytes at a time.
const BATCH_BYTES = 4 * 2 ** 20;

function inBatches(files: { entry: TreeEntry; size: number }[]): TreeEntry[][] {
  const batches: TreeEntry[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const { entry, size } of files) {
    if (bytes >= BATCH_BYTES) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(entry);
    bytes += size;
  }
  return batches;
}

async function objectsIn(
  bytes: Buffer,
  file: string,
  budget: AppBudget,
  vars?: StringMap,
  secrets: string[] = [],
): Promise<Rendering> {
  const text = vars && decodeText(bytes, file);
  if (!vars || !text?.includes('${')) return loadManifests(bytes, file, budget);
  const { documents, warnings } = await parseDocuments(markUnquoted(text, vars), file, budget);
  return merged([{ warnings }, substitutedResources(documents, file, { vars, secrets })]);
}

async function load(bytes: Buffer, entry: TreeEntry, request: RenderRequest, budget: AppBudget): Promise<Rendering> {
  const { vars } = request;
  const file = entry.path;
  if (!mayBeEncrypted(bytes))
    return vars ? objectsIn(bytes, file, budget, vars) : request.parsedFiles.parse(entry, bytes, budget);
  const stored = await loadManifests(bytes, file, budget);
  // An encrypted values file is skipped like any other, and needs no key.
  if (stored.resources.length + stored.errors.length === 0) return stored;
  const [{ openEncrypted }, { markSecretValues }] = await Promise.all([
    import('../../secrets/sops/open.js'),
    import('../../secrets/sops/trace.js'),
  ]);
  const opened = await openEncrypted(bytes, file, request);
  if (!opened) return objectsIn(bytes, file, budget, vars);
  const values = opened.hidden.filter(({ role }) => role !== 'data').map(({ text }) => text);
  const rendering = await objectsIn(opened.bytes, file, budget, vars, values);
  return { ...rendering, resources: markSecretValues(rendering.resources, withFilledIn(values, vars)) };
}

/** Skipping it would apply its patches as manifests, and its objects without their changes. */
function refuseKustomization(rendering: Rendering, file: string): Rendering {
  const isSkipped = rendering.resources.length + rendering.errors.length === 0 && rendering.warnings.length > 0;
  if (!isSkipped || !/(^|\/)kustomization\.ya?ml$/i.test(file)) return rendering;
  const message =
    "to be built, a kustomization must be named kustomization.yaml, in lower case, and the app's path must be a folder";
  return failed(new TrueupError('bad-kustomization', message, file));
}

/** One part of a folder. All of its parts are run on one budget. */
export interface PartJob extends Omit<RenderJob, 'run'> {
  run(budget: AppBudget): Promise<Rendering>;
}

export function plainJob(request: RenderRequest, entries: TreeEntry[]): PartJob {
  const { tree, keys } = request;
  return {
    input: [keys, entries.map(({ path, id }) => `${id} ${path}`)],
    pins: [],
    paths: entries.map(({ path }) => path),
    async run(budget): Promise<Rendering> {
      const parts: Rendering[] = [];
      const sized = await Promise.all(entries.map(async (entry) => ({ entry, size: await entry.size() })));
      const readable = sized.filter(({ entry, size }) => {
        try {
          checkSize(size, entry.path);
          return true;
        } catch (error) {
          parts.push(failed(error));
          return false;
        }
      });
      const loaded = new Map<TreeEntry, Rendering>();
      for (const { entry } of request.vars ? [] : readable) {
        const known = request.parsedFiles.recall(entry, budget);
        if (known) loaded.set(entry, known);
      }
      for (const batch of inBatches(readable.filter(({ entry }) => !loaded.has(entry)))) {
        const contents = await tree.read(batch);
        for (const [i, entry] of batch.entries()) {
          if (budget.exceeded) throw budget.exceeded;
          loaded.set(entry, await load(contents[i] as Buffer, entry, request, budget).catch(failed));
        }
      }
      for (const { entry } of readable) parts.push(refuseKustomization(loaded.get(entry) as Rendering, entry.path));
      return merged(parts);
    },
  };
}
