import * as z from 'zod/mini';
import type { KustomizeEdits } from '../model/kustomize.js';
import { appNamespace, optional, required, table, text } from './fields.js';

const image = table({
  name: required(text, 'The image as the manifests name it, with no tag.'),
  new_name: optional(text, 'The name to give it.'),
  new_tag: optional(text, 'The tag to give it.'),
  digest: optional(text, 'The digest to give it.'),
}).check(z.refine((entry) => !!(entry.new_name ?? entry.new_tag ?? entry.digest), 'needs new_name, new_tag or digest'));

const target = table({
  group: optional(text, 'The API group.'),
  version: optional(text, 'The API version.'),
  kind: optional(text, 'The kind.'),
  name: optional(text, 'A regular expression for the whole name.'),
  namespace: optional(text, 'A regular expression for the whole namespace.'),
  label_selector: optional(text, 'Such as "tier=web".'),
  annotation_selector: optional(text, 'The same for annotations.'),
});

const patch = table({
  patch: optional(text, 'A strategic merge patch or a JSON patch, as YAML.'),
  path: optional(text, 'A file that holds the patch, from path or with a leading / from the root.'),
  target: optional(target, 'The objects to patch. Default: the one that the patch names.'),
}).check(z.refine((entry) => !entry.patch !== !entry.path, 'needs either patch or path'));

export const kustomizeSchema = table({
  namespace: optional(appNamespace, 'Moves every namespaced object there.'),
  images: optional(z.array(image), 'Images to replace.'),
  patches: optional(z.array(patch), 'Patches, applied in order.'),
  components: optional(z.array(text), 'Components, from path, with a leading / from the root, or remote.'),
});

export function resolveKustomize(given: z.output<typeof kustomizeSchema>): KustomizeEdits {
  return {
    namespace: given.namespace,
    components: given.components,
    images: given.images?.map(({ name, new_name, new_tag, digest }) => ({
      name,
      newName: new_name,
      newTag: new_tag,
      digest,
    })),
    patches: given.patches?.map(({ target, ...rest }) => {
      if (!target) return rest;
      const { label_selector, annotation_selector, ...names } = target;
      return { ...rest, target: { ...names, labelSelector: label_selector, annotationSelector: annotation_selector } };
    }),
  };
}
