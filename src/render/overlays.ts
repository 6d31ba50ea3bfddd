import { posix } from 'node:path';
import type { ReleaseHost, Rendering } from '../model/app.js';
import type { KustomizeEdits } from '../model/kustomize.js';
import { withValue } from '../model/paths.js';
import type { Place } from '../model/places.js';
import type { RenderJob, RenderRequest } from './types.js';

/** The components and patch files that the edits bring in. */
export function placesIn({ components = [], patches = [] }: KustomizeEdits = {}, folder: string): Place[] {
  const fromRoot = (path: string): string => posix.resolve('/', folder, path).slice(1);
  return [
    ...components.map((path): Place => ({ use: 'kustomization', folder: fromRoot(path) })),
    ...patches.flatMap(({ path }): Place[] => (path ? [{ use: 'patch-file', file: fromRoot(path) }] : [])),
  ];
}

/** The job that `jobFor` gives, with the request's overlays over its objects. Their paths start at `folder`. */
export async function withOverlays(
  request: RenderRequest,
  folder: string,
  jobFor: (request: RenderRequest) => Promise<RenderJob>,
): Promise<RenderJob> {
  const { overlays = [], releaseHost } = request;
  if (overlays.length === 0) return jobFor(request);
  const { prepareOverlay } = await import('./kustomize/index.js');
  const steps = await Promise.all(overlays.map((overlay) => prepareOverlay(request, folder, overlay)));
  const over = (rendering: Rendering): Promise<Rendering> =>
    steps.reduce(async (before, step) => step.over(await before), Promise.resolve(rendering));
  const namespace = overlays.findLast(({ edits }) => edits.namespace)?.edits.namespace;
  // The cluster has a chart's objects as the overlays left them.
  const beneath = (host: ReleaseHost): ReleaseHost => ({
    ...host,
    live: (resource) => host.live(namespace ? withValue(resource, ['metadata', 'namespace'], namespace) : resource),
    isDelivered: async (rendering) => host.isDelivered(await over(rendering)),
  });
  const job = await jobFor({ ...request, releaseHost: releaseHost && (async () => beneath(await releaseHost())) });
  return {
    input: [job.input, ...steps.map(({ input }) => input)],
    pins: [job, ...steps].flatMap(({ pins }) => pins),
    paths: [job, ...steps].flatMap(({ paths }) => paths),
    places: [...(job.places ?? []), ...overlays.flatMap(({ edits }) => placesIn(edits, folder))],
    run: async () => over(await job.run()),
  };
}
