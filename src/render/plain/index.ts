import { posix } from 'node:path';
import pLimit from 'p-limit';
import { AppBudget } from '../../manifest/limits.js';
import type { Rendering } from '../../model/app.js';
import { TrueupError } from '../../model/problem.js';
import type { TreeEntry } from '../../sources/tree.js';
import { type FoundFile, filesIn, joinInside, locate, parentOf, type TreeNode } from '../files.js';
import { refuseExcludedFiles } from '../ignored.js';
import { CHART, isManifestName, KUSTOMIZATIONS } from '../markers.js';
import { failed, merged } from '../rendering.js';
import { selectionOf } from '../select.js';
import type { RenderJob, RenderRequest } from '../types.js';
import { type PartJob, plainJob } from './files.js';

const PARTS_AT_ONCE = 4;

/** A link such as `LICENSE.md` is not followed, so it may lead anywhere. */
function isOtherFile(name: string): boolean {
  return /[^/]\.(md|txt|sh|png|svg|html)$/i.test(name);
}

/** The outermost of the folders that holds the file. */
function outermostFolderOf(name: string, folders: ReadonlyMap<string, unknown>): string | undefined {
  let holder: string | undefined;
  for (let folder = parentOf(name); folder !== ''; folder = parentOf(folder)) if (folders.has(folder)) holder = folder;
  return holder;
}

/** As in Flux, a folder with a kustomization is built, since its patches are not manifests. */
async function nestedJob(request: RenderRequest, node: TreeNode, marker: FoundFile): Promise<PartJob> {
  if (posix.basename(marker.name) === CHART) {
    const message = `this chart lies in a folder of plain manifests: give it an app of its own, and add "${parentOf(marker.name)}" to this app's exclude`;
    throw new TrueupError('nested-chart', message, marker.entry.path);
  }
  const { kustomizeJob } = await import('../kustomize/index.js');
  const folder = joinInside(node.real, parentOf(marker.name));
  const job = await kustomizeJob(request, (await locate(request.tree, folder)) as TreeNode);
  const own = job.paths.filter((path) => path.startsWith(`${folder}/`) && isManifestName(path));
  await refuseExcludedFiles(request, node.real, own, 'kustomization');
  return {
    ...job,
    async run(shared) {
      const rendering = await job.run();
      for (const { resource, source } of rendering.resources) shared.spendOn(resource, source);
      return rendering;
    },
  };
}

/** Only a few run at once, so that the rest never start when the app turns out too large. */
async function runParts(jobs: PartJob[]): Promise<Rendering> {
  const budget = new AppBudget();
  const parts = await pLimit(PARTS_AT_ONCE).map(jobs, (job) => (budget.exceeded ? {} : job.run(budget).catch(failed)));
  return budget.exceeded ? failed(budget.exceeded) : merged(parts);
}

/** A single file, or every manifest at any depth. */
export async function folderJob(request: RenderRequest, node: TreeNode): Promise<RenderJob> {
  if (node.file) {
    const job = plainJob(request, [node.file]);
    return { ...job, run: () => runParts([job]) };
  }
  const { isExcluded, isIncluded } = await selectionOf(request);
  const found = await filesIn(request.tree, node, (name) => isOtherFile(name) || isExcluded(name));
  const markers = new Map<string, FoundFile>();
  for (const file of found) {
    // Chart.yaml sorts first, so a kustomization beside it wins.
    if ([CHART, ...KUSTOMIZATIONS].includes(posix.basename(file.name))) markers.set(parentOf(file.name), file);
  }
  // By real path: a file that links lead to is still one file.
  const files = new Map<string, TreeEntry>();
  const nested = new Set<FoundFile>();
  for (const { name, entry } of found.filter((file) => isIncluded(file.name))) {
    const marker = markers.size > 0 && markers.get(outermostFolderOf(name, markers) ?? '');
    if (marker) nested.add(marker);
    else if (isManifestName(name)) files.set(entry.path, entry);
  }
  const jobs = [
    plainJob(request, [...files.values()]),
    ...(await Promise.all([...nested].map((marker) => nestedJob(request, node, marker)))),
  ];
  return {
    input: jobs.map(({ input }) => input),
    pins: jobs.flatMap(({ pins }) => pins),
    paths: jobs.flatMap(({ paths }) => paths).filter((path) => !path.startsWith(`${node.real}/`) && node.real !== ''),
    run: () => runParts(jobs),
  };
}
