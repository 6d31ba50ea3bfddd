import { posix } from 'node:path';
import type { Rendering } from '../../model/app.js';
import { type Json, listAt } from '../../model/json.js';
import type { KustomizeEdits } from '../../model/kustomize.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram } from '../../programs/run.js';
import { mayBeEncrypted } from '../../secrets/sops/marker.js';
import { joinInside, locate, type TreeNode } from '../files.js';
import { KUSTOMIZATIONS, namesIn } from '../markers.js';
import { merged } from '../rendering.js';
import type { Overlay, RenderJob, RenderRequest } from '../types.js';
import { isRemote } from './address.js';
import { build, type Kustomize } from './build.js';
import { type BuildFiles, collectBuildFiles, readBuildFiles } from './build-files.js';
import { edited } from './edits.js';
import { generatedKustomization } from './generate.js';
import { type Kustomization, readKustomization } from './read.js';
import { REMOTE_FOLDER } from './remote.js';
import type { RenderedFile } from './rendered.js';

const OVERLAY_FOLDER = '.trueup-overlay';
const UNDERLAY = 'rendered.yaml';

async function findKustomize(): Promise<Kustomize | undefined> {
  const kustomize = await findProgram('kustomize');
  if (kustomize) return { name: 'kustomize', program: kustomize, verb: 'build' };
  const kubectl = await findProgram('kubectl');
  return kubectl ? { name: 'kustomize', program: kubectl, verb: 'kustomize' } : undefined;
}

/** The variables that the files mention. Clusters that agree on those share one build. */
async function varsUsed({ vars }: RenderRequest, buildFiles: BuildFiles): Promise<Json> {
  if (!vars) return null;
  const stored = [...(await readBuildFiles(buildFiles)).values()];
  // Neither ciphertext nor UTF-16 can be searched.
  if (stored.some((bytes) => mayBeEncrypted(bytes) || bytes.includes(0))) return vars;
  const texts = [...stored, ...buildFiles.written.values()];
  return Object.entries(vars).filter(([name]) => texts.some((text) => text.includes(`\${${name}`)));
}

/** A build that has not run yet. It may be given files of objects that are already rendered. */
type Build = Omit<RenderJob, 'run'> & { run(supplied?: RenderedFile[]): Promise<Rendering> };

async function buildOf(request: RenderRequest, folder: string, buildFiles: BuildFiles): Promise<Build> {
  const charts = [...buildFiles.charts].sort(([a], [b]) => (a < b ? -1 : 1));
  const input = {
    folder,
    keys: request.keys,
    written: Object.fromEntries(buildFiles.written),
    files: Object.fromEntries([...buildFiles.files].map(([name, { entry }]) => [name, [entry.path, entry.id]])),
    charts: charts.length > 0 ? charts.map(([name, job]) => [name, job.input]) : undefined,
    root: buildFiles.root,
    keepsOrigin: buildFiles.keepsOrigin,
    unfilled: request.kustomize?.unfilled,
  };
  const kustomize = await findKustomize();
  return {
    input,
    pins: [
      ...buildFiles.pins,
      ...charts.flatMap(([, job]) => job.pins),
      ...(kustomize ? [await request.versions.lastKnown(kustomize)] : []),
    ],
    paths: [...buildFiles.paths].filter((path) => !path.startsWith(`${REMOTE_FOLDER}/`)).sort(),
    async run(supplied = []) {
      if (!kustomize) {
        const message = 'a kustomization needs kustomize or kubectl on PATH; neither is';
        throw new TrueupError('missing-program', message, buildFiles.root);
      }
      const inflated = await Promise.all(charts.map(async ([name, job]) => ({ name, ...(await job.run()) })));
      const said = { ...merged(inflated), resources: [] };
      if (said.errors.length > 0) return said;
      const rendered = [...supplied, ...inflated.map(({ name, resources }) => ({ name, resources, fromHelm: true }))];
      const key = [input, await varsUsed(request, buildFiles), rendered as unknown as Json];
      const run = (): ReturnType<typeof build> => build(kustomize, buildFiles, folder, request, rendered);
      return merged([said, await request.cache.render(kustomize, key, run, request.app.name)]);
    },
  };
}

async function withoutMissingComponents(
  { tree }: RenderRequest,
  folder: string,
  edits: KustomizeEdits,
): Promise<KustomizeEdits> {
  if (!edits.ignoreMissingComponents || !edits.components) return edits;
  const exists = await Promise.all(
    edits.components.map((name) => isRemote(name) || locate(tree, joinInside(folder, name))),
  );
  return { ...edits, components: edits.components.filter((_, i) => exists[i]) };
}

async function rootKustomization(request: RenderRequest, node: TreeNode): Promise<Kustomization> {
  const { tree, kustomize } = request;
  if (!kustomize) return readKustomization(tree, node);
  if (node.file) throw new TrueupError('bad-kustomization', `${node.real} is a file, not a folder`, kustomize.source);
  const root =
    kustomize.generate && namesIn(node, KUSTOMIZATIONS).length === 0
      ? { name: 'kustomization.yaml', source: kustomize.source, text: '', value: generatedKustomization(node) }
      : await readKustomization(tree, node, kustomize.generate ? {} : undefined);
  const edits = await withoutMissingComponents(request, node.real, kustomize.edits ?? {});
  // Flux does this so that kustomize does not call the file empty, and the annotation reaches the cluster.
  const isBare = kustomize.generate && 'entry' in root && listAt(root.value, 'resources').length === 0;
  return { ...root, value: edited({ ...root.value, ...(isBare && { buildMetadata: ['originAnnotations'] }) }, edits) };
}

export async function kustomizeJob(request: RenderRequest, node: TreeNode): Promise<RenderJob> {
  return buildOf(request, node.real, await collectBuildFiles(request, node, await rootKustomization(request, node)));
}

/** An overlay's paths start at the app's folder, or with a slash at the root. */
function fromOverlayFolder(folder: string, edits: KustomizeEdits, source: string): KustomizeEdits {
  const moved = (path: string): string => {
    if (isRemote(path)) return path;
    return posix.join(
      '..',
      path.startsWith('/') ? joinInside('', path.slice(1), source) : joinInside(folder, path, source),
    );
  };
  return {
    ...edits,
    components: edits.components?.map(moved),
    patches: edits.patches?.map((patch) => ({ ...patch, path: patch.path && moved(patch.path) })),
  };
}

/** A kustomization over objects that are not rendered yet. */
export async function prepareOverlay(
  request: RenderRequest,
  folder: string,
  { edits, source, skips }: Overlay,
): Promise<Omit<RenderJob, 'run'> & { over(rendering: Rendering): Promise<Rendering> }> {
  const present = await withoutMissingComponents(request, folder, edits);
  const value = edited({}, fromOverlayFolder(folder, present, source));
  const root = { name: 'kustomization.yaml', source, text: '', value };
  const buildFiles = await collectBuildFiles(request, { real: OVERLAY_FOLDER, entries: [] }, root, [UNDERLAY]);
  const { run, input, ...job } = await buildOf(request, OVERLAY_FOLDER, buildFiles);
  return {
    ...job,
    input: [input, skips ?? []],
    async over(rendering) {
      const skipped = rendering.resources.filter(
        ({ chartCrd, resource }) =>
          (skips?.includes('crds') && chartCrd) ||
          (skips?.includes('hooks') && resource.metadata.annotations?.['helm.sh/hook'] !== undefined),
      );
      const resources = rendering.resources.filter((desired) => !skipped.includes(desired));
      // Objects that a component adds must not hide that the app itself has come to nothing.
      if (resources.length === 0) return rendering;
      const built = await run([{ name: `${OVERLAY_FOLDER}/${UNDERLAY}`, resources, fromHelm: false }]).catch(
        // A patch may fail only because a broken file left its object out.
        (error: unknown) => (rendering.errors.length > 0 ? { resources: [] } : Promise.reject(error)),
      );
      return merged([{ ...rendering, resources: skipped }, built]);
    },
  };
}
