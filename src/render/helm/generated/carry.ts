// A value that the chart hashes or cuts before it prints it cannot be read back from a live object. The live text is
// then put in place of the rendered one, for as long as the chart goes on rendering that same text.
import type { Desired } from '../../../model/app.js';
import { at, parsePointer, toPointer } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { ReleaseMemory } from '../../../model/release.js';
import { isSecret } from '../../../model/resource.js';
import type { LiveObjects } from './live.js';
import { base64, type Field, fieldsOf, layersOf, type Place } from './places.js';

const SHORTEST_INSIDE = 12;

export type Carried = ReleaseMemory['carried'];

export function generatedFields({ resource, volatileAt = [] }: Desired): Field[] {
  return volatileAt.length > 0 ? fieldsOf(resource).filter(({ path }) => volatileAt.includes(toPointer(path))) : [];
}

/** A Secret's data is decoded if it is text, so that a copy of it is recognised in any other field. */
function carriedPair({ resource }: Desired, { name, text }: Field, live: string): Carried[number] {
  const [rendered = '', kept = ''] = [text, live].map((one) => Buffer.from(one, 'base64').toString());
  const isText = isSecret(resource) && name.startsWith('/data/') && base64(rendered) === text && base64(kept) === live;
  return isText ? [rendered, kept] : [text, live];
}

/** The generated fields of these objects that show no value as it was generated, and differ from their loaded live ones. */
export function fieldsToCarry(
  resources: Desired[],
  places: Place[],
  live: LiveObjects,
): { desired: Desired; field: Field; pair: Carried[number] }[] {
  const idOf = ({ resource }: Desired, { name }: Field): string => `${resource.kind} ${resource.metadata.name} ${name}`;
  const placed = new Set(places.map(({ desired, field }) => idOf(desired, field)));
  return resources.flatMap((desired) =>
    generatedFields(desired).flatMap((field) => {
      const [text, ...others] = live.texts(desired, field);
      if (!text || others.length > 0 || text === field.text || placed.has(idOf(desired, field))) return [];
      return { desired, field, pair: carriedPair(desired, field, text) };
    }),
  );
}

function swapped(text: string, [rendered, live]: Carried[number]): string {
  const holds = (layer: string): boolean =>
    rendered.length < SHORTEST_INSIDE ? layer === rendered : layer.includes(rendered);
  const layers = layersOf(text);
  const depth = layers.findIndex(holds);
  let result = layers[depth]?.replaceAll(rendered, () => live) ?? text;
  for (let i = 0; i < depth; i++) result = base64(result);
  return result;
}

/** Also gives the pairs that still apply. */
export function withCarried(resources: Desired[], carried: Carried): { resources: Desired[]; used: Carried } {
  const used = new Set<Carried[number]>();
  const changed = resources.map((desired) => {
    let { resource } = desired;
    for (const path of (desired.volatileAt ?? []).map(parsePointer)) {
      for (const pair of carried) {
        const text = at(resource, ...path);
        if (typeof text !== 'string' || swapped(text, pair) === text) continue;
        resource = withValue(resource, path, swapped(text, pair));
        used.add(pair);
      }
    }
    return { ...desired, resource };
  });
  return { resources: changed, used: carried.filter((pair) => used.has(pair)) };
}
