import type { Desired } from '../../../model/app.js';
import { at, type Json, stringAt } from '../../../model/json.js';
import { expand } from '../../../model/paths.js';
import type { Pin } from '../../../model/pin.js';
import { TrueupError } from '../../../model/problem.js';
import type { Fetcher } from '../../../sources/fetcher.js';
import { Fault, type FilePosition, within } from '../data/fault.js';
import type { Deployment, Saas } from './deployments.js';

const POD_SPECS = ['spec', 'spec.template.spec', 'spec.jobTemplate.spec.template.spec'];
const IMAGE_FIELDS = [
  ...POD_SPECS.flatMap((spec) => [`${spec}.containers.*.image`, `${spec}.initContainers.*.image`]),
  // A CatalogSource, and a ClowdApp.
  ...['spec.image', 'spec.deployments.*.podSpec.image', 'spec.jobs.*.podSpec.image'],
].map((field) => field.split('.'));

interface Lookup {
  deployment: Deployment;
  saas: Saas;
  fetcher: Fetcher;
}

export function imagesIn({ resource }: Desired): string[] {
  return IMAGE_FIELDS.flatMap((field) => expand(resource, field)).flatMap((path) => stringAt(resource, ...path) ?? []);
}

/** Why the target may not use the image. `label` is what the message calls it. */
export function imageFault(
  image: string,
  label: string,
  { file, namespace }: Deployment,
  saas: Saas,
): Fault | undefined {
  const starts = (patterns: string[]): boolean => patterns.some((pattern) => image.startsWith(pattern));
  if (!starts(file.imagePatterns))
    return new Fault('image-refused', `${label} fits none of the imagePatterns`, within(file.place, 'imagePatterns'));
  const labels: Json = saas.environmentOf(namespace)?.labels ?? {};
  const rule = saas
    .settings()
    ?.imagePatternsBlockRules.find(
      ({ environmentLabelSelector: wanted, imagePatterns }) =>
        Object.keys(labels).length > 0 &&
        Object.entries(wanted).every(([key, value]) => at(labels, key) === value) &&
        starts(imagePatterns),
    );
  return rule && new Fault('image-refused', `${label} is blocked in this environment`, rule.place);
}

/** Asks the registry, which `[[remotes]]` must allow. */
export async function pinImage(
  { repository, tag, place }: { repository: string; tag: string; place: FilePosition },
  { deployment, saas, fetcher }: Lookup,
): Promise<Pin> {
  const image = `${repository}:${tag}`;
  const fault = imageFault(image, `the image ${image}`, deployment, saas);
  if (fault) throw fault;
  return fetcher.image({ url: `oci://${repository}`, tag }).catch((error: unknown) => {
    throw error instanceof TrueupError && error.code !== 'interrupted'
      ? new Fault(error.code, error.message, place)
      : error;
  });
}

/**
 * For a target with `upstream`: the images that are tagged with the commit. Its Jenkins job pushes them once it has
 * passed, so until then the commit is held back.
 */
export async function pinBuiltImages(resources: Desired[], commit: string, lookup: Lookup): Promise<Pin[]> {
  const place = within(lookup.deployment.target.place, 'upstream');
  const images = [...new Set(resources.flatMap(imagesIn))].flatMap((image) => {
    const [, repository = '', tag = ''] = /^([^@]+):([^:/@]+)$/.exec(image) ?? [];
    return tag.includes(commit) ? { repository, tag, place } : [];
  });
  return Promise.all(images.map((image) => pinImage(image, lookup))).catch((error: unknown) => {
    const why = "with upstream, trueup waits for the commit's images in place of the Jenkins job";
    throw error instanceof Fault ? new Fault(error.code, `${why}: ${error.message}`, place) : error;
  });
}
