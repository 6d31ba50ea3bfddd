import type { Json } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram } from '../../programs/run.js';
import { mayBeEncrypted } from '../../secrets/sops/marker.js';
import type { Place } from '../files.js';
import type { Recipe, RenderRequest } from '../types.js';
import { build, type Kustomize } from './build.js';
import { type Closure, closureOf, readClosure } from './closure.js';

async function findKustomize(): Promise<Kustomize | undefined> {
  const kustomize = await findProgram('kustomize');
  if (kustomize) return { name: 'kustomize', program: kustomize, verb: 'build' };
  const kubectl = await findProgram('kubectl');
  return kubectl ? { name: 'kustomize', program: kubectl, verb: 'kustomize' } : undefined;
}

/** The variables that the files mention. Clusters that agree on those share one build. */
async function varsUsed({ tree, vars }: RenderRequest, closure: Closure): Promise<Json> {
  if (!vars) return null;
  const stored = [...(await readClosure(tree, closure)).values()];
  // Neither ciphertext nor UTF-16 can be searched.
  if (stored.some((bytes) => mayBeEncrypted(bytes) || bytes.includes(0))) return vars;
  const texts = [...stored, ...closure.written.values()];
  return Object.entries(vars).filter(([name]) => texts.some((text) => text.includes(`\${${name}`)));
}

export async function kustomizeRecipe(request: RenderRequest, place: Place): Promise<Recipe> {
  const closure = await closureOf(request, place);
  const input = {
    folder: place.real,
    keys: request.keys,
    written: Object.fromEntries(closure.written),
    files: Object.fromEntries([...closure.files].map(([name, { entry }]) => [name, [entry.path, entry.id]])),
    root: closure.root,
    keepsOrigin: closure.keepsOrigin,
  };
  const kustomize = await findKustomize();
  return {
    input,
    pins: kustomize ? [await request.versions.lastKnown(kustomize)] : [],
    paths: [...closure.paths].sort(),
    async run() {
      if (!kustomize) {
        const message = 'a kustomization needs kustomize or kubectl on PATH; neither is';
        throw new TrueupError('missing-program', message, closure.root);
      }
      const vars = await varsUsed(request, closure);
      return request.cache.render(kustomize, [input, vars], () => build(kustomize, closure, place.real, request));
    },
  };
}
