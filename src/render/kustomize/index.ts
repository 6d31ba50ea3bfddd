import type { Json } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram } from '../../programs/run.js';
import { mayBeEncrypted } from '../../secrets/sops/marker.js';
import type { TreeNode } from '../files.js';
import type { RenderJob, RenderRequest } from '../types.js';
import { build, type Kustomize } from './build.js';
import { type BuildFiles, collectBuildFiles, readBuildFiles } from './build-files.js';

async function findKustomize(): Promise<Kustomize | undefined> {
  const kustomize = await findProgram('kustomize');
  if (kustomize) return { name: 'kustomize', program: kustomize, verb: 'build' };
  const kubectl = await findProgram('kubectl');
  return kubectl ? { name: 'kustomize', program: kubectl, verb: 'kustomize' } : undefined;
}

/** The variables that the files mention. Clusters that agree on those share one build. */
async function varsUsed({ tree, vars }: RenderRequest, buildFiles: BuildFiles): Promise<Json> {
  if (!vars) return null;
  const stored = [...(await readBuildFiles(tree, buildFiles)).values()];
  // Neither ciphertext nor UTF-16 can be searched.
  if (stored.some((bytes) => mayBeEncrypted(bytes) || bytes.includes(0))) return vars;
  const texts = [...stored, ...buildFiles.written.values()];
  return Object.entries(vars).filter(([name]) => texts.some((text) => text.includes(`\${${name}`)));
}

export async function kustomizeJob(request: RenderRequest, node: TreeNode): Promise<RenderJob> {
  const buildFiles = await collectBuildFiles(request, node);
  const input = {
    folder: node.real,
    keys: request.keys,
    written: Object.fromEntries(buildFiles.written),
    files: Object.fromEntries([...buildFiles.files].map(([name, { entry }]) => [name, [entry.path, entry.id]])),
    root: buildFiles.root,
    keepsOrigin: buildFiles.keepsOrigin,
  };
  const kustomize = await findKustomize();
  return {
    input,
    pins: kustomize ? [await request.versions.lastKnown(kustomize)] : [],
    paths: [...buildFiles.paths].sort(),
    async run() {
      if (!kustomize) {
        const message = 'a kustomization needs kustomize or kubectl on PATH; neither is';
        throw new TrueupError('missing-program', message, buildFiles.root);
      }
      const vars = await varsUsed(request, buildFiles);
      return request.cache.render(kustomize, [input, vars], () => build(kustomize, buildFiles, node.real, request));
    },
  };
}
