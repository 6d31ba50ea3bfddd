import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { digest } from '../manifest/json.js';
import type { Resolved } from '../model/app.js';
import { mergePins, type Pin } from '../model/pin.js';
import { VERSION } from '../model/version.js';
import { ScratchFolders } from '../programs/scratch.js';
import { FetchError } from '../sources/fetcher.js';
import { mounted } from '../sources/mount.js';
import { openStore } from '../sources/store.js';
import { RenderCache } from './cache.js';
import { joinInside, locate, missingPath, parentOf, type TreeNode } from './files.js';
import { refuseUnusedKeys, warnOfUnreadFiles } from './ignored.js';
import { CHART, KUSTOMIZATIONS, namesIn } from './markers.js';
import { withNamespace } from './namespace.js';
import { placesIn, withOverlays } from './overlays.js';
import { folderJob } from './plain/index.js';
import { ParsedFiles } from './plain/parsed-files.js';
import { failed, merged } from './rendering.js';
import type { AppFormat, RenderJob, RenderRequest, RenderServices } from './types.js';
import { RendererVersions } from './versions.js';

function formatAt(node: TreeNode, { app, kustomize }: RenderRequest): AppFormat {
  if (kustomize) return 'kustomization';
  const isChart = namesIn(node, [CHART]).length > 0;
  if (namesIn(node, KUSTOMIZATIONS).length > 0 && !(isChart && app.helm)) return 'kustomization';
  return isChart ? 'chart' : 'folder';
}

async function jobFor(format: AppFormat, request: RenderRequest, node: TreeNode): Promise<RenderJob> {
  if (format === 'chart') return (await import('./helm/index.js')).chartJob(request, node);
  if (format === 'folder') return folderJob(request, node);
  const job = await (await import('./kustomize/index.js')).kustomizeJob(request, node);
  const places = [
    { use: 'kustomization', folder: node.real } as const,
    ...placesIn(request.kustomize?.edits, node.real),
  ];
  return { ...job, places };
}

export function openRenderServices(cacheDir: string): RenderServices {
  const scratch = new ScratchFolders();
  const store = openStore(join(cacheDir, 'render'));
  const versions = new RendererVersions(openStore(join(cacheDir, 'versions')), scratch);
  return { scratch, versions, cache: new RenderCache(store, versions), parsedFiles: new ParsedFiles() };
}

/** A fetched chart lies in the app's tree as a folder such as `podinfo.tgz`, which is how errors name its files. */
function withChart(request: RenderRequest): { request: RenderRequest; path: string } {
  const { tree, chart } = request;
  if (!chart) return { request, path: joinInside('', request.path) };
  const path = `${chart.pin.name.split('/').at(-1)}.tgz`;
  return { request: { ...request, tree: mounted(tree, { [path]: chart.tree }) }, path };
}

/** Works out what an app's rendering depends on, without rendering it. The caller pins the tree. */
export async function prepare(given: RenderRequest): Promise<Resolved> {
  const { request, path } = withChart(given);
  const { tree, vars } = request;
  const node = await locate(tree, path);
  if (!node) throw await missingPath(tree, path);
  const format = request.chart ? 'chart' : formatAt(node, request);
  let job: RenderJob;
  try {
    const folder = request.chart ? joinInside('', request.path) : node.file ? parentOf(node.real) : node.real;
    const overlaid = await withOverlays(request, folder, async (inner) => {
      const own = await jobFor(format, inner, node);
      await refuseUnusedKeys(format, inner, node, own);
      return own;
    });
    job = withNamespace(overlaid, request);
  } catch (error) {
    if (error instanceof FetchError) throw error;
    return { revision: tree.commit, render: async () => failed(error) };
  }
  const warnings = await warnOfUnreadFiles(format, request, node);
  // The tree counts by the files that are read, not by its commit, so that a commit elsewhere changes nothing.
  const content = [VERSION, format, job.input, vars ?? null, warnings.map(({ source }) => source ?? '')];
  const keyWith = (pins: Pin[]): string =>
    digest([...content, ...pins.flatMap((pin) => (pin.kind === 'git' ? [] : [[pin.name, pin.digest ?? pin.version]]))]);
  const pins = mergePins(job.pins, request.chart && [request.chart.pin]);
  const inputKey = keyWith(pins);
  return {
    revision: tree.commit,
    inputKey,
    pins,
    inputs: [...new Set([path, node.real, ...job.paths])],
    places: job.places,
    async render() {
      const rendering = merged([await job.run().catch(failed), { warnings }]);
      // The chart may no longer look up what its last revision did.
      const actual = mergePins(
        pins.filter(({ kind }) => kind !== 'lookup' || !rendering.release),
        rendering.pins,
      );
      return isDeepStrictEqual(actual, pins) ? rendering : { ...rendering, inputKey: keyWith(actual) };
    },
  };
}
