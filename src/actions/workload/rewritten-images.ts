import type { Previewer, Target } from '../../cluster/types.js';
import { type JsonObject, stringAt, toPointer } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import type { Resource } from '../../model/resource.js';
import { parseImage } from './image.js';
import { containersIn } from './pod-template.js';

/** Whether `stored` is `wanted` from another registry, or with its tag resolved to a digest. */
export function isRewriteOf(stored: string, wanted: string): boolean {
  const [a, b] = [parseImage(stored), parseImage(wanted)];
  if (!a.basename.endsWith(b.basename)) return false;
  if (b.digest) return a.digest === b.digest;
  return (a.tag || 'latest') === (b.tag || 'latest') || (!a.tag && !!a.digest);
}

/**
 * The live object with its images as git spells them, where a webhook has only pointed them at a mirror. A dry run proves
 * it: given git's spelling, the server must answer with what it has now. Under an ignore rule it would not.
 */
export async function withImagesAsWanted(
  previewer: Previewer,
  target: Target,
  live: Resource,
  wanted: JsonObject,
): Promise<Resource> {
  const images = new Map(containersIn(wanted).map(({ name, path }) => [name, stringAt(wanted, ...path, 'image')]));
  const rewritten = containersIn(live).flatMap(({ name, path: container }) => {
    const path = [...container, 'image'];
    const [stored, value] = [stringAt(live, ...path), images.get(name)];
    return stored && value && stored !== value && isRewriteOf(stored, value) ? { path, stored, value } : [];
  });
  if (rewritten.length === 0) return live;
  const body = rewritten.map(({ path, value }) => ({ op: 'replace', path: toPointer(path), value }));
  const { object } = await previewer.dryRun({ verb: 'json-patch', target, body });
  return rewritten
    .filter(({ path, stored }) => stringAt(object, ...path) === stored)
    .reduce((result, { path, value }) => withValue(result, path, value), live);
}
