import type { Desired, Rendering } from '../../model/app.js';
import { toPointer } from '../../model/json.js';
import { changedPaths } from '../../model/paths.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { describe, isSecret } from '../../model/resource.js';

const SHOWN = 3;

function warningFor({ resource, source }: Desired, pointers: string[]): Problem {
  const { name, namespace } = resource.metadata;
  const more = pointers.length > SHOWN ? ` and ${pointers.length - SHOWN} more` : '';
  const effect = pointers.includes('/metadata/name')
    ? 'has a random name, so each rendering makes a new one'
    : `renders ${pointers.slice(0, SHOWN).join(', ')}${more} differently each time; once set, git does not change what is there`;
  return { code: 'random-value', message: `${describe({ kind: resource.kind, name, namespace })} ${effect}`, source };
}

/** The first of two renderings of one input, with what differs marked. Helm's order does not depend on values. */
export function withVolatile(first: Rendering, second: Rendering, chart: string): Rendering {
  const outline = ({ resources }: Rendering): string =>
    resources.map(({ resource, source }) => `${resource.kind} ${source}`).join();
  if (outline(first) !== outline(second)) {
    throw new TrueupError(
      'random-objects',
      'the chart renders other objects each time, so it can never be in sync',
      chart,
    );
  }
  const warnings = [...first.warnings];
  const resources = first.resources.map((desired, i): Desired => {
    const volatileAt = changedPaths(desired.resource, second.resources[i]?.resource).map(toPointer);
    if (volatileAt.length === 0) return desired;
    warnings.push(warningFor(desired, volatileAt));
    // A generated value is as likely to be a password as anything that was decrypted.
    const inData = (pointer: string): boolean => isSecret(desired.resource) && /^\/(data|stringData)\//.test(pointer);
    const secretAt = volatileAt.filter((pointer) => !inData(pointer) && pointer !== '/metadata/name');
    return { ...desired, volatileAt, ...(secretAt.length > 0 && { secretAt }) };
  });
  return { ...first, resources, warnings };
}
