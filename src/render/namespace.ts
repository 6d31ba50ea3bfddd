import type { Desired } from '../model/app.js';
import { applyMergePatch } from '../model/paths.js';
import type { RenderJob, RenderRequest } from './types.js';

/** Adds the namespace that the app is to create. The app does not own it, so any number of apps may ask for the same one. */
export function withNamespace(
  job: RenderJob,
  { createNamespace, app }: Pick<RenderRequest, 'createNamespace'> & { app: { name: string } },
): RenderJob {
  if (!createNamespace) return job;
  const { name, labels, annotations, source } = createNamespace;
  const metadata = { name, ...(labels && { labels }), ...(annotations && { annotations }) };
  const isIt = ({ resource }: Desired): boolean =>
    resource.apiVersion === 'v1' && resource.kind === 'Namespace' && resource.metadata.name === name;
  const namespace: Desired = {
    resource: { apiVersion: 'v1', kind: 'Namespace', metadata },
    source,
    sharedAs: `trueup-namespace-${app.name}`,
    createIfMissing: true,
  };
  const withMetadata = (desired: Desired): Desired =>
    isIt(desired) ? { ...desired, resource: applyMergePatch(namespace.resource, desired.resource) } : desired;
  return {
    ...job,
    input: [job.input, metadata],
    async run() {
      const rendering = await job.run();
      const { resources } = rendering;
      // An app that has come to nothing must still look empty to the guard against pruning it whole.
      if (resources.length === 0) return rendering;
      return {
        ...rendering,
        resources: resources.some(isIt) ? resources.map(withMetadata) : [namespace, ...resources],
      };
    },
  };
}
