import type { Desired, Rendering } from '../model/app.js';
import { type Json, type Path, toPointer } from '../model/json.js';
import { messageOf, type Problem, placeOf, TrueupError } from '../model/problem.js';
import { describe, isSecret, type Resource, type StringMap } from '../model/resource.js';
import { mapText } from './values.js';
import { expand } from './vars.js';

const FLUX_SWITCH = 'kustomize.toolkit.fluxcd.io/substitute';

/**
 * Fills in variables after parsing, so a value is only ever text. Each fault goes to `complain`.
 * Where `isHidden`, what looks like a variable may be part of a password, so it is not quoted.
 */
export function fillIn(
  value: Json,
  vars: StringMap,
  isHidden: (path: Path) => boolean,
  complain: (message: string) => void,
): Json {
  return mapText(value, (text, path) => {
    try {
      return expand(text, vars);
    } catch (error) {
      if (!(error instanceof TrueupError)) throw error;
      const fault = isHidden(path) ? 'a variable in a secret value is not defined' : messageOf(error);
      complain(`at ${toPointer(path)}, ${fault}; write $\${ for a literal \${`);
      return text;
    }
  });
}

function substitutedIn(desired: Desired, vars: StringMap, errors: Problem[]): Desired {
  const { resource, secretAt } = desired;
  const { labels, annotations, name, namespace } = resource.metadata;
  if ((annotations?.[FLUX_SWITCH] ?? labels?.[FLUX_SWITCH])?.toLowerCase() === 'disabled') return desired;
  const filled = fillIn(
    resource,
    vars,
    (path) => (isSecret(resource) && path[0] !== 'metadata') || secretAt?.includes(toPointer(path)) === true,
    (fault) => {
      const message = `${describe({ kind: resource.kind, name, namespace })}: ${fault}`;
      errors.push({ code: 'undefined-variable', message, source: placeOf(desired) });
    },
  ) as Resource;
  // A variable in a key moves the value, so such an object is hidden whole.
  const moved = secretAt?.some((pointer) => pointer.includes('${'));
  return { ...desired, resource: filled, ...(moved && { secretAt: [''] }) };
}

export function substituted(rendering: Rendering, vars: StringMap): Rendering {
  const errors = [...rendering.errors];
  const resources = rendering.resources.flatMap((desired) => {
    const before = errors.length;
    const result = substitutedIn(desired, vars, errors);
    // Left out, so that `on_error = "continue"` cannot apply it half filled in.
    return errors.length > before ? [] : [result];
  });
  return { ...rendering, resources, errors };
}
