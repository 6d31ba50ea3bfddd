import type { ReleaseHost, Rendering } from '../model/app.js';
import { withValue } from '../model/paths.js';
import type { RenderJob, RenderRequest } from './types.js';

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
    run: async () => over(await job.run()),
  };
}
