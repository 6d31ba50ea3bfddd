// Flux fills variables in after the build, and one such as `${DOMAIN/./-}` is no valid name until then.
import { resourcesOf } from '../manifest/load.js';
import type { Rendering } from '../model/app.js';
import { isObject, type Json, type JsonObject, type Path, stringAt } from '../model/json.js';
import { withValue } from '../model/paths.js';
import { merged } from './rendering.js';

const IDENTITY: Path[] = [
  ['apiVersion'],
  ['kind'],
  ...['name', 'generateName', 'namespace'].map((key) => ['metadata', key]),
];

function unfilledIn(value: Json): Path[] {
  return IDENTITY.filter((path) => stringAt(value, ...path)?.includes('${'));
}

/** As `resourcesOf`, but a part of the identity that holds a variable is left to `withIdentitiesChecked`. */
export function unfilledResources(value: Json, file: string): Rendering {
  const read = (each: Json): Rendering => resourcesOf([{ value: each, line: 0 }], file);
  const paths = unfilledIn(value);
  if (paths.length === 0 || !isObject(value)) return read(value);
  const setTo = <T extends JsonObject>(object: T, text: (path: Path) => string | undefined): T =>
    paths.reduce((result, path) => withValue(result, path, text(path)), object);
  const [sound] = read(setTo(value, () => 'any')).resources;
  if (!sound) return read(value);
  return merged([{ resources: [{ ...sound, resource: setTo(sound.resource, (path) => stringAt(value, ...path)) }] }]);
}

/** For when no more variables will be filled in. */
export function withIdentitiesChecked(rendering: Rendering): Rendering {
  const parts = rendering.resources.map((desired) => {
    const { resource, source } = desired;
    const { errors = [] } = unfilledIn(resource).length > 0 ? resourcesOf([{ value: resource, line: 0 }], source) : {};
    return errors.length > 0 ? { errors } : { resources: [desired] };
  });
  return { ...rendering, ...merged([{ ...rendering, resources: [] }, ...parts]) };
}
