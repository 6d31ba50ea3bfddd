import type { Json } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram } from '../../programs/run.js';
import { mayBeEncrypted } from '../../secrets/sops/marker.js';
import type { Place } from '../files.js';
import type { Recipe, RenderRequest } from '../types.js';
import { build, type Kustomize } from './build.js';
import { type Closure, closureOf, readClosure } from './closure.js';

async function findKustomize(source: string): Promise<Kustomize> {
  const kustomize = await findProgram('kustomize');
  if (kustomize) return { program: kustomize, verb: 'build' };
  const kubectl = await findProgram('kubectl');
  if (kubectl) return { program: kubectl, verb: 'kustomize' };
  throw new TrueupError('missing-program', 'a kustomization needs kustomize or kubectl on PATH; neither is', source);
}

/** So that clusters share a build unless it mentions a variable that they differ in. */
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
  return {
    input,
    paths: [...closure.paths].sort(),
    async run() {
      const kustomize = await findKustomize(closure.root);
      const vars = await varsUsed(request, closure);
      return request.cache.build(kustomize.program, [input, vars], () =>
        build(kustomize, closure, place.real, request),
      );
    },
  };
}
