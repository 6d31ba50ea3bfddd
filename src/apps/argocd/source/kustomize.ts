import type { JsonObject } from '../../../model/json.js';
import type { KustomizeEdits, KustomizeImage } from '../../../model/kustomize.js';
import type { StringMap } from '../../../model/resource.js';
import { prepare } from '../../../render/index.js';
import { capabilitiesFor } from './capabilities.js';
import type { ResolvedSource, SourceContext } from './types.js';

/** `NAME[=NEWNAME][:TAG][@DIGEST]`, as `kustomize edit set image` reads it. */
function imageOf(text: string): KustomizeImage {
  const [, old, name = '', newTag, digest] = /^(?:([^=]*)=)?(.*?)(?::([^:/@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  return { name: old ?? name, newName: (old && name) || undefined, newTag, digest };
}

function editsOf({ source: { kustomize = {} }, expand }: SourceContext): KustomizeEdits {
  const { namespace, namePrefix, nameSuffix, components, ignoreMissingComponents, labelWithoutSelector } = kustomize;
  const filled = (map: StringMap = {}, expands = true): StringMap | undefined => {
    const entries = Object.entries(map).map(([key, value]) => [key, expands ? expand(value) : value]);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  const pairs = filled(kustomize.commonLabels);
  const labels = pairs && [{ pairs, includeSelectors: false, includeTemplates: !!kustomize.labelIncludeTemplates }];
  return {
    namespace,
    namePrefix,
    nameSuffix,
    components,
    ignoreMissingComponents,
    ...(labelWithoutSelector ? { labels } : { commonLabels: pairs }),
    commonAnnotations: filled(kustomize.commonAnnotations, !!kustomize.commonAnnotationsEnvsubst),
    images: kustomize.images?.map((image) => imageOf(expand(image))),
    replacesImages: true,
    replicas: kustomize.replicas?.map(({ name, count }) => ({ name, count: Number(count) })),
    patches: kustomize.patches?.map((patch) => ({ ...patch, target: patch.target as JsonObject | undefined })),
    protects: [
      ...(kustomize.forceCommonLabels ? [] : (['commonLabels', 'labels'] as const)),
      ...(kustomize.forceCommonAnnotations ? [] : (['commonAnnotations'] as const)),
    ],
  };
}

export async function kustomizeSource(context: SourceContext): Promise<ResolvedSource> {
  const { base, source, definition, placeOf } = context;
  const resolved = await prepare({
    ...base,
    capabilities: capabilitiesFor(base, source.kustomize),
    kustomize: { edits: editsOf(context), source: definition.source },
  });
  const own = [...placeOf('patches', 'kustomize', 'patches'), ...placeOf('image-strings', 'kustomize', 'images')];
  return { ...resolved, renderer: 'kustomize', places: [...(resolved.places ?? []), ...own] };
}
