import { TrueupError } from '../../model/problem.js';
import { cached } from '../cache.js';
import type { Place } from '../files.js';
import { findProgram } from '../program.js';
import type { Recipe, RenderRequest } from '../types.js';
import { build, type Kustomize } from './build.js';
import { closureOf } from './closure.js';

async function findKustomize(source: string): Promise<Kustomize> {
  const kustomize = await findProgram('kustomize');
  if (kustomize) return { program: kustomize, verb: 'build' };
  const kubectl = await findProgram('kubectl');
  if (kubectl) return { program: kubectl, verb: 'kustomize' };
  throw new TrueupError('missing-program', 'a kustomization needs kustomize or kubectl on PATH; neither is', source);
}

export async function kustomizeRecipe(request: RenderRequest, place: Place): Promise<Recipe> {
  const closure = await closureOf(request.tree, place);
  const input = {
    folder: place.real,
    keys: request.keys,
    written: Object.fromEntries(closure.written),
    files: Object.fromEntries([...closure.files].map(([name, { entry }]) => [name, [entry.path, entry.id]])),
    root: closure.root,
    keepsOrigin: closure.keepsOrigin,
  };
  return {
    input,
    paths: [...closure.paths].sort(),
    async run() {
      const kustomize = await findKustomize(closure.root);
      return cached(request.cacheDir, kustomize.program, input, () => build(kustomize, closure, place.real, request));
    },
  };
}
